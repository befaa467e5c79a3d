# Rendered defaults. For your own, run `pg-queue-exporter rules`: see docs/alerts.md.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: pg-queue-exporter
spec:
  groups:
    # Jobs, outbox events and staged notifications that wait too long. See docs/alerts.md.
    # Readings pass through last_over_time(...[2m]), so a missed poll or an exporter restart resets no clock.
    - name: pg-queue-exporter.baseline
      interval: 1m
      rules:
        # Each daily peak is handed on before it is a day old, so that 24 hours of retention remember a week.
        - record: queue:pgqueue_jobs:daily_peak
          expr: |
            max_over_time(queue:pgqueue_jobs:waiting[1d])
          labels: {days_ago: "0"}
        - record: queue:pgqueue_jobs:daily_peak
          expr: |
            last_over_time(queue:pgqueue_jobs:daily_peak{days_ago="0"}[6h] offset 23h)
          labels: {days_ago: "1"}
        - record: queue:pgqueue_jobs:daily_peak
          expr: |
            last_over_time(queue:pgqueue_jobs:daily_peak{days_ago="1"}[6h] offset 23h)
          labels: {days_ago: "2"}
        - record: queue:pgqueue_jobs:daily_peak
          expr: |
            last_over_time(queue:pgqueue_jobs:daily_peak{days_ago="2"}[6h] offset 23h)
          labels: {days_ago: "3"}
        - record: queue:pgqueue_jobs:daily_peak
          expr: |
            last_over_time(queue:pgqueue_jobs:daily_peak{days_ago="3"}[6h] offset 23h)
          labels: {days_ago: "4"}
        - record: queue:pgqueue_jobs:daily_peak
          expr: |
            last_over_time(queue:pgqueue_jobs:daily_peak{days_ago="4"}[6h] offset 23h)
          labels: {days_ago: "5"}
        - record: queue:pgqueue_jobs:daily_peak
          expr: |
            last_over_time(queue:pgqueue_jobs:daily_peak{days_ago="5"}[6h] offset 23h)
          labels: {days_ago: "6"}
        - record: queue:pgqueue_jobs:daily_peak
          expr: |
            last_over_time(queue:pgqueue_jobs:daily_peak{days_ago="6"}[6h] offset 23h)
          labels: {days_ago: "7"}

        # The median of a week's daily peaks. It skips the last day, so an incident never excuses itself.
        # While there is no earlier peak, what was learned before stands.
        - record: queue:pgqueue_jobs:learned_peak
          expr: |
            quantile without (days_ago) (0.5, queue:pgqueue_jobs:daily_peak{days_ago!="0"})
            or (last_over_time(queue:pgqueue_jobs:learned_peak[1h]) and ignoring (days_ago) queue:pgqueue_jobs:daily_peak)

    - name: pg-queue-exporter.backlog
      interval: 15s
      rules:
        - record: queue:pgqueue_jobs:waiting
          expr: |
            sum without (state) (last_over_time(pgqueue_jobs{state=~"ready|overdue"}[2m]))
            unless on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind="staging"}[2m])

        - record: queue:pgqueue_jobs:declared_peak
          expr: |
            last_over_time(pgqueue_expected_peak_jobs[2m])

        # Declared, else learned, else the floor.
        - record: queue:pgqueue_jobs:expected_peak
          expr: |
            queue:pgqueue_jobs:declared_peak
            or (queue:pgqueue_jobs:learned_peak > 1000 and queue:pgqueue_jobs:waiting)
            or queue:pgqueue_jobs:waiting * 0 + 1000

        - record: queue:pgqueue_oldest_ready_age_seconds:last
          expr: |
            last_over_time(pgqueue_oldest_ready_age_seconds[2m])

        # Declared, else the default for the kind of table.
        - record: queue:pgqueue_max_wait_seconds:effective
          expr: |
            last_over_time(pgqueue_max_wait_seconds[2m])
            or (
              last_over_time(pgqueue_oldest_ready_age_seconds[2m]) * 0 + 60
              and on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind="staging"}[2m])
            )
            or (
              last_over_time(pgqueue_oldest_ready_age_seconds[2m]) * 0 + 300
              and on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind="outbox"}[2m])
            )
            or last_over_time(pgqueue_oldest_ready_age_seconds[2m]) * 0 + 300

        # The queue (other) is a sum of many, so its depth says nothing about any of them.
        - alert: PgQueueDepthHigh
          expr: |
            queue:pgqueue_jobs:waiting{queue!="(other)"} > 0
            and queue:pgqueue_jobs:waiting >= 2 * queue:pgqueue_jobs:expected_peak
          for: 3m
          labels:
            severity: warning
          annotations: &depth
            summary: >-
              {{ printf "%.0f" $value }} jobs are waiting in queue {{ printf "%q" $labels.queue }}
              ({{ $labels.datname }}.{{ $labels.schemaname }}.{{ $labels.relname }}).
            description: Check that its workers run. If they do, add workers or slow the producers.
            runbook_url: docs/runbooks.md#pgqueuedepthhigh

        - alert: PgQueueDepthHigh
          expr: |
            queue:pgqueue_jobs:waiting{queue!="(other)"} > 0
            and (
              queue:pgqueue_jobs:waiting >= 5 * queue:pgqueue_jobs:expected_peak
              or (
                queue:pgqueue_jobs:waiting > 10000
                unless 2 * queue:pgqueue_jobs:declared_peak > 10000
              )
            )
          for: 3m
          labels:
            severity: critical
          annotations: *depth

        - alert: PgQueueOldestJobTooOld
          expr: |
            queue:pgqueue_oldest_ready_age_seconds:last > queue:pgqueue_max_wait_seconds:effective
            unless on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind=~"outbox|staging"}[2m])
          for: 1m
          labels:
            severity: warning
          annotations: &oldest
            summary: >-
              The oldest due job in queue {{ printf "%q" $labels.queue }}
              ({{ $labels.datname }}.{{ $labels.schemaname }}.{{ $labels.relname }})
              has waited {{ printf "%.0f" $value | humanizeDuration }}.
            description: Check that a worker serves this queue, and that no job at its head fails over and over.
            runbook_url: docs/runbooks.md#pgqueueoldestjobtooold

        - alert: PgQueueOldestJobTooOld
          expr: |
            queue:pgqueue_oldest_ready_age_seconds:last > 5 * queue:pgqueue_max_wait_seconds:effective
            unless on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind=~"outbox|staging"}[2m])
          for: 1m
          labels:
            severity: critical
          annotations: *oldest

        - alert: PgQueueOutboxStalled
          expr: |
            queue:pgqueue_oldest_ready_age_seconds:last > queue:pgqueue_max_wait_seconds:effective
            and on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind="outbox"}[2m])
          for: 1m
          labels:
            severity: warning
          annotations: &outbox
            summary: >-
              The oldest event in outbox {{ $labels.datname }}.{{ $labels.schemaname }}.{{ $labels.relname }}
              has been unprocessed for {{ printf "%.0f" $value | humanizeDuration }}.
            description: >-
              Restart the consumer. If newer events are processed, it skipped a late commit:
              make it scan for unprocessed rows instead of advancing by id.
            runbook_url: docs/runbooks.md#pgqueueoutboxstalled

        - alert: PgQueueOutboxStalled
          expr: |
            queue:pgqueue_oldest_ready_age_seconds:last > 5 * queue:pgqueue_max_wait_seconds:effective
            and on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind="outbox"}[2m])
          for: 1m
          labels:
            severity: critical
          annotations: *outbox

        - alert: PgNotifyStagingStranded
          expr: |
            queue:pgqueue_oldest_ready_age_seconds:last > queue:pgqueue_max_wait_seconds:effective
            and on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind="staging"}[2m])
          for: 30s
          labels:
            severity: warning
          annotations:
            summary: >-
              A notification staged in {{ $labels.datname }}.{{ $labels.schemaname }}.{{ $labels.relname }}
              has been unsent for {{ printf "%.0f" $value | humanizeDuration }}.
            description: Nothing sends the last rows once traffic stops. Run the sweeper, and keep it scheduled.
            runbook_url: docs/runbooks.md#pgnotifystagingstranded

        # Senders delete what passes the window, so the oldest row hovers just under it.
        - alert: PgNotifyStagingExpiring
          expr: |
            quantile_over_time(0.5, pgqueue_oldest_ready_age_seconds[2m])
              > 0.8 * last_over_time(pgqueue_expires_after_seconds[2m])
            and last_over_time(pgqueue_oldest_ready_age_seconds[2m]) > 0
          for: 2m
          labels:
            severity: warning
          annotations:
            summary: >-
              Notifications staged in {{ $labels.datname }}.{{ $labels.schemaname }}.{{ $labels.relname }}
              wait {{ printf "%.0f" $value | humanizeDuration }}, near or past the age at which they are discarded unsent.
            description: Send batches more often, then have the listeners catch up on what was discarded.
            runbook_url: docs/runbooks.md#pgnotifystagingexpiring

    # The other alerts are silent when they cannot see. These say so. See docs/alerts.md.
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

    # The server-wide NOTIFY commit lock and the notification queue. See docs/alerts.md.
    # Readings pass through a window of 2m or more, so a missed poll or an exporter restart resets no clock.
    # Culprits are looked up in annotations: as labels they would start a new alert each time they change.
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

    # Queue tables that are locked or far larger than their rows. See docs/alerts.md.
    - name: pg-queue-exporter.locks
      interval: 15s
      rules:
        # Workers with a lock_timeout never wait long, but then the exporter's own reads time out too.
        - alert: PgQueueTableLocked
          expr: |
            max_over_time(pgqueue_table_lock_waiters[2m])
            and ignoring (collector, reason) (
              (last_over_time(pgqueue_table_lock_wait_longest_seconds[2m]) > 30 and last_over_time(pgqueue_table_lock_waiters[2m]) > 0)
              or (
                increase(pgqueue_collector_errors_total{reason="lock_timeout"}[5m]) > 0
                and ignoring (reason) last_over_time(pgqueue_collector_success[2m]) == 0
              )
            )
          for: 1m
          labels:
            severity: critical
          annotations:
            summary: >-
              {{ $here := "" }}{{ range $name, $text := $labels }}{{ if not (match "^(__name__|alertname|alertgroup|severity)$" $name) -}}
              {{ $here = printf "%s%s=%q," $here $name $text }}{{ end }}{{ end -}}
              {{ if not (printf "count_over_time(pgqueue_table_lock_waiters{%s}[5m])" $here | query) -}}
              {{ $here = printf "job=%q,instance=%q,datname=%q,schemaname=%q,relname=%q," $labels.job $labels.instance $labels.datname $labels.schemaname $labels.relname }}{{ end -}}
              {{ $labels.datname }}.{{ $labels.schemaname }}.{{ $labels.relname }} is locked
              {{- with printf "sort_desc(count_over_time(pgqueue_table_lock_holder_info{%s}[2m]))" $here | query }}
              {{- with (first .).Labels }} by {{ printf "%q" .holder }} ({{ .usename }}){{ end }}{{ end }},
              with {{ printf "%.0f" $value }} sessions waiting.
            description: End the session at the head of the lock queue, usually a migration or what it waits for.
            runbook_url: docs/runbooks.md#pgqueuetablelocked

    - name: pg-queue-exporter.bloat
      interval: 1m
      rules:
        # A healthy, nearly empty queue is nearly all free space, hence the floor in bytes.
        # Indexes are judged by the day's most rows: a daily batch uses the same pages again.
        - alert: PgQueueBloated
          expr: |
            (
              last_over_time(pgqueue_table_size_bytes{part="heap"}[5m]) > 250000000
              and ignoring (part) last_over_time(pgqueue_table_bloat_ratio[5m]) > 0.8
            )
            or (
              last_over_time(pgqueue_table_size_bytes{part="indexes"}[5m]) > 250000000
              and last_over_time(pgqueue_table_size_bytes{part="indexes"}[5m])
                > ignoring (part) group_left () 5000 * max_over_time(pgqueue_table_live_tuples[1d])
            )
          for: 30m
          labels:
            severity: warning
          annotations:
            summary: >-
              {{ $labels.datname }}.{{ $labels.schemaname }}.{{ $labels.relname }} has {{ humanize $value }}B
              of {{ $labels.part }}, mostly empty.
            description: Rebuild indexes with REINDEX CONCURRENTLY. Only a rewrite shrinks the heap.
            runbook_url: docs/runbooks.md#pgqueuebloated

    # Dead rows, slow claims and their causes. See docs/alerts.md.
    # Readings pass through a window of 2m or more, so a missed poll or an exporter restart resets no clock.
    # Culprits are looked up in annotations: as labels they would start a new alert each time they change.
    - name: pg-queue-exporter.vacuum
      interval: 15s
      rules:
        # A healthy, nearly empty queue is 99% dead between vacuums, so only what vacuum leaves behind counts.
        # A restarted exporter lacks that figure until the next vacuum, hence the hour.
        - record: table:pgqueue_dead_tuples:surviving
          expr: |
            last_over_time(pgqueue_table_dead_tuples[2m]) < last_over_time(pgqueue_table_dead_tuples_after_vacuum[1h])
            or (last_over_time(pgqueue_table_dead_tuples_after_vacuum[1h]) and last_over_time(pgqueue_table_dead_tuples[2m]))

        - record: table:pgqueue_live_tuples:last
          expr: |
            last_over_time(pgqueue_table_live_tuples[2m])

        - record: table:pgqueue_dead_tuples:surviving_ratio
          expr: |
            table:pgqueue_dead_tuples:surviving
            / clamp_min(table:pgqueue_dead_tuples:surviving + table:pgqueue_live_tuples:last, 1)

        # Rows gained in 15 minutes by the trend, in which the rise and fall between vacuums cancel out.
        - record: table:pgqueue_dead_tuples:growth
          expr: |
            deriv(pgqueue_table_dead_tuples[15m]) * 900

        - record: table:pgqueue_dead_tuples:churning
          expr: |
            max_over_time(pgqueue_table_dead_tuples[5m]) > 5000
            and sum without (operation) (rate(pgqueue_table_tuples_total{operation=~"update|delete"}[5m])) > 5

        # The tables that an old horizon harms.
        - record: table:pgqueue_dead_tuples:at_risk
          expr: |
            table:pgqueue_dead_tuples:churning
            or (
              table:pgqueue_dead_tuples:surviving > 10000
              and table:pgqueue_dead_tuples:surviving_ratio > 0.2
            )

        - record: table:pgqueue_claim_seconds:probe
          expr: |
            quantile_over_time(0.5, pgqueue_claim_probe_seconds[2m])

        - record: table:pgqueue_claim_seconds:workers
          expr: |
            rate(pgqueue_claim_seconds_total[3m]) / (rate(pgqueue_claim_calls_total[3m]) > 0)

        - record: table:pgqueue_claim_seconds:worst
          expr: |
            table:pgqueue_claim_seconds:workers > table:pgqueue_claim_seconds:probe
            or table:pgqueue_claim_seconds:probe
            or table:pgqueue_claim_seconds:workers

        # A restarted exporter times some holders from zero. That does not show that the horizon moved.
        - record: database:pgqueue_horizon_age_seconds:trusted
          expr: |
            pgqueue_horizon_age_seconds
            unless (pgqueue_horizon_age_seconds <= 30 and pgqueue_horizon_age_is_lower_bound == 1)

        - alert: PgQueueDeadTuplesHigh
          expr: |
            table:pgqueue_dead_tuples:surviving > 10000
            and table:pgqueue_dead_tuples:surviving_ratio > 0.2
            and table:pgqueue_dead_tuples:growth > 1000
          for: 5m
          labels:
            severity: warning
          annotations: &dead
            summary: >-
              {{ printf "%.0f" $value }} dead rows in {{ $labels.datname }}.{{ $labels.schemaname }}.{{ $labels.relname }}
              survive vacuum.
            description: Find and end what holds the horizon, then vacuum the table.
            runbook_url: docs/runbooks.md#pgqueuedeadtupleshigh

        - alert: PgQueueDeadTuplesHigh
          expr: |
            table:pgqueue_dead_tuples:surviving > 100000
            and table:pgqueue_dead_tuples:surviving_ratio > 0.5
          for: 5m
          labels:
            severity: critical
          annotations: *dead

        # The exporter may repeat one expensive reading for five minutes, which `for` should outlast.
        - alert: PgQueueClaimSlow
          expr: |
            table:pgqueue_claim_seconds:worst > 0.1
          for: 6m
          labels:
            severity: warning
          annotations: &claim
            summary: >-
              Claiming a job from {{ $labels.datname }}.{{ $labels.schemaname }}.{{ $labels.relname }}
              takes {{ humanizeDuration $value }}.
            description: Read the claim's plan. It is walking over dead rows or lacks an index.
            runbook_url: docs/runbooks.md#pgqueueclaimslow

        - alert: PgQueueClaimSlow
          expr: |
            table:pgqueue_claim_seconds:worst > 0.5
          for: 6m
          labels:
            severity: critical
          annotations: *claim

        # Old throughout the minimum's window, which the offset shows to be a full one, and then through `for`.
        # keep_firing_for gives autovacuum time to clear the symptoms that this alert inhibits.
        - alert: PgQueueHorizonPinned
          expr: |
            max_over_time(database:pgqueue_horizon_age_seconds:trusted[3m])
            and min_over_time(database:pgqueue_horizon_age_seconds:trusted[2m]) > 30
            and last_over_time(database:pgqueue_horizon_age_seconds:trusted[3m] offset 2m)
            and (
              max_over_time(database:pgqueue_horizon_age_seconds:trusted[3m]) and ignoring (schemaname, relname)
                table:pgqueue_dead_tuples:at_risk
              or max_over_time(database:pgqueue_horizon_age_seconds:trusted[3m]) and on (job, instance, datname) (
                table:pgqueue_dead_tuples:at_risk
                unless ignoring (schemaname, relname) max_over_time(database:pgqueue_horizon_age_seconds:trusted[3m])
              )
            )
          for: 1m
          keep_firing_for: 2m
          labels:
            severity: warning
          annotations: &horizon
            summary: >-
              {{ $here := "" }}{{ range $name, $text := $labels }}{{ if not (match "^(__name__|alertname|alertgroup|severity)$" $name) -}}
              {{ $here = printf "%s%s=%q," $here $name $text }}{{ end }}{{ end -}}
              {{ if not (printf "count_over_time(pgqueue_horizon_age_seconds{%s}[5m])" $here | query) -}}
              {{ $here = printf "job=%q,instance=%q,datname=%q," $labels.job $labels.instance $labels.datname }}{{ end -}}
              Vacuum in {{ $labels.datname }} cannot remove the last {{ printf "%.0f" $value | humanizeDuration }} of dead rows.
              The horizon is held by
              {{- range $i, $h := printf "count_over_time(pgqueue_horizon_holder_info{%s}[3m])" $here | query | sortByLabel "holder" }}
              {{- if $i }},{{ end }} {{ $h.Labels.holder_kind }} {{ printf "%q" $h.Labels.holder }}
              {{- if $h.Labels.holder_datname }} ({{ $h.Labels.usename }} in {{ $h.Labels.holder_datname }}){{ end }}
              {{- else }} something unidentified{{ end }}.
            description: End or limit the holder, then vacuum the queue. Claims get slower until you do.
            runbook_url: docs/runbooks.md#pgqueuehorizonpinned

        # Must follow the alerts it reads, in the same group, so that it fires in the same evaluation.
        - alert: PgQueueHorizonPinned
          expr: |
            (
              max_over_time(database:pgqueue_horizon_age_seconds:trusted[3m]) and ignoring (alertname, alertgroup, alertstate, severity)
                ALERTS{alertname="PgQueueHorizonPinned", alertstate="firing", severity="warning"}
              or max_over_time(database:pgqueue_horizon_age_seconds:trusted[3m]) and on (job, instance, datname) (
                ALERTS{alertname="PgQueueHorizonPinned", alertstate="firing", severity="warning"}
                unless ignoring (alertname, alertgroup, alertstate, severity) max_over_time(database:pgqueue_horizon_age_seconds:trusted[3m])
              )
            )
            and (
              max_over_time(database:pgqueue_horizon_age_seconds:trusted[3m]) and ignoring (alertname, alertgroup, alertstate, severity, schemaname, relname)
                ALERTS{alertname=~"PgQueueDeadTuplesHigh|PgQueueClaimSlow", alertstate="firing", severity="critical"}
              or max_over_time(database:pgqueue_horizon_age_seconds:trusted[3m]) and on (job, instance, datname) (
                ALERTS{alertname=~"PgQueueDeadTuplesHigh|PgQueueClaimSlow", alertstate="firing", severity="critical"}
                unless ignoring (alertname, alertgroup, alertstate, severity, schemaname, relname) max_over_time(database:pgqueue_horizon_age_seconds:trusted[3m])
              )
            )
          labels:
            severity: critical
          annotations: *horizon

        - alert: PgQueueLongTransaction
          expr: |
            max_over_time(pgqueue_longest_transaction_seconds[2m])
            and last_over_time(pgqueue_longest_transaction_seconds[2m]) > 300
          for: 0s
          labels:
            severity: info
          annotations:
            summary: >-
              {{ $here := "" }}{{ range $name, $text := $labels }}{{ if not (match "^(__name__|alertname|alertgroup|severity)$" $name) -}}
              {{ $here = printf "%s%s=%q," $here $name $text }}{{ end }}{{ end -}}
              {{ if not (printf "count_over_time(pgqueue_longest_transaction_seconds{%s}[5m])" $here | query) -}}
              {{ $here = printf "job=%q,instance=%q,datname=%q," $labels.job $labels.instance $labels.datname }}{{ end -}}
              A transaction in {{ $labels.datname }} has been open for {{ printf "%.0f" $value | humanizeDuration }}.
              {{- range printf "pgqueue_horizon_holder_info{%sholder_kind='session'}" $here | query }}
              The horizon is held by session {{ printf "%q" .Labels.holder }}.{{ end }}
            description: Harmless unless a queue churns beside it, which PgQueueHorizonPinned reports.
            runbook_url: docs/runbooks.md#pgqueuelongtransaction

        - alert: PgQueueAutovacuumDisabled
          expr: |
            last_over_time(pgqueue_table_dead_tuples[2m]) > 10000
            and last_over_time(pgqueue_table_dead_tuples[2m]) > last_over_time(pgqueue_table_autovacuum_threshold_tuples[2m])
            and last_over_time(pgqueue_table_autovacuum_enabled[2m]) == 0
          for: 3m
          labels:
            severity: warning
          annotations:
            summary: >-
              Autovacuum is off for {{ $labels.datname }}.{{ $labels.schemaname }}.{{ $labels.relname }},
              which has {{ printf "%.0f" $value }} dead rows.
            description: Turn autovacuum back on, for the table or the server, and vacuum the table.
            runbook_url: docs/runbooks.md#pgqueueautovacuumdisabled

        # The last branch is a table that has never been vacuumed though it has been watched for that long.
        - alert: PgQueueVacuumLagging
          expr: |
            last_over_time(pgqueue_table_dead_tuples[2m]) > last_over_time(pgqueue_table_autovacuum_threshold_tuples[2m])
            and deriv(pgqueue_table_dead_tuples[15m]) > 0
            and (
              time() - max without (mode) (max_over_time(pgqueue_table_last_vacuum_timestamp_seconds[1h])) > 3600
              or (
                last_over_time(pgqueue_table_dead_tuples[15m] offset 1h)
                unless ignoring (mode) max_over_time(pgqueue_table_last_vacuum_timestamp_seconds[1h])
              )
            )
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: >-
              {{ $labels.datname }}.{{ $labels.schemaname }}.{{ $labels.relname }} has not been vacuumed for over an hour
              and has {{ printf "%.0f" $value }} dead rows.
              {{- $server := printf "job=%q,instance=%q," $labels.job $labels.instance }}
              {{- with printf "pgqueue_autovacuum_workers{%s} >= pgqueue_autovacuum_workers_max" $server | query }}
              All {{ first . | value }} autovacuum workers are busy.{{ end }}
            description: Vacuum the table by hand, then see what keeps autovacuum from it.
            runbook_url: docs/runbooks.md#pgqueuevacuumlagging
