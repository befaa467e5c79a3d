# `stale` is a missed poll or an exporter restart. Faults begin at 2m.
rule_files: [../failures.rules.yml]
evaluation_interval: 15s
tests:
  - name: every job raises, which pages with no warning before it
    interval: 15s
    input_series:
      - series: pgqueue_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",outcome="succeeded"}
        values: 0+30x8 240x15 270+30x20
      - series: pgqueue_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",outcome="failed"}
        values: 0x8 30+30x15 480x20
      - series: pgqueue_task_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",task="send",outcome="succeeded"}
        values: 0+30x8 240x15 270+30x20
      - series: pgqueue_task_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",task="send",outcome="failed"}
        values: 0x8 30+30x15 480x20
    alert_rule_test:
      - {eval_time: 4m, alertname: PgQueueJobsFailing, exp_alerts: []}
      - eval_time: 4m30s
        alertname: PgQueueJobsFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: mail}
            exp_annotations:
              <<: &PgQueueJobsFailing
                runbook_url: docs/runbooks.md#pgqueuejobsfailing
                description: Read the error in the workers' log. Roll back the last deploy, or mend what the jobs call.
              summary: 'Jobs keep failing in queue "mail" (app.public.jobs): about 100% of recent attempts. Nearly every attempt of task "send" fails.'
          - exp_labels: {severity: critical, instance: a, datname: app, schemaname: public, relname: jobs, queue: mail}
            exp_annotations:
              <<: *PgQueueJobsFailing
              summary: 'Jobs keep failing in queue "mail" (app.public.jobs): about 100% of recent attempts. Nearly every attempt of task "send" fails.'
      - {eval_time: 9m, alertname: PgQueueJobsFailing, exp_alerts: []}

  - name: a third of the attempts fail
    interval: 15s
    input_series:
      - series: pgqueue_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",outcome="succeeded"}
        values: 0+20x24
      - series: pgqueue_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",outcome="retried"}
        values: 0+10x24
      - series: pgqueue_task_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",task="send",outcome="succeeded"}
        values: 0+20x24
      - series: pgqueue_task_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",task="send",outcome="retried"}
        values: 0+10x24
    alert_rule_test:
      - eval_time: 3m
        alertname: PgQueueJobsFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: mail}
            exp_annotations:
              <<: *PgQueueJobsFailing
              summary: 'Jobs keep failing in queue "mail" (app.public.jobs): about 33% of recent attempts. Task "send" fails most often.'

  - name: one task fails among healthy ones
    interval: 15s
    input_series:
      - series: pgqueue_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",outcome="succeeded"}
        values: 0+95x24
      - series: pgqueue_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",outcome="failed"}
        values: 0x8 5+5x15
      - series: pgqueue_task_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",task="other",outcome="succeeded"}
        values: 0+95x24
      - series: pgqueue_task_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",task="send",outcome="succeeded"}
        values: 0+5x8 40x15
      - series: pgqueue_task_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",task="send",outcome="failed"}
        values: 0x8 5+5x15
    alert_rule_test:
      - {eval_time: 4m30s, alertname: PgQueueJobsFailing, exp_alerts: []}
      - eval_time: 5m
        alertname: PgQueueJobsFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: mail}
            exp_annotations:
              <<: *PgQueueJobsFailing
              summary: Jobs keep failing in queue "mail" (app.public.jobs). Nearly every attempt of task "send" fails.

  - name: a restart of the exporter resets no clock
    interval: 15s
    input_series:
      - series: pgqueue_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",outcome="failed"}
        values: 0x8 30+30x2 stale _x3 0+30x10
      - series: pgqueue_oldest_ready_age_seconds{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail"}
        values: 0x11 stale _x3 0x10
    alert_rule_test:
      - eval_time: 4m30s
        alertname: PgQueueJobsFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: mail}
            exp_annotations:
              <<: *PgQueueJobsFailing
              summary: 'Jobs keep failing in queue "mail" (app.public.jobs): about 100% of recent attempts.'
          - exp_labels: {severity: critical, instance: a, datname: app, schemaname: public, relname: jobs, queue: mail}
            exp_annotations:
              <<: *PgQueueJobsFailing
              summary: 'Jobs keep failing in queue "mail" (app.public.jobs): about 100% of recent attempts.'

  - name: a job a minute always fails, with a scrape a minute
    interval: 1m
    input_series:
      - series: pgqueue_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",outcome="succeeded"}
        values: 0 1 2x20
      - series: pgqueue_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",outcome="failed"}
        values: 0x2 1+1x20
    alert_rule_test:
      - {eval_time: 10m, alertname: PgQueueJobsFailing, exp_alerts: []}
      - eval_time: 18m
        alertname: PgQueueJobsFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: mail}
            exp_annotations:
              <<: *PgQueueJobsFailing
              summary: 'Jobs keep failing in queue "mail" (app.public.jobs): about 100% of recent attempts.'
          - exp_labels: {severity: critical, instance: a, datname: app, schemaname: public, relname: jobs, queue: mail}
            exp_annotations:
              <<: *PgQueueJobsFailing
              summary: 'Jobs keep failing in queue "mail" (app.public.jobs): about 100% of recent attempts.'

  - name: where successes are deleted, the retrying jobs grow
    interval: 15s
    input_series:
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",state="retrying"}
        values: 0x8 30+30x15
      - series: pgqueue_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",outcome="unknown"}
        values: 0+30x8 240x15
      - series: pgqueue_table_tuples_total{instance="a",datname="app",schemaname="public",relname="jobs",operation="delete"}
        values: 0+30x8 240x15
      - series: pgqueue_table_tuples_total{instance="a",datname="app",schemaname="public",relname="jobs",operation="update"}
        values: 0+30x8 300+60x15
    alert_rule_test:
      - {eval_time: 4m, alertname: PgQueueJobsFailing, exp_alerts: []}
      - eval_time: 4m30s
        alertname: PgQueueJobsFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: mail}
            exp_annotations:
              <<: *PgQueueJobsFailing
              summary: 'Jobs keep failing in queue "mail" (app.public.jobs): about 100% of recent attempts.'
          - exp_labels: {severity: critical, instance: a, datname: app, schemaname: public, relname: jobs, queue: mail}
            exp_annotations:
              <<: *PgQueueJobsFailing
              summary: 'Jobs keep failing in queue "mail" (app.public.jobs): about 100% of recent attempts.'

  - name: the same jobs fail again and again beside a busy queue
    interval: 15s
    input_series:
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",state="retrying"}
        values: 0x8 10+10x15
      - series: pgqueue_retries_pending{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail"}
        values: 0x8 40+40x15
      - series: pgqueue_table_tuples_total{instance="a",datname="app",schemaname="public",relname="jobs",operation="delete"}
        values: 0+960x24
      - series: pgqueue_table_tuples_total{instance="a",datname="app",schemaname="public",relname="jobs",operation="update"}
        values: 0+1000x24
    alert_rule_test:
      - eval_time: 4m30s
        alertname: PgQueueJobsFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: mail}
            exp_annotations:
              <<: *PgQueueJobsFailing
              summary: 'Jobs keep failing in queue "mail" (app.public.jobs): at least 4% of recent attempts.'

  - name: silent for 2% of retries
    interval: 15s
    input_series:
      - series: pgqueue_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",outcome="succeeded"}
        values: 0+98x80
      - series: pgqueue_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",outcome="retried"}
        values: 0+2x80
      - series: pgqueue_task_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",task="send",outcome="succeeded"}
        values: 0+98x80
      - series: pgqueue_task_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",task="send",outcome="retried"}
        values: 0+2x80
    alert_rule_test:
      - {eval_time: 20m, alertname: PgQueueJobsFailing, exp_alerts: []}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1d])', eval_time: 20m, exp_samples: []}

  - name: silent for 2% of retries with a long back-off, where successes are deleted or kept with no history
    interval: 15s
    input_series:
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",state="retrying"}
        values: 0+2x80
      - series: pgqueue_retries_pending{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail"}
        values: 0+2x80
      - series: pgqueue_table_tuples_total{instance="a",datname="app",schemaname="public",relname="jobs",operation="delete"}
        values: 0+98x80
      - series: pgqueue_table_tuples_total{instance="a",datname="app",schemaname="public",relname="jobs",operation="update"}
        values: 0+102x80
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="kept",queue="mail",state="failed"}
        values: 0+2x80
      - series: pgqueue_table_tuples_total{instance="a",datname="app",schemaname="public",relname="kept",operation="delete"}
        values: 0x80
      - series: pgqueue_table_tuples_total{instance="a",datname="app",schemaname="public",relname="kept",operation="update"}
        values: 0+200x80
    alert_rule_test:
      - {eval_time: 20m, alertname: PgQueueJobsFailing, exp_alerts: []}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1d])', eval_time: 20m, exp_samples: []}

  - name: silent for one batch that fails once and backs off, counted or not
    interval: 15s
    input_series:
      - series: pgqueue_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",outcome="succeeded"}
        values: 0x80
      - series: pgqueue_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",outcome="retried"}
        values: 0x8 200 400 500x70
      - series: pgqueue_task_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",task="send",outcome="retried"}
        values: 0x8 200 400 500x70
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="sms",state="retrying"}
        values: 0x8 200 400 500x70
      - series: pgqueue_retries_pending{instance="a",datname="app",schemaname="public",relname="jobs",queue="sms"}
        values: 0x8 200 400 500x70
      - series: pgqueue_table_tuples_total{instance="a",datname="app",schemaname="public",relname="jobs",operation="delete"}
        values: 0x80
      - series: pgqueue_table_tuples_total{instance="a",datname="app",schemaname="public",relname="jobs",operation="update"}
        values: 0x8 400 800 1000x70
    alert_rule_test:
      - {eval_time: 20m, alertname: PgQueueJobsFailing, exp_alerts: []}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1d])', eval_time: 20m, exp_samples: []}

  - name: silent for 2% of retries beside old jobs that used up their attempts
    interval: 15s
    input_series:
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",state="retrying"}
        values: 0+4x32
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",state="failed"}
        values: 100x32
      - series: pgqueue_retries_pending{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail"}
        values: 2500+4x32
      - series: pgqueue_table_tuples_total{instance="a",datname="app",schemaname="public",relname="jobs",operation="delete"}
        values: 0+196x32
      - series: pgqueue_table_tuples_total{instance="a",datname="app",schemaname="public",relname="jobs",operation="update"}
        values: 0+204x32
    alert_rule_test:
      - {eval_time: 8m, alertname: PgQueueJobsFailing, exp_alerts: []}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1d])', eval_time: 8m, exp_samples: []}

  - name: silent for a sampled count that wanders
    interval: 15s
    input_series:
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",state="failed"}
        values: 900000+500x20
      - series: pgqueue_jobs_estimated{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",state="failed"}
        values: 1x20
      - series: pgqueue_table_tuples_total{instance="a",datname="app",schemaname="public",relname="jobs",operation="delete"}
        values: 0+10x20
      - series: pgqueue_table_tuples_total{instance="a",datname="app",schemaname="public",relname="jobs",operation="update"}
        values: 0+10x20
    alert_rule_test:
      - {eval_time: 5m, alertname: PgQueueJobsFailing, exp_alerts: []}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1d])', eval_time: 5m, exp_samples: []}

  - name: after the cure, the warning does not outlast the page
    interval: 15s
    input_series:
      - series: pgqueue_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="fast",outcome="succeeded"}
        values: 0+30x8 240x15 270+30x130
      - series: pgqueue_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="fast",outcome="failed"}
        values: 0x8 30+30x15 480x130
      - series: pgqueue_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="long",outcome="succeeded"}
        values: 0+30x8 240x79 270+30x66
      - series: pgqueue_attempts_total{instance="a",datname="app",schemaname="public",relname="jobs",queue="long",outcome="failed"}
        values: 0x8 30+30x79 2400x66
    promql_expr_test:
      - expr: >-
          count_over_time(ALERTS{alertstate="firing",severity="warning"}[1h])
          - ignoring (severity) count_over_time(ALERTS{alertstate="firing",severity="critical"}[1h])
        eval_time: 35m
        exp_samples:
          - {value: 0, labels: '{alertname="PgQueueJobsFailing",alertstate="firing",instance="a",datname="app",schemaname="public",relname="jobs",queue="fast"}'}
          - {value: 0, labels: '{alertname="PgQueueJobsFailing",alertstate="firing",instance="a",datname="app",schemaname="public",relname="jobs",queue="long"}'}
