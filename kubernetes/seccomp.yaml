# Puts the Computers' seccomp profile on each node. It writes to the node, so it has a namespace of its own, in which the
# daemon may do nothing.
apiVersion: v1
kind: Namespace
metadata:
  name: computerd-nodes
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: seccomp
  namespace: computerd-nodes
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: computerd-seccomp
  template:
    metadata:
      labels:
        app.kubernetes.io/name: computerd-seccomp
    spec:
      automountServiceAccountToken: false
      # A runtime class may put Computers on tainted nodes.
      tolerations:
        - operator: Exists
      containers:
        - name: install
          image: computerd
          command: [tini, --, sh, -ec]
          args:
            ["cd /node; cp /profile/seccomp.json computerd.new; mv computerd.new computerd.json; exec sleep infinity"]
          resources:
            requests: { cpu: 1m, memory: 8Mi }
            limits: { memory: 32Mi }
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - { name: profile, mountPath: /profile }
            - { name: node, mountPath: /node }
      volumes:
        - name: profile
          configMap:
            name: seccomp
        - name: node
          hostPath:
            path: /var/lib/kubelet/seccomp
            type: DirectoryOrCreate
