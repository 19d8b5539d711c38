apiVersion: v1
kind: Service
metadata:
  name: computerd
  namespace: computerd
spec:
  # There is no other replica to turn to, and one that is draining or has lost the cluster still serves files and metrics.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: computerd
  ports:
    - name: http
      port: 7420
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: computerd
  namespace: computerd
spec:
  # Two behind one Service would take Users from each other.
  replicas: 1
  # Otherwise a Pod that is not ready would never be replaced with a corrected one.
  podManagementPolicy: Parallel
  serviceName: computerd
  selector:
    matchLabels:
      app.kubernetes.io/name: computerd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: computerd
    spec:
      serviceAccountName: computerd
      # The Service's name would give the daemon variables that begin with COMPUTERD_.
      enableServiceLinks: false
      # The last sync may take a minute.
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        # Otherwise each start would open the secrets to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        # Gives the daemon the key in the Secret computerd-key, if there is one. Another that it had is kept beside it.
        - name: key
          image: computerd
          command: [sh, -ec]
          args:
            - |
              [ -e /key/secret-key ] || exit 0
              mkdir -p -m 700 "$COMPUTERD_STATE_DIR"
              cd "$COMPUTERD_STATE_DIR"
              cmp -s /key/secret-key secret-key || install -m 600 --backup=numbered /key/secret-key .
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: state, mountPath: /var/lib/computerd }
            - { name: key, mountPath: /key }
      containers:
        - name: computerd
          image: computerd
          env:
            - name: COMPUTERD_CONFIG
              value: /etc/computerd/config.json
          # AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, unless the service account has a role of the cloud's.
          envFrom:
            - secretRef:
                name: computerd-s3
                optional: true
          ports:
            - name: http
              containerPort: 7420
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            # A day, since the first start after an upgrade may convert the whole store.
            failureThreshold: 43200
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 10
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 8Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: state, mountPath: /var/lib/computerd }
            - { name: config, mountPath: /etc/computerd }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: config
          configMap:
            name: computerd
        - name: key
          secret:
            secretName: computerd-key
            optional: true
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
