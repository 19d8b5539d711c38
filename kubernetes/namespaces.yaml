apiVersion: v1
kind: Namespace
metadata:
  name: computerd
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Whoever may create Pods here can read its Secrets, so the daemon's own are not here.
apiVersion: v1
kind: Namespace
metadata:
  name: computers
  labels:
    pod-security.kubernetes.io/enforce: restricted
