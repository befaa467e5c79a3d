apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: pg-queue-exporter
spec:
  selector:
    matchLabels:
      pg-queue-exporter: sidecar
  podMetricsEndpoints:
    - port: queue-metrics
      interval: 15s
      relabelings:
        # The rules and the dashboard look for this job name.
        - targetLabel: job
          replacement: pg-queue-exporter
        # The pod's address changes at each restart, which would discard the learned peak depth.
        - sourceLabels: [__meta_kubernetes_namespace, __meta_kubernetes_pod_name]
          separator: /
          targetLabel: instance
