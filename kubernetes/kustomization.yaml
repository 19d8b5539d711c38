apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - namespaces.yaml
  - rbac.yaml
  - daemon.yaml
  - seccomp.yaml

# Set newName and newTag to where you pushed the daemon's image.
images:
  - name: computerd
    newName: registry.example/computerd
    newTag: 0.1.0

configMapGenerator:
  - name: computerd
    namespace: computerd
    files: [config.json]
  - name: seccomp
    namespace: computerd-nodes
    files: [seccomp.json]
