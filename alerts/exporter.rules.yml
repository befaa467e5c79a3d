# Rendered defaults. For your own, run `pg-queue-exporter rules`: see docs/alerts.md.
# The other alerts are silent when they cannot see. These say so. See docs/alerts.md.
groups:
  - name: pg-queue-exporter.exporter
    interval: 15s
    rules:
      # The last branch is a server's target that has left while others stay, such as a deleted pod.
      - alert: PgQueueExporterDown
        expr: |
          up{job="pg-queue-exporter"} == 0
          or absent(up{job="pg-queue-exporter"})
          or (
            (max_over_time(up{job="pg-queue-exporter"}[1h]) unless on (job, instance) up{job="pg-queue-exporter"})
            and on (job, instance) max_over_time(pgqueue_up[1h])
            and on () up{job="pg-queue-exporter"}
          )
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ with $labels.instance }}Prometheus cannot scrape {{ . }}{{ else }}Prometheus has no target
            in job pg-queue-exporter
            {{- end }}, so no queue alert can fire.
          description: Start the exporter, or fix the scrape configuration.
          runbook_url: docs/runbooks.md#pgqueueexporterdown

      # One alert without datname for a whole server, else one for each database.
      - alert: PgQueueDatabaseDown
        expr: |
          last_over_time(pgqueue_up[2m]) == 0
          or (
            last_over_time(pgqueue_database_up[2m]) == 0
            and on (job, instance) last_over_time(pgqueue_up[2m]) == 1
            unless ignoring (datname) last_over_time(pgqueue_up[2m]) == 0
          )
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            The exporter cannot reach {{ with $labels.datname }}database {{ . }}{{ else }}PostgreSQL{{ end }}
            on {{ $labels.instance }}.
          description: Check that it is up and accepts the exporter's login. The exporter's log has the error.
          runbook_url: docs/runbooks.md#pgqueuedatabasedown

      - alert: PgQueueCollectorFailing
        expr: |
          count without (collector) (last_over_time(pgqueue_collector_success[2m]) == 0)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $here := printf "job=%q,instance=%q,datname=%q,schemaname=%q,relname=%q," $labels.job $labels.instance $labels.datname $labels.schemaname $labels.relname -}}
            The exporter cannot read
            {{ if $labels.relname }}{{ $labels.datname }}.{{ $labels.schemaname }}.{{ $labels.relname }}
            {{- else }}{{ or $labels.datname $labels.instance }}{{ end }}
            {{- range $i, $e := printf "increase(pgqueue_collector_errors_total{%s}[5m]) > 0" $here | query | sortByLabel "collector" }}
            {{- if $i }},{{ else }}:{{ end }} {{ $e.Labels.collector }} ({{ $e.Labels.reason }}){{ end }}.
          description: Alerts that need this reading cannot fire. The exporter's log and status page give the fix.
          runbook_url: docs/runbooks.md#pgqueuecollectorfailing

      - alert: PgQueueNoQueuesFound
        expr: |
          last_over_time(pgqueue_up[2m]) == 1
          unless on (job, instance) last_over_time(pgqueue_table_info[2m])
        for: 5m
        labels:
          severity: info
        annotations:
          summary: The exporter finds no queue on {{ $labels.instance }}.
          description: Expected if you only watch NOTIFY. Otherwise run pg-queue-exporter discover.
          runbook_url: docs/runbooks.md#pgqueuenoqueuesfound
