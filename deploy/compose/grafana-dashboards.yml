apiVersion: 1
providers:
  - name: pg-queue-exporter
    type: file
    options:
      path: /etc/grafana/dashboards
