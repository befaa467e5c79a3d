# A patch: set kind and name to those of the workload that runs PostgreSQL.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: postgres
spec:
  template:
    metadata:
      labels:
        pg-queue-exporter: sidecar
      annotations:
        # The patch puts the exporter first, where kubectl exec and logs would land.
        kubectl.kubernetes.io/default-container: postgres
    spec:
      containers:
        - name: pg-queue-exporter
          image: pg-queue-exporter
          env:
            - name: DATA_SOURCE_URI
              value: 127.0.0.1:5432/app
            - name: DATA_SOURCE_USER
              value: monitor
            - name: DATA_SOURCE_PASS_FILE
              value: /etc/pg-queue-exporter/password
          ports:
            - name: queue-metrics
              containerPort: 10187
          # Neither route depends on the database being up.
          livenessProbe:
            httpGet: {path: /-/healthy, port: queue-metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /-/ready, port: queue-metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 20m, memory: 96Mi}
            limits: {cpu: 500m, memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            # No subPath: Kubernetes does not update such a file when the Secret changes.
            - name: pg-queue-exporter
              mountPath: /etc/pg-queue-exporter
              readOnly: true
      volumes:
        - name: pg-queue-exporter
          secret:
            secretName: pg-queue-exporter
