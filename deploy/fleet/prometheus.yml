# Scrapes two shards. See docs/fleets.md.
global:
  scrape_interval: 15s

scrape_configs:
  # The rules and the dashboard look for this job name.
  - job_name: pg-queue-exporter
    metrics_path: /probe
    static_configs:
      - targets: [billing, orders]
        labels: {__tmp_exporter: "exporter-a:10187"}
      - targets: [mail]
        labels: {__tmp_exporter: "exporter-b:10187"}
    relabel_configs:
      - source_labels: [__address__]
        target_label: __param_target
      - source_labels: [__address__]
        target_label: instance
      - source_labels: [__tmp_exporter]
        target_label: __address__

  # The exporters' own series, such as the result of the last reload.
  - job_name: pg-queue-exporter-shards
    static_configs:
      - targets: ["exporter-a:10187", "exporter-b:10187"]
    relabel_configs:
      - target_label: job
        replacement: pg-queue-exporter
