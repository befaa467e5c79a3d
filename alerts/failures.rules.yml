# Rendered defaults. For your own, run `pg-queue-exporter rules`: see docs/alerts.md.
# Jobs that keep failing. See docs/alerts.md.
# The window of 1m ends before `for` does, so that one failed batch raises nothing. That of 5m is for slow queues.
groups:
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
