# The learned peak, at one value and one evaluation every six hours.
rule_files: [../backlog.rules.yml]
evaluation_interval: 6h
# Left to chance, the backlog group may run first and find the last learned peak six hours stale.
group_eval_order: [pg-queue-exporter.baseline, pg-queue-exporter.backlog]
tests:
  - name: a nightly peak of 3,000 is learned, and twice that warns
    interval: 6h
    input_series:
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs",state="ready"}
        values: 0 3000 3000 0 0 3000 3000 0 0 3000 3000 0 0 3000 3000 0 0 3000 3000 0 0 3000 3000 0 0 3000 3000 0 0 3000 3000 0 0 6000 6000 0
    alert_rule_test:
      - eval_time: 12h
        alertname: PgQueueDepthHigh
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: jobs}
            exp_annotations:
              <<: &PgQueueDepthHigh
                runbook_url: docs/runbooks.md#pgqueuedepthhigh
                description: Check that its workers run. If they do, add workers or slow the producers.
              summary: 3000 jobs are waiting in queue "jobs" (app.public.jobs).
      - {eval_time: 3d12h, alertname: PgQueueDepthHigh, exp_alerts: []}
      - {eval_time: 7d12h, alertname: PgQueueDepthHigh, exp_alerts: []}
      - eval_time: 8d12h
        alertname: PgQueueDepthHigh
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: jobs}
            exp_annotations:
              <<: *PgQueueDepthHigh
              summary: 6000 jobs are waiting in queue "jobs" (app.public.jobs).
      - {eval_time: 8d18h, alertname: PgQueueDepthHigh, exp_alerts: []}

  - name: a backlog that lasts three days is not learned
    interval: 6h
    input_series:
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs",state="ready"}
        values: 10x31 3000x12
    alert_rule_test:
      - eval_time: 11d
        alertname: PgQueueDepthHigh
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: jobs}
            exp_annotations:
              <<: *PgQueueDepthHigh
              summary: 3000 jobs are waiting in queue "jobs" (app.public.jobs).

  - name: last week's incident does not hide the next
    interval: 6h
    input_series:
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs",state="ready"}
        values: 10x20 90000 10x9 3000x1
    alert_rule_test:
      - eval_time: 8d6h
        alertname: PgQueueDepthHigh
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: jobs}
            exp_annotations:
              <<: *PgQueueDepthHigh
              summary: 3000 jobs are waiting in queue "jobs" (app.public.jobs).
