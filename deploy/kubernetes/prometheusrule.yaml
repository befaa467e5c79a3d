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
        # The config's labels for each queue. Its alerts take them from here, and fire without them too.
        - record: queue:pgqueue_queue_info:labels
          expr: |
            (pgqueue_queue_info and on (job, instance, datname, schemaname, relname, queue) count by (job, instance, datname, schemaname, relname, queue) (pgqueue_queue_info) == 1)
            or (
              (queue:pgqueue_queue_info:labels unless on (job, instance, datname, schemaname, relname, queue) pgqueue_queue_info)
              and on (job, instance, datname, schemaname, relname, queue) last_over_time(pgqueue_queue_info[5m])
            )

        - record: queue:pgqueue_jobs:waiting
          expr: |
            sum without (state) (last_over_time(pgqueue_jobs{state=~"ready|overdue"}[2m]))
            unless on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind="staging"}[2m])

        # When the backlog will be gone at the pace of the last two minutes. Absent unless it shrinks.
        - record: queue:pgqueue_jobs:drain_seconds
          expr: |
            (queue:pgqueue_jobs:waiting > 0) / (-deriv(queue:pgqueue_jobs:waiting[2m]) > 0.001)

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
            max by (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_jobs:waiting{queue!="(other)"} > 0
              and queue:pgqueue_jobs:waiting >= 2 * queue:pgqueue_jobs:expected_peak
            ) * on (job, instance, datname, schemaname, relname, queue) group_right () queue:pgqueue_queue_info:labels
            or on (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_jobs:waiting{queue!="(other)"} > 0
              and queue:pgqueue_jobs:waiting >= 2 * queue:pgqueue_jobs:expected_peak
            )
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
            max by (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_jobs:waiting{queue!="(other)"} > 0
              and (
                queue:pgqueue_jobs:waiting >= 5 * queue:pgqueue_jobs:expected_peak
                or (
                  queue:pgqueue_jobs:waiting > 10000
                  unless 2 * queue:pgqueue_jobs:declared_peak > 10000
                )
              )
            ) * on (job, instance, datname, schemaname, relname, queue) group_right () queue:pgqueue_queue_info:labels
            or on (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_jobs:waiting{queue!="(other)"} > 0
              and (
                queue:pgqueue_jobs:waiting >= 5 * queue:pgqueue_jobs:expected_peak
                or (
                  queue:pgqueue_jobs:waiting > 10000
                  unless 2 * queue:pgqueue_jobs:declared_peak > 10000
                )
              )
            )
          for: 3m
          labels:
            severity: critical
          annotations: *depth

        - alert: PgQueueOldestJobTooOld
          expr: |
            max by (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_oldest_ready_age_seconds:last > queue:pgqueue_max_wait_seconds:effective
              unless on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind=~"outbox|staging"}[2m])
            ) * on (job, instance, datname, schemaname, relname, queue) group_right () queue:pgqueue_queue_info:labels
            or on (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_oldest_ready_age_seconds:last > queue:pgqueue_max_wait_seconds:effective
              unless on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind=~"outbox|staging"}[2m])
            )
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
            max by (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_oldest_ready_age_seconds:last > 5 * queue:pgqueue_max_wait_seconds:effective
              unless on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind=~"outbox|staging"}[2m])
            ) * on (job, instance, datname, schemaname, relname, queue) group_right () queue:pgqueue_queue_info:labels
            or on (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_oldest_ready_age_seconds:last > 5 * queue:pgqueue_max_wait_seconds:effective
              unless on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind=~"outbox|staging"}[2m])
            )
          for: 1m
          labels:
            severity: critical
          annotations: *oldest

        - alert: PgQueueOutboxStalled
          expr: |
            max by (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_oldest_ready_age_seconds:last > queue:pgqueue_max_wait_seconds:effective
              and on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind="outbox"}[2m])
            ) * on (job, instance, datname, schemaname, relname, queue) group_right () queue:pgqueue_queue_info:labels
            or on (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_oldest_ready_age_seconds:last > queue:pgqueue_max_wait_seconds:effective
              and on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind="outbox"}[2m])
            )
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
            max by (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_oldest_ready_age_seconds:last > 5 * queue:pgqueue_max_wait_seconds:effective
              and on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind="outbox"}[2m])
            ) * on (job, instance, datname, schemaname, relname, queue) group_right () queue:pgqueue_queue_info:labels
            or on (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_oldest_ready_age_seconds:last > 5 * queue:pgqueue_max_wait_seconds:effective
              and on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind="outbox"}[2m])
            )
          for: 1m
          labels:
            severity: critical
          annotations: *outbox

        - alert: PgNotifyStagingStranded
          expr: |
            max by (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_oldest_ready_age_seconds:last > queue:pgqueue_max_wait_seconds:effective
              and on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind="staging"}[2m])
            ) * on (job, instance, datname, schemaname, relname, queue) group_right () queue:pgqueue_queue_info:labels
            or on (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_oldest_ready_age_seconds:last > queue:pgqueue_max_wait_seconds:effective
              and on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind="staging"}[2m])
            )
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
            max by (job, instance, datname, schemaname, relname, queue) (
              quantile_over_time(0.5, pgqueue_oldest_ready_age_seconds[2m])
                > 0.8 * last_over_time(pgqueue_expires_after_seconds[2m])
              and last_over_time(pgqueue_oldest_ready_age_seconds[2m]) > 0
            ) * on (job, instance, datname, schemaname, relname, queue) group_right () queue:pgqueue_queue_info:labels
            or on (job, instance, datname, schemaname, relname, queue) (
              quantile_over_time(0.5, pgqueue_oldest_ready_age_seconds[2m])
                > 0.8 * last_over_time(pgqueue_expires_after_seconds[2m])
              and last_over_time(pgqueue_oldest_ready_age_seconds[2m]) > 0
            )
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
            max by (job, instance, datname, schemaname, relname) (
              count without (collector) (last_over_time(pgqueue_collector_success[2m]) == 0)
            ) * on (job, instance, datname, schemaname, relname) group_right () table:pgqueue_table_labels_info:labels
            or on (job, instance, datname, schemaname, relname) (
              count without (collector) (last_over_time(pgqueue_collector_success[2m]) == 0)
            )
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

    # Jobs that keep failing. See docs/alerts.md.
    # The window of 1m ends before `for` does, so that one failed batch raises nothing. That of 5m is for slow queues.
    - name: pg-queue-exporter.failures
      interval: 15s
      rules:
        # Counted, else the growth of what failures leave in the table.
        - record: queue:pgqueue_failures:increase1m
          expr: |
            (
              sum without (outcome) (increase(pgqueue_attempts_total{outcome=~"retried|failed"}[1m]))
              or delta(pgqueue_retries_pending[1m])
                > sum without (state) (delta(pgqueue_jobs{state=~"retrying|failed"}[1m]))
              or sum without (state) (
                delta(pgqueue_jobs{state=~"retrying|failed"}[1m])
                unless max_over_time(pgqueue_jobs_estimated{state=~"retrying|failed"}[1m]) == 1
              )
            ) > 0

        # Counted, else against the whole table's work: a success deletes its row, or an attempt updates it twice.
        - record: queue:pgqueue_failures:share1m
          expr: |
            (
              sum without (outcome) (increase(pgqueue_attempts_total{outcome=~"retried|failed"}[1m])) > 0
            ) / sum without (outcome) (increase(pgqueue_attempts_total{outcome!="cancelled"}[1m]))
            or on (job, instance, datname, schemaname, relname, queue) queue:pgqueue_failures:increase1m / (
              (
                queue:pgqueue_failures:increase1m + on (job, instance, datname, schemaname, relname) group_left ()
                  max by (job, instance, datname, schemaname, relname) (increase(pgqueue_table_tuples_total{operation="delete"}[1m]))
              ) > on (job, instance, datname, schemaname, relname) group_left ()
                  max by (job, instance, datname, schemaname, relname) (increase(pgqueue_table_tuples_total{operation="update"}[1m])) / 2
              or queue:pgqueue_failures:increase1m * 0 + on (job, instance, datname, schemaname, relname) group_left ()
                  max by (job, instance, datname, schemaname, relname) (increase(pgqueue_table_tuples_total{operation="update"}[1m])) / 2
            )

        - record: task:pgqueue_failures:increase1m
          expr: |
            sum without (outcome) (increase(pgqueue_task_attempts_total{outcome=~"retried|failed"}[1m])) > 0

        - record: task:pgqueue_failures:share1m
          expr: |
            (
              sum without (outcome) (increase(pgqueue_task_attempts_total{outcome=~"retried|failed"}[1m])) > 0
            ) / sum without (outcome) (increase(pgqueue_task_attempts_total{outcome!="cancelled"}[1m]))

        # Counted, else the growth of what failures leave in the table.
        - record: queue:pgqueue_failures:increase5m
          expr: |
            (
              sum without (outcome) (increase(pgqueue_attempts_total{outcome=~"retried|failed"}[5m]))
              or delta(pgqueue_retries_pending[5m])
                > sum without (state) (delta(pgqueue_jobs{state=~"retrying|failed"}[5m]))
              or sum without (state) (
                delta(pgqueue_jobs{state=~"retrying|failed"}[5m])
                unless max_over_time(pgqueue_jobs_estimated{state=~"retrying|failed"}[5m]) == 1
              )
            ) > 0

        # Counted, else against the whole table's work: a success deletes its row, or an attempt updates it twice.
        - record: queue:pgqueue_failures:share5m
          expr: |
            (
              sum without (outcome) (increase(pgqueue_attempts_total{outcome=~"retried|failed"}[5m])) > 0
            ) / sum without (outcome) (increase(pgqueue_attempts_total{outcome!="cancelled"}[5m]))
            or on (job, instance, datname, schemaname, relname, queue) queue:pgqueue_failures:increase5m / (
              (
                queue:pgqueue_failures:increase5m + on (job, instance, datname, schemaname, relname) group_left ()
                  max by (job, instance, datname, schemaname, relname) (increase(pgqueue_table_tuples_total{operation="delete"}[5m]))
              ) > on (job, instance, datname, schemaname, relname) group_left ()
                  max by (job, instance, datname, schemaname, relname) (increase(pgqueue_table_tuples_total{operation="update"}[5m])) / 2
              or queue:pgqueue_failures:increase5m * 0 + on (job, instance, datname, schemaname, relname) group_left ()
                  max by (job, instance, datname, schemaname, relname) (increase(pgqueue_table_tuples_total{operation="update"}[5m])) / 2
            )

        - record: task:pgqueue_failures:increase5m
          expr: |
            sum without (outcome) (increase(pgqueue_task_attempts_total{outcome=~"retried|failed"}[5m])) > 0

        - record: task:pgqueue_failures:share5m
          expr: |
            (
              sum without (outcome) (increase(pgqueue_task_attempts_total{outcome=~"retried|failed"}[5m])) > 0
            ) / sum without (outcome) (increase(pgqueue_task_attempts_total{outcome!="cancelled"}[5m]))

        # Without counters, a busy neighbour in the table hides a queue's share. The same jobs failing again and again
        # still show: they average over two failures each, and the sum grows by far more than chance would have it.
        - record: queue:pgqueue_retries_pending:piling_up
          expr: |
            delta(pgqueue_retries_pending[5m]) > ignoring (state) 5 * sqrt(pgqueue_jobs{state="retrying"} >= 5)
            and pgqueue_retries_pending > 2 * sum without (state) (pgqueue_jobs{state=~"ready|overdue|retrying|failed"})
            and delta(pgqueue_retries_pending[5m]) > 2 * sum without (state) (clamp_min(delta(pgqueue_jobs{state=~"ready|overdue|retrying|failed"}[5m]), 0))
            unless ignoring (outcome) pgqueue_attempts_total{outcome=~"retried|failed"}

        - record: task:pgqueue_failures:too_many
          expr: |
            (
              task:pgqueue_failures:share1m > 0.9
              and task:pgqueue_failures:increase5m >= 5
            )
            or (
              task:pgqueue_failures:share5m > 0.9
              and task:pgqueue_failures:share5m offset 5m > 0.9
              and task:pgqueue_failures:share5m offset 10m > 0.9
              and task:pgqueue_failures:increase5m + task:pgqueue_failures:increase5m offset 5m
                + task:pgqueue_failures:increase5m offset 10m >= 5
            )
            or (
              task:pgqueue_failures:too_many
              and on (job, instance, datname, schemaname, relname, queue) (
                last_over_time(pgqueue_oldest_ready_age_seconds[2m])
                unless (pgqueue_oldest_ready_age_seconds and pgqueue_oldest_ready_age_seconds offset 30s)
              )
            )

        - record: queue:pgqueue_failures:too_many
          expr: |
            (
              queue:pgqueue_failures:share1m > 0.25
              and queue:pgqueue_failures:increase5m >= 5
            )
            or (
              queue:pgqueue_failures:share5m > 0.25
              and queue:pgqueue_failures:share5m offset 5m > 0.25
              and queue:pgqueue_failures:share5m offset 10m > 0.25
              and queue:pgqueue_failures:increase5m + queue:pgqueue_failures:increase5m offset 5m
                + queue:pgqueue_failures:increase5m offset 10m >= 5
            )
            or (queue:pgqueue_failures:share1m and queue:pgqueue_retries_pending:piling_up)
            or (
              queue:pgqueue_failures:too_many
              and on (job, instance, datname, schemaname, relname, queue) (
                last_over_time(pgqueue_oldest_ready_age_seconds[2m])
                unless (pgqueue_oldest_ready_age_seconds and pgqueue_oldest_ready_age_seconds offset 30s)
              )
            )

        - alert: PgQueueJobsFailing
          expr: |
            max by (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_failures:too_many or max without (task) (task:pgqueue_failures:too_many)
            ) * on (job, instance, datname, schemaname, relname, queue) group_right () queue:pgqueue_queue_info:labels
            or on (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_failures:too_many or max without (task) (task:pgqueue_failures:too_many)
            )
          for: 2m
          keep_firing_for: 2m
          labels:
            severity: warning
          annotations: &failing
            summary: >-
              {{ $queue := printf "job=%q,instance=%q,datname=%q,schemaname=%q,relname=%q,queue=%q," $labels.job $labels.instance $labels.datname $labels.schemaname $labels.relname $labels.queue -}}
              Jobs keep failing in queue {{ printf "%q" $labels.queue }} ({{ $labels.datname }}.{{ $labels.schemaname }}.{{ $labels.relname }})
              {{- with printf "100 * queue:pgqueue_failures:too_many{%s}" $queue | query }}:
              {{- $percent := first . | value | printf "%.0f" }}
              {{ if or (eq $percent "100") (printf "count_over_time(pgqueue_attempts_total{%soutcome=~'retried|failed'}[5m])" $queue | query) }}about{{ else }}at least{{ end }}
              {{ $percent }}% of recent attempts{{ end }}.
              {{- range printf "topk(3, task:pgqueue_failures:too_many{%stask!=''})" $queue | query | sortByLabel "task" }}
              Nearly every attempt of task {{ printf "%q" .Labels.task }} fails.
              {{- else }}{{ with printf "topk(1, task:pgqueue_failures:increase5m{%stask!=''})" $queue | query }}
              Task {{ first . | label "task" | printf "%q" }} fails most often.{{ end }}{{ end }}
            description: Read the error in the workers' log. Roll back the last deploy, or mend what the jobs call.
            runbook_url: docs/runbooks.md#pgqueuejobsfailing

        # Follows the warning, so that it fires in the same evaluation and only the page is delivered.
        # It also ends with the warning, which would otherwise be delivered after the cure, as the share falls.
        - alert: PgQueueJobsFailing
          expr: |
            max by (job, instance, datname, schemaname, relname, queue) (
              (
                (
                  queue:pgqueue_failures:share1m > 0.9
                  and queue:pgqueue_failures:increase1m >= 5
                ) or
                (
                  queue:pgqueue_failures:share5m > 0.9
                  and queue:pgqueue_failures:increase5m >= 5
                ) or
                (
                  queue:pgqueue_failures:share5m > 0.9
                  and queue:pgqueue_failures:share5m offset 5m > 0.9
                  and queue:pgqueue_failures:share5m offset 10m > 0.9
                  and queue:pgqueue_failures:increase5m + queue:pgqueue_failures:increase5m offset 5m
                    + queue:pgqueue_failures:increase5m offset 10m >= 5
                )
                or (queue:pgqueue_failures:too_many and on (job, instance, datname, schemaname, relname, queue) ALERTS{alertname="PgQueueJobsFailing", alertstate="firing", severity="critical"})
              )
              and queue:pgqueue_failures:too_many
              and on (job, instance, datname, schemaname, relname, queue) ALERTS{alertname="PgQueueJobsFailing", alertstate="firing", severity="warning"}
            ) * on (job, instance, datname, schemaname, relname, queue) group_right () queue:pgqueue_queue_info:labels
            or on (job, instance, datname, schemaname, relname, queue) (
              (
                (
                  queue:pgqueue_failures:share1m > 0.9
                  and queue:pgqueue_failures:increase1m >= 5
                ) or
                (
                  queue:pgqueue_failures:share5m > 0.9
                  and queue:pgqueue_failures:increase5m >= 5
                ) or
                (
                  queue:pgqueue_failures:share5m > 0.9
                  and queue:pgqueue_failures:share5m offset 5m > 0.9
                  and queue:pgqueue_failures:share5m offset 10m > 0.9
                  and queue:pgqueue_failures:increase5m + queue:pgqueue_failures:increase5m offset 5m
                    + queue:pgqueue_failures:increase5m offset 10m >= 5
                )
                or (queue:pgqueue_failures:too_many and on (job, instance, datname, schemaname, relname, queue) ALERTS{alertname="PgQueueJobsFailing", alertstate="firing", severity="critical"})
              )
              and queue:pgqueue_failures:too_many
              and on (job, instance, datname, schemaname, relname, queue) ALERTS{alertname="PgQueueJobsFailing", alertstate="firing", severity="warning"}
            )
          keep_firing_for: 2m
          labels:
            severity: critical
          annotations: *failing

    # Jobs that do not get done, and why. See docs/alerts.md.
    # An alert that reads ALERTS follows those it reads, in the same group, so that it fires in the same evaluation.
    - name: pg-queue-exporter.jobs
      interval: 15s
      rules:
        # When the exporter's count of polls last fell, which only a restart makes it do.
        - record: server:pgqueue_restart_timestamp_seconds:for_jobs
          expr: |
            (pgqueue_polls_total < last_over_time(pgqueue_polls_total[5m] offset 30s)) * 0 + time()
            or on (job, instance) (
              server:pgqueue_restart_timestamp_seconds:for_jobs and on (job, instance) last_over_time(pgqueue_polls_total[5m])
            )

        # Counts on through a restart of the exporter, and stands still while there is no reading.
        - record: queue:pgqueue_stalled_seconds:carried
          expr: |
            (
              queue:pgqueue_stalled_seconds:carried + (time() - timestamp(queue:pgqueue_stalled_seconds:carried))
              and on (job, instance, datname, schemaname, relname, queue) timestamp(pgqueue_stalled_seconds) - pgqueue_stalled_seconds <= on (job, instance) group_left ()
                max by (job, instance) (server:pgqueue_restart_timestamp_seconds:for_jobs) + 15
              and queue:pgqueue_stalled_seconds:carried < on (job, instance, datname, schemaname, relname, queue) group_left () max by (job, instance, datname, schemaname, relname, queue) (pgqueue_oldest_ready_age_seconds > 0) + 60
            )
            or on (job, instance, datname, schemaname, relname, queue) pgqueue_stalled_seconds
            or on (job, instance, datname, schemaname, relname, queue) (queue:pgqueue_stalled_seconds:carried and on (job, instance, datname, schemaname, relname, queue) last_over_time(pgqueue_stalled_seconds[2m]))

        # Counts on through a restart of the exporter, and stands still while there is no reading.
        - record: queue:pgqueue_blocked_stalled_seconds:carried
          expr: |
            (
              queue:pgqueue_blocked_stalled_seconds:carried + (time() - timestamp(queue:pgqueue_blocked_stalled_seconds:carried))
              and on (job, instance, datname, schemaname, relname, queue) timestamp(pgqueue_blocked_stalled_seconds) - pgqueue_blocked_stalled_seconds <= on (job, instance) group_left ()
                max by (job, instance) (server:pgqueue_restart_timestamp_seconds:for_jobs) + 15
              and queue:pgqueue_blocked_stalled_seconds:carried < on (job, instance, datname, schemaname, relname, queue) group_left () max by (job, instance, datname, schemaname, relname, queue) (pgqueue_oldest_blocked_age_seconds > 0) + 60
            )
            or on (job, instance, datname, schemaname, relname, queue) pgqueue_blocked_stalled_seconds
            or on (job, instance, datname, schemaname, relname, queue) (queue:pgqueue_blocked_stalled_seconds:carried and on (job, instance, datname, schemaname, relname, queue) last_over_time(pgqueue_blocked_stalled_seconds[2m]))

        # A restarted exporter has no figure at first, and then one from too few stalls.
        - record: queue:pgqueue_usual_stall_seconds:remembered
          expr: |
            (
              max_over_time(pgqueue_usual_stall_seconds[15m])
              and on (job, instance) server:pgqueue_restart_timestamp_seconds:for_jobs > time() - 900
            )
            or pgqueue_usual_stall_seconds
            or on (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_usual_stall_seconds:remembered and queue:pgqueue_stalled_seconds:carried
            )

        # 1 if a worker was nearly always there when one was last seen, and 0 if workers come and go, as under cron.
        - record: table:pgqueue_workers:resident
          expr: |
            (
              quantile_over_time(0.25, pgqueue_workers{state="alive"}[15m]) > bool 0
              and pgqueue_workers{state="alive"} > 0
            )
            or on (job, instance, datname, schemaname, relname) (
              table:pgqueue_workers:resident and on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_workers[1h])
            )

        - record: queue:pgqueue_max_wait_seconds:declared
          expr: |
            last_over_time(pgqueue_max_wait_seconds[2m])

        # Declared, else the least if resident workers have gone, else by what is usual, else the default max_wait.
        - record: queue:pgqueue_stalled_seconds:limit
          expr: |
            clamp_min(
              queue:pgqueue_max_wait_seconds:declared
              or (
                queue:pgqueue_stalled_seconds:carried * 0
                and on (job, instance, datname, schemaname, relname) table:pgqueue_workers:resident == 1
                and on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_workers{state="alive"}[2m]) == 0
              )
              or queue:pgqueue_usual_stall_seconds:remembered * 3
              or (
                queue:pgqueue_stalled_seconds:carried * 0 + 300
                and on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind="outbox"}[2m])
              )
              or queue:pgqueue_stalled_seconds:carried * 0 + 300,
              90
            )

        - record: queue:pgqueue_blocked_stalled_seconds:too_long
          expr: |
            queue:pgqueue_blocked_stalled_seconds:carried > (
              queue:pgqueue_max_wait_seconds:declared
              or queue:pgqueue_blocked_stalled_seconds:carried * 0 + 600
            )

        - record: task:pgqueue_running_age_seconds:too_long
          expr: |
            (
                pgqueue_task_running_age_seconds
                or last_over_time(pgqueue_task_running_age_seconds[2m])
                unless on (job, instance, datname, schemaname, relname) min by (job, instance, datname, schemaname, relname) (pgqueue_collector_success{collector="running"}) == 1
              ) > (
              (
                pgqueue_task_max_runtime_seconds
                or last_over_time(pgqueue_task_max_runtime_seconds[2m])
                unless on (job, instance, datname, schemaname, relname) min by (job, instance, datname, schemaname, relname) (pgqueue_collector_success{collector="running"}) == 1
              )
              or last_over_time(pgqueue_task_running_age_seconds[2m]) * 0 + 3600
            )

        - record: task:pgqueue_orphan_overdue_seconds:current
          expr: |
            (
                pgqueue_orphan_overdue_seconds
                or last_over_time(pgqueue_orphan_overdue_seconds[2m])
                unless on (job, instance, datname, schemaname, relname) min by (job, instance, datname, schemaname, relname) (pgqueue_collector_success{collector="running"}) == 1
              ) > 0

        - record: queue:pgqueue_stuck_seconds:max
          expr: |
            max without (task) (task:pgqueue_orphan_overdue_seconds:current or task:pgqueue_running_age_seconds:too_long)

        - record: task:pgqueue_silent_seconds:too_long
          expr: |
            last_over_time(pgqueue_task_silent_seconds[2m])
              > last_over_time(pgqueue_task_expect_every_seconds[2m]) + 120

        - record: task:pgqueue_schedule_overdue_seconds:too_long
          expr: |
            last_over_time(pgqueue_schedule_overdue_seconds[2m]) > 120

        # keep_firing_for gives the workers time to clear the symptoms that this alert inhibits.
        # It would also outlast the alerts that are left out here, and page once they had ended.
        # Jobs that are all rolled back never leave either, but PgQueueJobsFailing is about to page for those.
        - alert: PgQueueStalled
          expr: |
            max by (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_stalled_seconds:carried > queue:pgqueue_stalled_seconds:limit
              unless on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind="staging"}[2m])
              unless on (job, instance, datname, schemaname, relname) ALERTS{alertname="PgQueueTableLocked", alertstate="firing", severity="critical"}
              unless on (job, instance) ALERTS{alertname="PgNotifyCommitStalled", alertstate="firing", severity="critical"}
              unless on (job, instance, datname, schemaname, relname, queue) (
                queue:pgqueue_failures:share1m > 0.9
                and queue:pgqueue_failures:increase1m >= 5
                and queue:pgqueue_failures:too_many
              )
            ) * on (job, instance, datname, schemaname, relname, queue) group_right () queue:pgqueue_queue_info:labels
            or on (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_stalled_seconds:carried > queue:pgqueue_stalled_seconds:limit
              unless on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_info{kind="staging"}[2m])
              unless on (job, instance, datname, schemaname, relname) ALERTS{alertname="PgQueueTableLocked", alertstate="firing", severity="critical"}
              unless on (job, instance) ALERTS{alertname="PgNotifyCommitStalled", alertstate="firing", severity="critical"}
              unless on (job, instance, datname, schemaname, relname, queue) (
                queue:pgqueue_failures:share1m > 0.9
                and queue:pgqueue_failures:increase1m >= 5
                and queue:pgqueue_failures:too_many
              )
            )
          for: 15s
          keep_firing_for: 1m
          labels:
            severity: critical
          annotations:
            summary: >-
              {{ $here := "" }}{{ range $name, $text := $labels }}{{ if not (match "^(__name__|alertname|alertgroup|severity)$" $name) -}}
              {{ $here = printf "%s%s=%q," $here $name $text }}{{ end }}{{ end -}}
              {{ if not (printf "count_over_time(pgqueue_stalled_seconds{%s}[5m])" $here | query) -}}
              {{ $here = printf "job=%q,instance=%q,datname=%q,schemaname=%q,relname=%q,queue=%q," $labels.job $labels.instance $labels.datname $labels.schemaname $labels.relname $labels.queue }}{{ end -}}
              {{ $table := printf "job=%q,instance=%q,datname=%q,schemaname=%q,relname=%q," $labels.job $labels.instance $labels.datname $labels.schemaname $labels.relname -}}
              No job has left queue {{ printf "%q" $labels.queue }} ({{ $labels.datname }}.{{ $labels.schemaname }}.{{ $labels.relname }}) for {{ printf "%.0f" $value | humanizeDuration }}.
              {{ if printf "last_over_time(pgqueue_table_lock_wait_longest_seconds{%s}[2m]) > 30" $table | query -}}
              Sessions wait for a lock on the table
              {{- with printf "sort_desc(count_over_time(pgqueue_table_lock_holder_info{%s}[2m]))" $table | query }}
              {{- with (first .).Labels }} that {{ printf "%q" .holder }} ({{ .usename }}) holds{{ end }}{{ end }}.
              {{- else if printf "last_over_time(pgqueue_row_lock_wait_longest_seconds{%s}[2m]) > 30" $table | query -}}
              Sessions wait for a lock
              {{- with printf "sort_desc(count_over_time(pgqueue_row_lock_holder_info{%s}[2m]))" $table | query }}
              {{- with (first .).Labels }} that {{ printf "%q" .holder }} ({{ .usename }}) holds{{ end }}{{ end }}.
              {{- else if printf "last_over_time(pgqueue_workers{%sstate='alive'}[2m]) == 0" $table | query -}}
              It has no live worker.
              {{- else if printf "increase(pgqueue_attempts_total{%soutcome='retried'}[1m]) > 0" $here | query -}}
              Workers take jobs, but their attempts fail.
              {{- else if printf "sum(last_over_time(pgqueue_jobs{%sstate='running'}[2m])) > (sum(last_over_time(pgqueue_orphaned_jobs{%s}[2m])) or vector(0))" $here $here | query -}}
              Old jobs hold every slot, or their workers died
              {{- with printf "last_over_time(pgqueue_oldest_running_age_seconds{%s}[2m]) > 0" $here | query }}:
              the oldest has run for {{ first . | value | printf "%.0f" | humanizeDuration }}
              {{- with printf "pgqueue_oldest_running_info{%stask!=''}" $here | query }} (task {{ first . | label "task" | printf "%q" }}){{ end }}{{ end }}.
              {{- else -}}
              Jobs are due, but nothing claims them.
              {{- end }}
            description: Start or restart this queue's workers, unless a lock is named. Then end its holder.
            runbook_url: docs/runbooks.md#pgqueuestalled

        - alert: PgQueueLockWaits
          expr: |
            max by (job, instance, datname, schemaname, relname) (
              last_over_time(pgqueue_row_lock_wait_longest_seconds[2m]) > 30
            ) * on (job, instance, datname, schemaname, relname) group_right () table:pgqueue_table_labels_info:labels
            or on (job, instance, datname, schemaname, relname) (
              last_over_time(pgqueue_row_lock_wait_longest_seconds[2m]) > 30
            )
          for: 1m
          labels:
            severity: warning
          annotations: &waits
            summary: >-
              {{ $here := "" }}{{ range $name, $text := $labels }}{{ if not (match "^(__name__|alertname|alertgroup|severity)$" $name) -}}
              {{ $here = printf "%s%s=%q," $here $name $text }}{{ end }}{{ end -}}
              {{ if not (printf "count_over_time(pgqueue_row_lock_wait_longest_seconds{%s}[5m])" $here | query) -}}
              {{ $here = printf "job=%q,instance=%q,datname=%q,schemaname=%q,relname=%q," $labels.job $labels.instance $labels.datname $labels.schemaname $labels.relname }}{{ end -}}
              {{ $table := $here -}}
              Sessions that use {{ $labels.datname }}.{{ $labels.schemaname }}.{{ $labels.relname }}
              have waited up to {{ printf "%.0f" $value | humanizeDuration }} for a row or advisory lock
              {{- with printf "sort_desc(count_over_time(pgqueue_row_lock_holder_info{%s}[2m]))" $table | query }}
              {{- with (first .).Labels }} that {{ printf "%q" .holder }} ({{ .usename }}) holds{{ end }}{{ end }}.
              {{- with printf "last_over_time(pgqueue_row_lock_waiters{%s}[2m])" $table | query }}
              Waiting now: {{ first . | value | printf "%.0f" }}.{{ end }}
            description: End the holder's transaction, not those that wait for it.
            runbook_url: docs/runbooks.md#pgqueuelockwaits

        # keep_firing_for outlasts that of PgQueueStalled, which this alert inhibits.
        - alert: PgQueueLockWaits
          expr: |
            max by (job, instance, datname, schemaname, relname) (
              last_over_time(pgqueue_row_lock_wait_longest_seconds[2m]) > 30
              and on (job, instance, datname, schemaname, relname) ALERTS{alertname="PgQueueLockWaits", alertstate="firing", severity="warning"}
              and on (job, instance, datname, schemaname, relname) ALERTS{alertname="PgQueueStalled", alertstate="firing", severity="critical"}
            ) * on (job, instance, datname, schemaname, relname) group_right () table:pgqueue_table_labels_info:labels
            or on (job, instance, datname, schemaname, relname) (
              last_over_time(pgqueue_row_lock_wait_longest_seconds[2m]) > 30
              and on (job, instance, datname, schemaname, relname) ALERTS{alertname="PgQueueLockWaits", alertstate="firing", severity="warning"}
              and on (job, instance, datname, schemaname, relname) ALERTS{alertname="PgQueueStalled", alertstate="firing", severity="critical"}
            )
          keep_firing_for: 2m
          labels:
            severity: critical
          annotations: *waits

        - alert: PgQueueJobStuck
          expr: |
            max by (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_stuck_seconds:max
            ) * on (job, instance, datname, schemaname, relname, queue) group_right () queue:pgqueue_queue_info:labels
            or on (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_stuck_seconds:max
            )
          for: 2m
          labels:
            severity: warning
          annotations: &stuck
            summary: >-
              {{ $queue := printf "job=%q,instance=%q,datname=%q,schemaname=%q,relname=%q,queue=%q," $labels.job $labels.instance $labels.datname $labels.schemaname $labels.relname $labels.queue -}}
              Jobs are stuck in queue {{ printf "%q" $labels.queue }} ({{ $labels.datname }}.{{ $labels.schemaname }}.{{ $labels.relname }}).
              {{- range printf "topk(3, task:pgqueue_orphan_overdue_seconds:current{%s})" $queue | query | sortByLabel "task" }}
              A job{{ with .Labels.task }} of task {{ printf "%q" . }}{{ end }} has lost its worker.{{ end }}
              {{- range printf "topk(3, task:pgqueue_running_age_seconds:too_long{%s} unless task:pgqueue_orphan_overdue_seconds:current)" $queue | query | sortByLabel "task" }}
              A job{{ with .Labels.task }} of task {{ printf "%q" . }}{{ end }} has run for {{ printf "%.0f" .Value | humanizeDuration }}.{{ end }}
              {{- with printf "sum(last_over_time(pgqueue_jobs{%sstate=~'ready|overdue|blocked'}[2m])) > 0" $queue | query }}
              Waiting in this queue: {{ first . | value | printf "%.0f" }}.{{ end }}
            description: Make sure that the job's worker has stopped, then retry or fail the job through its library.
            runbook_url: docs/runbooks.md#pgqueuejobstuck

        - alert: PgQueueJobStuck
          expr: |
            max by (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_stuck_seconds:max
              and queue:pgqueue_blocked_stalled_seconds:carried > (
                queue:pgqueue_max_wait_seconds:declared > 90
                or queue:pgqueue_blocked_stalled_seconds:carried * 0 + 90
              )
              and on (job, instance, datname, schemaname, relname, queue) ALERTS{alertname="PgQueueJobStuck", alertstate="firing", severity="warning"}
            ) * on (job, instance, datname, schemaname, relname, queue) group_right () queue:pgqueue_queue_info:labels
            or on (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_stuck_seconds:max
              and queue:pgqueue_blocked_stalled_seconds:carried > (
                queue:pgqueue_max_wait_seconds:declared > 90
                or queue:pgqueue_blocked_stalled_seconds:carried * 0 + 90
              )
              and on (job, instance, datname, schemaname, relname, queue) ALERTS{alertname="PgQueueJobStuck", alertstate="firing", severity="warning"}
            )
          labels:
            severity: critical
          annotations: *stuck

        - alert: PgQueueJobsBlocked
          expr: |
            max by (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_blocked_stalled_seconds:too_long
            ) * on (job, instance, datname, schemaname, relname, queue) group_right () queue:pgqueue_queue_info:labels
            or on (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_blocked_stalled_seconds:too_long
            )
          for: 1m
          labels:
            severity: warning
          annotations: &blocked
            summary: >-
              {{ $here := "" }}{{ range $name, $text := $labels }}{{ if not (match "^(__name__|alertname|alertgroup|severity)$" $name) -}}
              {{ $here = printf "%s%s=%q," $here $name $text }}{{ end }}{{ end -}}
              {{ if not (printf "count_over_time(pgqueue_blocked_stalled_seconds{%s}[5m])" $here | query) -}}
              {{ $here = printf "job=%q,instance=%q,datname=%q,schemaname=%q,relname=%q,queue=%q," $labels.job $labels.instance $labels.datname $labels.schemaname $labels.relname $labels.queue }}{{ end -}}
              Due jobs in queue {{ printf "%q" $labels.queue }} ({{ $labels.datname }}.{{ $labels.schemaname }}.{{ $labels.relname }}) are held back
              {{- with printf "sort_desc(count_over_time(pgqueue_blocked_info{%s}[2m]))" $here | query }}
              ({{ first . | label "held_by" }}){{ end }},
              and none has left for {{ printf "%.0f" $value | humanizeDuration }}.
            description: Find the job at the head of their lock, group or limit, and let it finish or cancel it.
            runbook_url: docs/runbooks.md#pgqueuejobsblocked

        - alert: PgQueueJobsBlocked
          expr: |
            max by (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_blocked_stalled_seconds:too_long > 1500
            ) * on (job, instance, datname, schemaname, relname, queue) group_right () queue:pgqueue_queue_info:labels
            or on (job, instance, datname, schemaname, relname, queue) (
              queue:pgqueue_blocked_stalled_seconds:too_long > 1500
            )
          for: 1m
          labels:
            severity: critical
          annotations: *blocked

        # A stored schedule belongs to no queue, so its alert is about the table.
        - alert: PgQueueRunMissed
          expr: |
            (
            max by (job, instance, datname, schemaname, relname, queue) (
              max without (task) (task:pgqueue_silent_seconds:too_long)
            ) * on (job, instance, datname, schemaname, relname, queue) group_right () queue:pgqueue_queue_info:labels
            or on (job, instance, datname, schemaname, relname, queue) (
              max without (task) (task:pgqueue_silent_seconds:too_long)
            )
            ) or (
            max by (job, instance, datname, schemaname, relname) (
              max without (task) (task:pgqueue_schedule_overdue_seconds:too_long)
            ) * on (job, instance, datname, schemaname, relname) group_right () table:pgqueue_table_labels_info:labels
            or on (job, instance, datname, schemaname, relname) (
              max without (task) (task:pgqueue_schedule_overdue_seconds:too_long)
            )
            )
          for: 1m
          labels:
            severity: warning
          annotations:
            summary: >-
              {{ $scope := printf "job=%q,instance=%q,datname=%q,schemaname=%q,relname=%q,queue=%q," $labels.job $labels.instance $labels.datname $labels.schemaname $labels.relname $labels.queue -}}
              A periodic job is late in
              {{ if $labels.queue }}queue {{ printf "%q" $labels.queue }} ({{ $labels.datname }}.{{ $labels.schemaname }}.{{ $labels.relname }}){{ else }}{{ $labels.datname }}.{{ $labels.schemaname }}.{{ $labels.relname }}{{ end }}.
              {{- range printf "topk(3, task:pgqueue_silent_seconds:too_long{%s})" $scope | query | sortByLabel "task" }}
              No job{{ with .Labels.task }} of task {{ printf "%q" . }}{{ end }} has succeeded for {{ printf "%.0f" .Value | humanizeDuration }}.{{ end }}
              {{- range printf "topk(3, task:pgqueue_schedule_overdue_seconds:too_long{%s})" $scope | query | sortByLabel "task" }}
              Task {{ printf "%q" .Labels.task }} was to run {{ printf "%.0f" .Value | humanizeDuration }} ago.{{ end }}
            description: Check that the process which schedules it runs, and that its last job did not fail.
            runbook_url: docs/runbooks.md#pgqueuerunmissed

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

    # Logical replication slots, through which change data capture reads an outbox. See docs/alerts.md.
    - name: pg-queue-exporter.slots
      interval: 15s
      rules:
        # When the exporter's count of polls last fell, which only a restart makes it do.
        - record: server:pgqueue_restart_timestamp_seconds:for_slots
          expr: |
            (pgqueue_polls_total < last_over_time(pgqueue_polls_total[5m] offset 30s)) * 0 + time()
            or on (job, instance) (
              server:pgqueue_restart_timestamp_seconds:for_slots and on (job, instance) last_over_time(pgqueue_polls_total[5m])
            )

        # Counts on through a restart of the exporter, and stands still while there is no reading.
        - record: slot:pgqueue_slot_stalled_seconds:carried
          expr: |
            (
              slot:pgqueue_slot_stalled_seconds:carried + (time() - timestamp(slot:pgqueue_slot_stalled_seconds:carried))
              and on (job, instance, datname, slot_name) timestamp(pgqueue_slot_stalled_seconds) - pgqueue_slot_stalled_seconds <= on (job, instance) group_left ()
                max by (job, instance) (server:pgqueue_restart_timestamp_seconds:for_slots) + 15
            )
            or on (job, instance, datname, slot_name) pgqueue_slot_stalled_seconds
            or on (job, instance, datname, slot_name) (slot:pgqueue_slot_stalled_seconds:carried and on (job, instance, datname, slot_name) last_over_time(pgqueue_slot_stalled_seconds[2m]))

        # The last branch is a consumer that has gone. One that connects only briefly still makes the lag fall.
        - alert: PgQueueSlotLagging
          expr: |
            last_over_time(pgqueue_slot_retained_bytes[2m]) > 10000000000
            or (last_over_time(pgqueue_slot_retained_bytes[2m]) and on (job, instance, datname, slot_name) slot:pgqueue_slot_stalled_seconds:carried > 120)
            or (
              last_over_time(pgqueue_slot_retained_bytes[2m])
              and max_over_time(pgqueue_slot_active[2m]) == 0
              and last_over_time(pgqueue_slot_active[2m] offset 2m)
              and min_over_time(pgqueue_slot_lag_bytes[2m]) > 0
              and resets(pgqueue_slot_lag_bytes[2m]) == 0
            )
          for: 1m
          labels:
            severity: warning
          annotations: &lagging
            summary: >-
              {{ $here := "" }}{{ range $name, $text := $labels }}{{ if not (match "^(__name__|alertname|alertgroup|severity)$" $name) -}}
              {{ $here = printf "%s%s=%q," $here $name $text }}{{ end }}{{ end -}}
              {{ if not (printf "count_over_time(pgqueue_slot_retained_bytes{%s}[5m])" $here | query) -}}
              {{ $here = printf "job=%q,instance=%q,datname=%q,slot_name=%q," $labels.job $labels.instance $labels.datname $labels.slot_name }}{{ end -}}
              Slot {{ printf "%q" $labels.slot_name }} in {{ $labels.datname }} keeps {{ humanize $value }}B of WAL.
              {{- if printf "last_over_time(pgqueue_slot_active{%s}[2m]) == 0" $here | query }}
              No consumer is connected.
              {{- else if printf "last_over_time(pgqueue_slot_stalled_seconds{%s}[2m]) > 120" $here | query }}
              Its consumer is connected, but confirms nothing.{{ end }}
            description: Start or restart the slot's consumer. Drop the slot only if nothing will read it again.
            runbook_url: docs/runbooks.md#pgqueueslotlagging

        # Follows the warning, so that it fires in the same evaluation and only the page is delivered.
        - alert: PgQueueSlotLagging
          expr: |
            last_over_time(pgqueue_slot_retained_bytes[2m])
            and on (job, instance, datname, slot_name) slot:pgqueue_slot_stalled_seconds:carried > 120
            and on (job, instance, datname, slot_name) last_over_time(pgqueue_slot_table_info[2m])
            and on (job, instance, datname, slot_name) ALERTS{alertname="PgQueueSlotLagging", alertstate="firing", severity="warning"}
          labels:
            severity: critical
          annotations: *lagging

        # It goes on, at 0, once the slot is lost. Otherwise it would resolve just before the page arrives.
        - alert: PgQueueSlotLost
          expr: |
            (last_over_time(pgqueue_slot_lost[2m]) == 1) * 0
            or last_over_time(pgqueue_slot_retained_bytes[2m])
              / on (job, instance) group_left () min by (job, instance) (last_over_time(pgqueue_slot_wal_limit_bytes[2m]))
              > 0.8
          for: 30s
          labels:
            severity: warning
          annotations:
            summary: >-
              Slot {{ printf "%q" $labels.slot_name }} in {{ $labels.datname }}
              {{ if $value }}keeps {{ humanizePercentage $value }} of max_slot_wal_keep_size, past which it is lost{{ else }}is lost{{ end }}.
            description: Get its consumer to catch up, or raise max_slot_wal_keep_size if the disk has room.
            runbook_url: docs/runbooks.md#pgqueueslotlost

        - alert: PgQueueSlotLost
          expr: |
            last_over_time(pgqueue_slot_lost[2m]) == 1
          for: 30s
          labels:
            severity: critical
          annotations:
            summary: >-
              Slot {{ printf "%q" $labels.slot_name }} in {{ $labels.datname }} is lost, so its consumer gets no more changes.
            description: Make the slot again, and have its consumer catch up on what it missed from the tables.
            runbook_url: docs/runbooks.md#pgqueueslotlost

    # Queue tables that are locked, run out of ids or are far larger than their rows. See docs/alerts.md.
    - name: pg-queue-exporter.labels
      interval: 15s
      rules:
        # The config's labels for each table. Its alerts take them from here, and fire without them too.
        - record: table:pgqueue_table_labels_info:labels
          expr: |
            (pgqueue_table_labels_info and on (job, instance, datname, schemaname, relname) count by (job, instance, datname, schemaname, relname) (pgqueue_table_labels_info) == 1)
            or (
              (table:pgqueue_table_labels_info:labels unless on (job, instance, datname, schemaname, relname) pgqueue_table_labels_info)
              and on (job, instance, datname, schemaname, relname) last_over_time(pgqueue_table_labels_info[5m])
            )

    - name: pg-queue-exporter.locks
      interval: 15s
      rules:
        # Workers with a lock_timeout never wait long, but then the exporter's own reads time out too.
        - alert: PgQueueTableLocked
          expr: |
            max by (job, instance, datname, schemaname, relname) (
              max_over_time(pgqueue_table_lock_waiters[2m])
              and ignoring (collector, reason) (
                (last_over_time(pgqueue_table_lock_wait_longest_seconds[2m]) > 30 and last_over_time(pgqueue_table_lock_waiters[2m]) > 0)
                or (
                  increase(pgqueue_collector_errors_total{reason="lock_timeout"}[5m]) > 0
                  and ignoring (reason) last_over_time(pgqueue_collector_success[2m]) == 0
                )
              )
            ) * on (job, instance, datname, schemaname, relname) group_right () table:pgqueue_table_labels_info:labels
            or on (job, instance, datname, schemaname, relname) (
              max_over_time(pgqueue_table_lock_waiters[2m])
              and ignoring (collector, reason) (
                (last_over_time(pgqueue_table_lock_wait_longest_seconds[2m]) > 30 and last_over_time(pgqueue_table_lock_waiters[2m]) > 0)
                or (
                  increase(pgqueue_collector_errors_total{reason="lock_timeout"}[5m]) > 0
                  and ignoring (reason) last_over_time(pgqueue_collector_success[2m]) == 0
                )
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

    - name: pg-queue-exporter.ids
      interval: 15s
      rules:
        - alert: PgQueueIdsRunningOut
          expr: |
            max by (job, instance, datname, schemaname, relname) (
              max without (sequence) (last_over_time(pgqueue_id_used_ratio[2m])) > 0.8
            ) * on (job, instance, datname, schemaname, relname) group_right () table:pgqueue_table_labels_info:labels
            or on (job, instance, datname, schemaname, relname) (
              max without (sequence) (last_over_time(pgqueue_id_used_ratio[2m])) > 0.8
            )
          for: 1m
          labels:
            severity: warning
          annotations:
            summary: >-
              {{ $table := printf "job=%q,instance=%q,datname=%q,schemaname=%q,relname=%q," $labels.job $labels.instance $labels.datname $labels.schemaname $labels.relname -}}
              {{ $labels.datname }}.{{ $labels.schemaname }}.{{ $labels.relname }} has used {{ humanizePercentage $value }} of the ids
              {{- with printf "topk(1, last_over_time(pgqueue_id_used_ratio{%s}[2m]))" $table | query }}
              of sequence {{ first . | label "sequence" | printf "%q" }}{{ end }}.
            description: Inserts fail once the ids are used up. Widen the column and its sequence to bigint.
            runbook_url: docs/runbooks.md#pgqueueidsrunningout
        - alert: PgQueueIdsRunningOut
          expr: |
            max by (job, instance, datname, schemaname, relname) (
              max without (sequence) (last_over_time(pgqueue_id_used_ratio[2m])) > 0.98
            ) * on (job, instance, datname, schemaname, relname) group_right () table:pgqueue_table_labels_info:labels
            or on (job, instance, datname, schemaname, relname) (
              max without (sequence) (last_over_time(pgqueue_id_used_ratio[2m])) > 0.98
            )
          for: 1m
          labels:
            severity: critical
          annotations:
            summary: >-
              {{ $table := printf "job=%q,instance=%q,datname=%q,schemaname=%q,relname=%q," $labels.job $labels.instance $labels.datname $labels.schemaname $labels.relname -}}
              {{ $labels.datname }}.{{ $labels.schemaname }}.{{ $labels.relname }} has used {{ humanizePercentage $value }} of the ids
              {{- with printf "topk(1, last_over_time(pgqueue_id_used_ratio{%s}[2m]))" $table | query }}
              of sequence {{ first . | label "sequence" | printf "%q" }}{{ end }}.
            description: Inserts fail once the ids are used up. Widen the column and its sequence to bigint.
            runbook_url: docs/runbooks.md#pgqueueidsrunningout

    - name: pg-queue-exporter.bloat
      interval: 1m
      rules:
        # A healthy, nearly empty queue is nearly all free space, hence the floor in bytes.
        # Indexes are judged by the day's most rows: a daily batch uses the same pages again.
        - alert: PgQueueBloated
          expr: |
            (
            max by (job, instance, datname, schemaname, relname, part) (
              last_over_time(pgqueue_table_size_bytes{part="heap"}[5m]) > 250000000
              and ignoring (part) last_over_time(pgqueue_table_bloat_ratio[5m]) > 0.8
            ) * on (job, instance, datname, schemaname, relname) group_right (part) table:pgqueue_table_labels_info:labels
            or on (job, instance, datname, schemaname, relname, part) (
              last_over_time(pgqueue_table_size_bytes{part="heap"}[5m]) > 250000000
              and ignoring (part) last_over_time(pgqueue_table_bloat_ratio[5m]) > 0.8
            )
            ) or (
            max by (job, instance, datname, schemaname, relname, part) (
              last_over_time(pgqueue_table_size_bytes{part="indexes"}[5m]) > 250000000
              and last_over_time(pgqueue_table_size_bytes{part="indexes"}[5m])
                > ignoring (part) group_left () 5000 * max_over_time(pgqueue_table_live_tuples[1d])
            ) * on (job, instance, datname, schemaname, relname) group_right (part) table:pgqueue_table_labels_info:labels
            or on (job, instance, datname, schemaname, relname, part) (
              last_over_time(pgqueue_table_size_bytes{part="indexes"}[5m]) > 250000000
              and last_over_time(pgqueue_table_size_bytes{part="indexes"}[5m])
                > ignoring (part) group_left () 5000 * max_over_time(pgqueue_table_live_tuples[1d])
            )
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
            max by (job, instance, datname, schemaname, relname) (
              table:pgqueue_dead_tuples:surviving > 10000
              and table:pgqueue_dead_tuples:surviving_ratio > 0.2
              and table:pgqueue_dead_tuples:growth > 1000
            ) * on (job, instance, datname, schemaname, relname) group_right () table:pgqueue_table_labels_info:labels
            or on (job, instance, datname, schemaname, relname) (
              table:pgqueue_dead_tuples:surviving > 10000
              and table:pgqueue_dead_tuples:surviving_ratio > 0.2
              and table:pgqueue_dead_tuples:growth > 1000
            )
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
            max by (job, instance, datname, schemaname, relname) (
              table:pgqueue_dead_tuples:surviving > 100000
              and table:pgqueue_dead_tuples:surviving_ratio > 0.5
            ) * on (job, instance, datname, schemaname, relname) group_right () table:pgqueue_table_labels_info:labels
            or on (job, instance, datname, schemaname, relname) (
              table:pgqueue_dead_tuples:surviving > 100000
              and table:pgqueue_dead_tuples:surviving_ratio > 0.5
            )
          for: 5m
          labels:
            severity: critical
          annotations: *dead

        # The exporter may repeat one expensive reading for five minutes, which `for` should outlast.
        - alert: PgQueueClaimSlow
          expr: |
            max by (job, instance, datname, schemaname, relname) (
              table:pgqueue_claim_seconds:worst > 0.1
            ) * on (job, instance, datname, schemaname, relname) group_right () table:pgqueue_table_labels_info:labels
            or on (job, instance, datname, schemaname, relname) (
              table:pgqueue_claim_seconds:worst > 0.1
            )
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
            max by (job, instance, datname, schemaname, relname) (
              table:pgqueue_claim_seconds:worst > 0.5
            ) * on (job, instance, datname, schemaname, relname) group_right () table:pgqueue_table_labels_info:labels
            or on (job, instance, datname, schemaname, relname) (
              table:pgqueue_claim_seconds:worst > 0.5
            )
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
            max by (job, instance, datname, schemaname, relname) (
              last_over_time(pgqueue_table_dead_tuples[2m]) > 10000
              and last_over_time(pgqueue_table_dead_tuples[2m]) > last_over_time(pgqueue_table_autovacuum_threshold_tuples[2m])
              and last_over_time(pgqueue_table_autovacuum_enabled[2m]) == 0
            ) * on (job, instance, datname, schemaname, relname) group_right () table:pgqueue_table_labels_info:labels
            or on (job, instance, datname, schemaname, relname) (
              last_over_time(pgqueue_table_dead_tuples[2m]) > 10000
              and last_over_time(pgqueue_table_dead_tuples[2m]) > last_over_time(pgqueue_table_autovacuum_threshold_tuples[2m])
              and last_over_time(pgqueue_table_autovacuum_enabled[2m]) == 0
            )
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
            max by (job, instance, datname, schemaname, relname) (
              last_over_time(pgqueue_table_dead_tuples[2m]) > last_over_time(pgqueue_table_autovacuum_threshold_tuples[2m])
              and deriv(pgqueue_table_dead_tuples[15m]) > 0
              and (
                time() - max without (mode) (max_over_time(pgqueue_table_last_vacuum_timestamp_seconds[1h])) > 3600
                or (
                  last_over_time(pgqueue_table_dead_tuples[15m] offset 1h)
                  unless ignoring (mode) max_over_time(pgqueue_table_last_vacuum_timestamp_seconds[1h])
                )
              )
            ) * on (job, instance, datname, schemaname, relname) group_right () table:pgqueue_table_labels_info:labels
            or on (job, instance, datname, schemaname, relname) (
              last_over_time(pgqueue_table_dead_tuples[2m]) > last_over_time(pgqueue_table_autovacuum_threshold_tuples[2m])
              and deriv(pgqueue_table_dead_tuples[15m]) > 0
              and (
                time() - max without (mode) (max_over_time(pgqueue_table_last_vacuum_timestamp_seconds[1h])) > 3600
                or (
                  last_over_time(pgqueue_table_dead_tuples[15m] offset 1h)
                  unless ignoring (mode) max_over_time(pgqueue_table_last_vacuum_timestamp_seconds[1h])
                )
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
