# One value a minute. `stale` is a missed poll or an exporter restart.
rule_files: [../backlog.rules.yml]
evaluation_interval: 15s
tests:
  - name: depth warns at 2x a declared peak, is critical at 5x, and survives restarts
    interval: 1m
    input_series:
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs",state="ready"}
        values: 199x4 200 stale 200x2 500x3 stale 500 0x2
      - series: pgqueue_expected_peak_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs"}
        values: 100x5 stale 100x6 stale 100x3
    alert_rule_test:
      - {eval_time: 7m45s, alertname: PgQueueDepthHigh, exp_alerts: []}
      - eval_time: 8m
        alertname: PgQueueDepthHigh
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: jobs}
            exp_annotations:
              <<: &PgQueueDepthHigh
                runbook_url: docs/runbooks.md#pgqueuedepthhigh
                description: Check that its workers run. If they do, add workers or slow the producers.
              summary: 200 jobs are waiting in queue "jobs" (app.public.jobs).
      - eval_time: 14m45s
        alertname: PgQueueDepthHigh
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: jobs}
            exp_annotations:
              <<: *PgQueueDepthHigh
              summary: 500 jobs are waiting in queue "jobs" (app.public.jobs).
          - exp_labels: {severity: critical, instance: a, datname: app, schemaname: public, relname: jobs, queue: jobs}
            exp_annotations:
              <<: *PgQueueDepthHigh
              summary: 500 jobs are waiting in queue "jobs" (app.public.jobs).
      - {eval_time: 16m, alertname: PgQueueDepthHigh, exp_alerts: []}

  - name: depth uses the floor, and keeps servers, databases, queues and target labels apart
    interval: 1m
    input_series:
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs",state="ready",env="prod"}
        values: 2000x5
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs",state="ready",env="test"}
        values: 2000x5
      - series: pgqueue_expected_peak_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs",env="test"}
        values: 1001x5
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="mail",state="ready",env="prod"}
        values: 1999x5
      - series: pgqueue_jobs{instance="b",datname="app",schemaname="public",relname="jobs",queue="jobs",state="ready",env="prod"}
        values: 1999x5
      - series: pgqueue_jobs{instance="a",datname="crm",schemaname="public",relname="jobs",queue="jobs",state="ready",env="prod"}
        values: 1999x5
    alert_rule_test:
      - eval_time: 5m
        alertname: PgQueueDepthHigh
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: jobs, env: prod}
            exp_annotations:
              <<: *PgQueueDepthHigh
              summary: 2000 jobs are waiting in queue "jobs" (app.public.jobs).

  - name: over 10,000 is critical, unless a declared peak puts the warning above that
    interval: 1m
    input_series:
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="small",state="ready"}
        values: 10001x5
      - series: pgqueue_expected_peak_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="small"}
        values: 4000x5
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="large",state="ready"}
        values: 13000x5
      - series: pgqueue_expected_peak_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="large"}
        values: 6000x5
    alert_rule_test:
      - eval_time: 5m
        alertname: PgQueueDepthHigh
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: small}
            exp_annotations:
              <<: *PgQueueDepthHigh
              summary: 10001 jobs are waiting in queue "small" (app.public.jobs).
          - exp_labels: {severity: critical, instance: a, datname: app, schemaname: public, relname: jobs, queue: small}
            exp_annotations:
              <<: *PgQueueDepthHigh
              summary: 10001 jobs are waiting in queue "small" (app.public.jobs).
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: large}
            exp_annotations:
              <<: *PgQueueDepthHigh
              summary: 13000 jobs are waiting in queue "large" (app.public.jobs).

  - name: a burst that drains is quiet
    interval: 1m
    input_series:
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs",state="ready"}
        values: 0 50000 20000 0x3
    alert_rule_test:
      - {eval_time: 2m45s, alertname: PgQueueDepthHigh, exp_alerts: []}
      - {eval_time: 4m, alertname: PgQueueDepthHigh, exp_alerts: []}

  - name: paused, backing off, scheduled, running and failed jobs are no backlog
    interval: 1m
    input_series:
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs",state="blocked"}
        values: 1000000x30
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs",state="retrying"}
        values: 1000000x30
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs",state="scheduled"}
        values: 1000000x30
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs",state="running"}
        values: 1000000x30
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs",state="failed"}
        values: 1000000x30
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs",state="ready"}
        values: 0x30
      - series: pgqueue_oldest_ready_age_seconds{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs"}
        values: 0x30
    alert_rule_test:
      - {eval_time: 30m, alertname: PgQueueDepthHigh, exp_alerts: []}
      - {eval_time: 30m, alertname: PgQueueOldestJobTooOld, exp_alerts: []}

  - name: overdue jobs are one, so a dead promoter pages
    interval: 1m
    input_series:
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs",state="overdue"}
        values: 2500x10
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs",state="ready"}
        values: 0x10
      - series: pgqueue_oldest_ready_age_seconds{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs"}
        values: 0+60x10
    alert_rule_test:
      - eval_time: 7m
        alertname: PgQueueDepthHigh
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: jobs}
            exp_annotations:
              <<: *PgQueueDepthHigh
              summary: 2500 jobs are waiting in queue "jobs" (app.public.jobs).
      - eval_time: 7m
        alertname: PgQueueOldestJobTooOld
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: jobs}
            exp_annotations:
              <<: &PgQueueOldestJobTooOld
                runbook_url: docs/runbooks.md#pgqueueoldestjobtooold
                description: Check that a worker serves this queue, and that no job at its head fails over and over.
              summary: The oldest due job in queue "jobs" (app.public.jobs) has waited 7m 0s.

  - name: age warns past five minutes, is critical at 5x, and survives a restart
    interval: 1m
    input_series:
      - series: pgqueue_oldest_ready_age_seconds{instance="a",datname="app",schemaname="public",relname="jobs",queue="jobs"}
        values: 0+60x9 stale 660+60x16 0x1
      - series: pgqueue_table_info{instance="a",datname="app",schemaname="public",relname="jobs",kind="jobs",persistence="permanent"}
        values: 1x9 stale 1x18
    alert_rule_test:
      - {eval_time: 6m45s, alertname: PgQueueOldestJobTooOld, exp_alerts: []}
      - eval_time: 10m45s
        alertname: PgQueueOldestJobTooOld
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: jobs}
            exp_annotations:
              <<: *PgQueueOldestJobTooOld
              summary: The oldest due job in queue "jobs" (app.public.jobs) has waited 9m 0s.
      - eval_time: 27m
        alertname: PgQueueOldestJobTooOld
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: jobs}
            exp_annotations:
              <<: *PgQueueOldestJobTooOld
              summary: The oldest due job in queue "jobs" (app.public.jobs) has waited 27m 0s.
          - exp_labels: {severity: critical, instance: a, datname: app, schemaname: public, relname: jobs, queue: jobs}
            exp_annotations:
              <<: *PgQueueOldestJobTooOld
              summary: The oldest due job in queue "jobs" (app.public.jobs) has waited 27m 0s.
      - {eval_time: 28m, alertname: PgQueueOldestJobTooOld, exp_alerts: []}

  - name: a declared max_wait applies to its own queue
    interval: 1m
    input_series:
      - series: pgqueue_oldest_ready_age_seconds{instance="a",datname="app",schemaname="public",relname="jobs",queue="nightly"}
        values: 3000x5
      - series: pgqueue_max_wait_seconds{instance="a",datname="app",schemaname="public",relname="jobs",queue="nightly"}
        values: 3600x1 stale 3600x2
      - series: pgqueue_oldest_ready_age_seconds{instance="a",datname="app",schemaname="public",relname="jobs",queue="chat"}
        values: 40x5
      - series: pgqueue_max_wait_seconds{instance="a",datname="app",schemaname="public",relname="jobs",queue="chat"}
        values: 30x5
    alert_rule_test:
      - eval_time: 2m45s
        alertname: PgQueueOldestJobTooOld
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: chat}
            exp_annotations:
              <<: *PgQueueOldestJobTooOld
              summary: The oldest due job in queue "chat" (app.public.jobs) has waited 40s.

  - name: one old outbox event is one alert
    interval: 1m
    input_series:
      - series: pgqueue_oldest_ready_age_seconds{instance="a",datname="app",schemaname="public",relname="outbox",queue="outbox"}
        values: 0+60x9 stale 660+60x16 0x1
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="outbox",queue="outbox",state="ready"}
        values: 1x29
      - series: pgqueue_table_info{instance="a",datname="app",schemaname="public",relname="outbox",kind="outbox",persistence="permanent"}
        values: 1x9 stale 1x18
    alert_rule_test:
      - {eval_time: 6m45s, alertname: PgQueueOutboxStalled, exp_alerts: []}
      - eval_time: 10m45s
        alertname: PgQueueOutboxStalled
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: outbox, queue: outbox}
            exp_annotations:
              <<: &PgQueueOutboxStalled
                runbook_url: docs/runbooks.md#pgqueueoutboxstalled
                description: "Restart the consumer. If newer events are processed, it skipped a late commit: make it scan for unprocessed rows instead of advancing by id."
              summary: The oldest event in outbox app.public.outbox has been unprocessed for 9m 0s.
      - eval_time: 27m
        alertname: PgQueueOutboxStalled
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: outbox, queue: outbox}
            exp_annotations:
              <<: *PgQueueOutboxStalled
              summary: The oldest event in outbox app.public.outbox has been unprocessed for 27m 0s.
          - exp_labels: {severity: critical, instance: a, datname: app, schemaname: public, relname: outbox, queue: outbox}
            exp_annotations:
              <<: *PgQueueOutboxStalled
              summary: The oldest event in outbox app.public.outbox has been unprocessed for 27m 0s.
      - {eval_time: 10m45s, alertname: PgQueueOldestJobTooOld, exp_alerts: []}
      - {eval_time: 27m, alertname: PgQueueOldestJobTooOld, exp_alerts: []}
      - {eval_time: 28m, alertname: PgQueueOutboxStalled, exp_alerts: []}

  - name: a stranded row
    interval: 1m
    input_series:
      - series: pgqueue_oldest_ready_age_seconds{instance="a",datname="app",schemaname="public",relname="buffer",queue="buffer"}
        values: 0+60x3 stale 300 0x1
      - series: pgqueue_table_info{instance="a",datname="app",schemaname="public",relname="buffer",kind="staging",persistence="unlogged"}
        values: 1x3 stale 1x2
    alert_rule_test:
      - {eval_time: 2m15s, alertname: PgNotifyStagingStranded, exp_alerts: []}
      - eval_time: 4m45s
        alertname: PgNotifyStagingStranded
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: buffer, queue: buffer}
            exp_annotations:
              <<: &PgNotifyStagingStranded
                runbook_url: docs/runbooks.md#pgnotifystagingstranded
                description: Nothing sends the last rows once traffic stops. Run the sweeper, and keep it scheduled.
              summary: A notification staged in app.public.buffer has been unsent for 3m 0s.
      - {eval_time: 6m, alertname: PgNotifyStagingStranded, exp_alerts: []}

  - name: rows that hover just under their window
    interval: 1m
    input_series:
      - series: pgqueue_oldest_ready_age_seconds{instance="a",datname="app",schemaname="public",relname="buffer",queue="buffer"}
        values: 9 stale 9x2 0x2
      - series: pgqueue_expires_after_seconds{instance="a",datname="app",schemaname="public",relname="buffer",queue="buffer"}
        values: 10 stale 10x5
      - series: pgqueue_table_info{instance="a",datname="app",schemaname="public",relname="buffer",kind="staging",persistence="unlogged"}
        values: 1 stale 1x5
    alert_rule_test:
      - {eval_time: 1m45s, alertname: PgNotifyStagingExpiring, exp_alerts: []}
      - eval_time: 2m
        alertname: PgNotifyStagingExpiring
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: buffer, queue: buffer}
            exp_annotations:
              <<: &PgNotifyStagingExpiring
                runbook_url: docs/runbooks.md#pgnotifystagingexpiring
                description: Send batches more often, then have the listeners catch up on what was discarded.
              summary: Notifications staged in app.public.buffer wait 9s, near or past the age at which they are discarded unsent.
      - {eval_time: 4m, alertname: PgNotifyStagingStranded, exp_alerts: []}
      - {eval_time: 5m, alertname: PgNotifyStagingExpiring, exp_alerts: []}

  - name: a full but flowing staging table with one slow moment, and an outbox that keeps up
    interval: 1m
    input_series:
      - series: pgqueue_oldest_ready_age_seconds{instance="a",datname="app",schemaname="public",relname="buffer",queue="buffer"}
        values: 1x2 12 1x5
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="buffer",queue="buffer",state="ready"}
        values: 20000x9
      - series: pgqueue_expires_after_seconds{instance="a",datname="app",schemaname="public",relname="buffer",queue="buffer"}
        values: 10x9
      - series: pgqueue_table_info{instance="a",datname="app",schemaname="public",relname="buffer",kind="staging",persistence="unlogged"}
        values: 1x9
      - series: pgqueue_oldest_ready_age_seconds{instance="a",datname="app",schemaname="public",relname="outbox",queue="outbox"}
        values: 90x9
      - series: pgqueue_table_info{instance="a",datname="app",schemaname="public",relname="outbox",kind="outbox",persistence="permanent"}
        values: 1x9
    alert_rule_test:
      - {eval_time: 5m, alertname: PgNotifyStagingExpiring, exp_alerts: []}
      - {eval_time: 5m, alertname: PgNotifyStagingStranded, exp_alerts: []}
      - {eval_time: 5m, alertname: PgQueueDepthHigh, exp_alerts: []}
      - {eval_time: 5m, alertname: PgQueueOutboxStalled, exp_alerts: []}

  - name: the sum of the queues that have no name of their own is judged by age alone
    interval: 1m
    input_series:
      - series: pgqueue_jobs{instance="a",datname="app",schemaname="public",relname="jobs",queue="(other)",state="ready"}
        values: 50000x5
      - series: pgqueue_oldest_ready_age_seconds{instance="a",datname="app",schemaname="public",relname="jobs",queue="(other)"}
        values: 400x5
    alert_rule_test:
      - {eval_time: 5m, alertname: PgQueueDepthHigh, exp_alerts: []}
      - eval_time: 5m
        alertname: PgQueueOldestJobTooOld
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, queue: (other)}
            exp_annotations:
              <<: *PgQueueOldestJobTooOld
              summary: The oldest due job in queue "(other)" (app.public.jobs) has waited 6m 40s.
