apiVersion: v1
kind: ServiceAccount
metadata:
  name: computerd
  namespace: computerd
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: computerd
  namespace: computers
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete, get, list, watch]
  # A WebSocket begins with a GET. From 1.35 it also needs create.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  # This and the next explain a Computer that does not start.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [create, delete, get]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create, update]
  # The CPU and memory in `usage.get`.
  - apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: computerd
  namespace: computers
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: computerd
subjects:
  - kind: ServiceAccount
    name: computerd
    namespace: computerd
