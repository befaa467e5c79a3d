# Rendered defaults. For your own, run `pg-queue-exporter rules`: see docs/alerts.md.
# The server-wide NOTIFY commit lock and the notification queue. See docs/alerts.md.
# Readings pass through a window of 2m or more, so a missed poll or an exporter restart resets no clock.
# Culprits are looked up in annotations: as labels they would start a new alert each time they change.
groups:
  - name: pg-queue-exporter.notify
    interval: 15s
    rules:
      # Waiters that are stuck, else 0. Senders with a lock_timeout never wait long, but the holder stays.
      - record: server:pgqueue_notify_lock_waiters:stalled
        expr: |
          (
            pgqueue_notify_lock_waiters
            and ignoring (holder, holder_datname, usename, wait_event)
              (pgqueue_notify_lock_wait_longest_seconds > 5 or pgqueue_notify_lock_holder_info)
          )
          or pgqueue_notify_lock_waiters * 0

      - alert: PgNotifyCommitStalled
        expr: |
          max_over_time(server:pgqueue_notify_lock_waiters:stalled[2m])
          and last_over_time(server:pgqueue_notify_lock_waiters:stalled[2m]) > 0
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $here := "" }}{{ range $name, $text := $labels }}{{ if not (match "^(__name__|alertname|alertgroup|severity)$" $name) -}}
            {{ $here = printf "%s%s=%q," $here $name $text }}{{ end }}{{ end -}}
            {{ if not (printf "count_over_time(pgqueue_notify_lock_waiters{%s}[5m])" $here | query) -}}
            {{ $here = printf "job=%q,instance=%q," $labels.job $labels.instance }}{{ end -}}
            {{ printf "%.0f" $value }} commits are stuck on the NOTIFY lock
            {{- with printf "sort_desc(count_over_time(pgqueue_notify_lock_holder_info{%s}[2m]))" $here | query }}
            {{- with (first .).Labels }} behind {{ printf "%q" .holder }} ({{ .usename }} in {{ .holder_datname }}),
            which waits on {{ or .wait_event "nothing" }}{{ end }}{{ end }}.
          description: >-
            Fix what the holder waits on; for SyncRep, the synchronous standby.
            The holder may have committed already, so cancelling it is no rollback.
          runbook_url: docs/runbooks.md#pgnotifycommitstalled

      # A stall fills the window with contended samples too, and they outlast it.
      - alert: PgNotifyLockSaturated
        expr: |
          rate(pgqueue_notify_lock_contended_samples_total[3m]) / (rate(pgqueue_notify_lock_samples_total[3m]) > 0) > 0.5
          unless (
            rate(pgqueue_notify_lock_samples_total[3m]) and ignoring (alertname, alertgroup, alertstate, severity)
              max_over_time(ALERTS{alertname="PgNotifyCommitStalled", alertstate="firing"}[3m])
            or rate(pgqueue_notify_lock_samples_total[3m]) and on (job, instance) (
              max_over_time(ALERTS{alertname="PgNotifyCommitStalled", alertstate="firing"}[3m])
              unless ignoring (alertname, alertgroup, alertstate, severity) rate(pgqueue_notify_lock_samples_total[3m])
            )
          )
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $here := "" }}{{ range $name, $text := $labels }}{{ if not (match "^(__name__|alertname|alertgroup|severity)$" $name) -}}
            {{ $here = printf "%s%s=%q," $here $name $text }}{{ end }}{{ end -}}
            {{ if not (printf "count_over_time(pgqueue_notify_lock_samples_total{%s}[5m])" $here | query) -}}
            {{ $here = printf "job=%q,instance=%q," $labels.job $labels.instance }}{{ end -}}
            Commits queue for the NOTIFY lock {{ humanizePercentage $value }} of the time.
            {{- range $i, $t := printf "pgqueue_notify_triggers{%s} > 0" $here | query | sortByLabel "relname" }}
            {{- if lt $i 5 }}{{ if $i }},{{ else }} Triggers notify on{{ end }}
            {{ $t.Labels.datname }}.{{ $t.Labels.schemaname }}.{{ $t.Labels.relname }}{{ else if eq $i 5 }} and more{{ end }}
            {{- end }}
          description: Notify in fewer transactions, by batching or with an outbox. More connections do not help.
          runbook_url: docs/runbooks.md#pgnotifylocksaturated

      # The queue holds 8 GB by default, so steady growth shows a stuck listener long before its share does.
      - alert: PgNotifyQueueFilling
        expr: |
          max_over_time(pgqueue_notify_queue_usage_ratio[2m])
          and (
            last_over_time(pgqueue_notify_queue_usage_ratio[2m]) >= 0.1
            or (last_over_time(pgqueue_notify_queue_bytes[2m]) > 10000000 and delta(pgqueue_notify_queue_bytes[10m]) > 0)
          )
        for: 3m
        labels:
          severity: warning
        annotations: &filling
          summary: >-
            {{ $here := "" }}{{ range $name, $text := $labels }}{{ if not (match "^(__name__|alertname|alertgroup|severity)$" $name) -}}
            {{ $here = printf "%s%s=%q," $here $name $text }}{{ end }}{{ end -}}
            {{ if not (printf "count_over_time(pgqueue_notify_queue_usage_ratio{%s}[5m])" $here | query) -}}
            {{ $here = printf "job=%q,instance=%q," $labels.job $labels.instance }}{{ end -}}
            The notification queue is {{ humanizePercentage $value }} full and a listener is not reading it.
            {{- range $i, $s := printf "count_over_time(pgqueue_notify_queue_suspect_info{%s}[3m])" $here | query | sortByLabel "holder" }}
            {{- if $i }},{{ else }} Suspects:{{ end }} {{ printf "%q" $s.Labels.holder }}
            ({{ $s.Labels.usename }} in {{ $s.Labels.holder_datname }}, {{ $s.Labels.state }}){{ end }}
          description: End the stuck listener. Once the queue is full, every commit that notifies fails.
          runbook_url: docs/runbooks.md#pgnotifyqueuefilling

      - alert: PgNotifyQueueFilling
        expr: |
          max_over_time(pgqueue_notify_queue_usage_ratio[2m])
          and last_over_time(pgqueue_notify_queue_usage_ratio[2m]) >= 0.5
        for: 30s
        labels:
          severity: critical
        annotations: *filling
