apiVersion: apps/v1
kind: Deployment
metadata:
  name: exporter-a
spec:
  # Counters and horizon history live in the process, so replicas behind one Service would disagree.
  replicas: 1
  selector:
    matchLabels:
      pg-queue-exporter: exporter-a
  template:
    metadata:
      labels:
        pg-queue-exporter: exporter-a
    spec:
      automountServiceAccountToken: false
      containers:
        - name: pg-queue-exporter
          image: pg-queue-exporter
          args: [--config.file, /etc/pg-queue-exporter/exporter.yml]
          ports:
            - name: queue-metrics
              containerPort: 10187
          livenessProbe:
            httpGet: {path: /-/healthy, port: queue-metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /-/ready, port: queue-metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {cpu: "1", memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: config
              mountPath: /etc/pg-queue-exporter
              readOnly: true
      volumes:
        - name: config
          projected:
            sources:
              - configMap: {name: exporter-a}
              - secret: {name: exporter-a}
---
apiVersion: v1
kind: Service
metadata:
  name: exporter-a
spec:
  selector:
    pg-queue-exporter: exporter-a
  ports:
    - name: queue-metrics
      port: 10187
      targetPort: queue-metrics
---
apiVersion: monitoring.coreos.com/v1
kind: Probe
metadata:
  name: exporter-a
spec:
  # The rules and the dashboard look for this job name.
  jobName: pg-queue-exporter
  interval: 15s
  prober:
    # Prometheus resolves this name: replace `default` with the shard's namespace.
    url: exporter-a.default.svc:10187
    path: /probe
  targets:
    staticConfig:
      static: [billing, orders]
---
# The exporter's own series.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: exporter-a
spec:
  selector:
    matchLabels:
      pg-queue-exporter: exporter-a
  podMetricsEndpoints:
    - port: queue-metrics
      interval: 15s
      relabelings:
        - targetLabel: job
          replacement: pg-queue-exporter
        # The pod's name and address change at each restart, which would start new series.
        - targetLabel: instance
          replacement: exporter-a
        - action: labeldrop
          regex: pod
