# The learned peak where Prometheus keeps 24 hours: no case has older data than that.
rule_files: [../backlog.rules.yml]
evaluation_interval: 30m
group_eval_order: [pg-queue-exporter.baseline, pg-queue-exporter.backlog]
tests:
  - name: a queue that is always deep is learned before its first samples are deleted
    interval: 30m
    input_series:
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs",state="ready"}
        values: 3000x48
    alert_rule_test:
      - {eval_time: 23h30m, alertname: PgQueueDepthHigh, exp_alerts: []}

  - name: the peaks of earlier days are handed on, so a bad yesterday teaches nothing
    interval: 30m
    input_series:
      - series: queue:pgqueue_jobs:daily_peak{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs",days_ago="1"}
        values: 3000
      - series: queue:pgqueue_jobs:daily_peak{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs",days_ago="6"}
        values: 3100
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs",state="ready"}
        values: 9000x48
    alert_rule_test: []
    promql_expr_test:
      - expr: max(queue:pgqueue_jobs:expected_peak)
        eval_time: 24h
        exp_samples: [{value: 3100}]

  - name: a peak that is known stands until there are daily peaks to replace it
    interval: 30m
    input_series:
      - series: queue:pgqueue_jobs:learned_peak{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs"}
        values: 3000
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs",state="ready"}
        values: 3000x24
    alert_rule_test:
      - {eval_time: 12h, alertname: PgQueueDepthHigh, exp_alerts: []}
