global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts/*.rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  # The rules and the dashboard look for this job name.
  - job_name: pg-queue-exporter
    static_configs:
      - targets: [exporter:10187]
