# One value a minute. `stale` is a missed poll or an exporter restart.
# Prometheus 3 leaves out a sample on a window's older edge, so checks keep clear of those.
rule_files: [../vacuum.rules.yml]
evaluation_interval: 15s
tests:
  - name: overlapping queries take turns, and the alert neither restarts nor flaps
    interval: 1m
    input_series:
      - series: pgqueue_horizon_age_seconds{instance="a",datname="app"}
        values: 0 60 110 85 stale 100 90 115 0x5
      - series: pgqueue_horizon_holder_info{instance="a",datname="app",holder_kind="session",holder="etl",holder_datname="app",usename="ann"}
        values: _ 1 1 stale _ 1 stale
      - series: pgqueue_horizon_holder_info{instance="a",datname="app",holder_kind="session",holder="bi",holder_datname="app",usename="ann"}
        values: _ _ _ 1 stale _ 1 1 stale
      - series: pgqueue_table_tuples_total{instance="a",datname="app",schemaname="public",relname="jobs",operation="delete"}
        values: 0+6000x20
      - series: pgqueue_table_dead_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 9000x20
    alert_rule_test:
      - {eval_time: 3m30s, alertname: PgQueueHorizonPinned, exp_alerts: []}
      - eval_time: 4m
        alertname: PgQueueHorizonPinned
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app}
            exp_annotations:
              <<: &PgQueueHorizonPinned
                runbook_url: docs/runbooks.md#pgqueuehorizonpinned
                description: End or limit the holder, then vacuum the queue. Claims get slower until you do.
              summary: Vacuum in app cannot remove the last 1m 50s of dead rows. The horizon is held by session "bi" (ann in app), session "etl" (ann in app).
      - eval_time: 5m30s
        alertname: PgQueueHorizonPinned
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app}
            exp_annotations:
              <<: *PgQueueHorizonPinned
              summary: Vacuum in app cannot remove the last 1m 50s of dead rows. The horizon is held by session "bi" (ann in app), session "etl" (ann in app).
      - {eval_time: 10m15s, alertname: PgQueueHorizonPinned, exp_alerts: []}

  - name: a restarted exporter times a slot from zero
    interval: 1m
    input_series:
      - series: pgqueue_horizon_age_seconds{instance="a",datname="app"}
        values: 0+60x9 10+60x6
      - series: pgqueue_horizon_age_is_lower_bound{instance="a",datname="app"}
        values: 0x9 1x6
      - series: pgqueue_horizon_holder_info{instance="a",datname="app",holder_kind="slot",holder="old"}
        values: _ 1x15
      - series: pgqueue_table_tuples_total{instance="a",datname="app",schemaname="public",relname="jobs",operation="delete"}
        values: 0+6000x20
      - series: pgqueue_table_dead_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 9000x20
    alert_rule_test:
      - eval_time: 12m15s
        alertname: PgQueueHorizonPinned
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app}
            exp_annotations:
              <<: *PgQueueHorizonPinned
              summary: Vacuum in app cannot remove the last 9m 0s of dead rows. The horizon is held by slot "old".

  - name: each server names its own holder, and names stay text
    interval: 1m
    input_series:
      - series: pgqueue_horizon_age_seconds{instance="x\"} or {{ 1 }}\\",datname="app",env="prod"}
        values: 600x9
      - series: pgqueue_horizon_holder_info{instance="x\"} or {{ 1 }}\\",datname="app",holder_kind="prepared",holder="{{ .x }}\"",env="prod"}
        values: 1x9
      - series: pgqueue_table_tuples_total{instance="x\"} or {{ 1 }}\\",datname="app",schemaname="public",relname="jobs",operation="delete",env="prod"}
        values: 0+6000x20
      - series: pgqueue_table_dead_tuples{instance="x\"} or {{ 1 }}\\",datname="app",schemaname="public",relname="jobs",env="prod"}
        values: 9000x20
      - series: pgqueue_horizon_age_seconds{instance="x\"} or {{ 1 }}\\",datname="app",env="test"}
        values: 600x9
      - series: pgqueue_horizon_holder_info{instance="x\"} or {{ 1 }}\\",datname="app",holder_kind="session",holder="innocent",holder_datname="app",usename="ann",env="test"}
        values: 1x9
      - series: pgqueue_horizon_age_seconds{instance="x\"} or {{ 1 }}\\",datname="crm",env="prod"}
        values: 600x9
      - series: pgqueue_horizon_holder_info{instance="x\"} or {{ 1 }}\\",datname="crm",holder_kind="session",holder="dump",holder_datname="app",usename="ann",env="prod"}
        values: 1x9
    alert_rule_test:
      - eval_time: 3m
        alertname: PgQueueHorizonPinned
        exp_alerts:
          - exp_labels: {severity: warning, instance: 'x"} or {{ 1 }}\', datname: app, env: prod}
            exp_annotations:
              <<: *PgQueueHorizonPinned
              summary: Vacuum in app cannot remove the last 10m 0s of dead rows. The horizon is held by prepared "{{ .x }}\"".

  - name: one 120 s query at a time
    interval: 30s
    input_series:
      - series: pgqueue_horizon_age_seconds{instance="a",datname="app"}
        values: 0 30 60 90 120 0 0 30 60 90 120 0 0 30 60 90 120 0 0 30 60 90 120 0
      - series: pgqueue_table_tuples_total{instance="a",datname="app",schemaname="public",relname="jobs",operation="delete"}
        values: 0+6000x24
      - series: pgqueue_table_dead_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 9000x24
    alert_rule_test:
      - {eval_time: 2m15s, alertname: PgQueueHorizonPinned, exp_alerts: []}
      - {eval_time: 5m15s, alertname: PgQueueHorizonPinned, exp_alerts: []}
      - {eval_time: 8m15s, alertname: PgQueueHorizonPinned, exp_alerts: []}

  - name: queries that stop overlapping and run back to back
    interval: 30s
    input_series:
      - series: pgqueue_horizon_age_seconds{instance="a",datname="app"}
        values: 100x9 5 35 65 95 5 35 65 95 5 35 65 95 5 35 65 95
      - series: pgqueue_table_tuples_total{instance="a",datname="app",schemaname="public",relname="jobs",operation="delete"}
        values: 0+6000x26
      - series: pgqueue_table_dead_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 9000x26
    alert_rule_test:
      - eval_time: 4m
        alertname: PgQueueHorizonPinned
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app}
            exp_annotations:
              <<: *PgQueueHorizonPinned
              summary: Vacuum in app cannot remove the last 1m 40s of dead rows. The horizon is held by something unidentified.
      - {eval_time: 8m45s, alertname: PgQueueHorizonPinned, exp_alerts: []}
      - {eval_time: 12m45s, alertname: PgQueueHorizonPinned, exp_alerts: []}

  - name: a long dump beside a large table with old dead rows and no churn is only info
    interval: 1m
    input_series:
      - series: pgqueue_horizon_age_seconds{instance="a",datname="app"}
        values: 0+60x19 0x1
      - series: pgqueue_horizon_holder_info{instance="a",datname="app",holder_kind="session",holder="pg_dump",holder_datname="app",usename="ann"}
        values: _ 1x18 stale
      - series: pgqueue_longest_transaction_seconds{instance="a",datname="app"}
        values: 0+60x19 0x1
      - series: pgqueue_table_tuples_total{instance="a",datname="app",schemaname="public",relname="jobs",operation="delete"}
        values: 0+6x21
      - series: pgqueue_table_dead_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 150000+6x21
      - series: pgqueue_table_dead_tuples_after_vacuum{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 150000x21
      - series: pgqueue_table_live_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 5000000x21
    alert_rule_test:
      - {eval_time: 5m45s, alertname: PgQueueLongTransaction, exp_alerts: []}
      - eval_time: 19m
        alertname: PgQueueLongTransaction
        exp_alerts:
          - exp_labels: {severity: info, instance: a, datname: app}
            exp_annotations:
              <<: &PgQueueLongTransaction
                runbook_url: docs/runbooks.md#pgqueuelongtransaction
                description: Harmless unless a queue churns beside it, which PgQueueHorizonPinned reports.
              summary: A transaction in app has been open for 19m 0s. The horizon is held by session "pg_dump".
      - {eval_time: 19m, alertname: PgQueueHorizonPinned, exp_alerts: []}
      - {eval_time: 19m, alertname: PgQueueDeadTuplesHigh, exp_alerts: []}
      - {eval_time: 20m, alertname: PgQueueLongTransaction, exp_alerts: []}

  - name: a healthy queue is 99% dead between vacuums
    interval: 1m
    input_series:
      - series: pgqueue_table_dead_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 150000 200000 150000 200000 150000 200000 150000 200000 150000 200000 150000 200000
      - series: pgqueue_table_dead_tuples_after_vacuum{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 900x11
      - series: pgqueue_table_live_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 20x11
    alert_rule_test:
      - {eval_time: 11m, alertname: PgQueueDeadTuplesHigh, exp_alerts: []}

  - name: surviving dead rows warn, turn critical with the horizon, and outlast a restart
    interval: 1m
    input_series:
      - series: pgqueue_table_dead_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 20000+20000x2 stale 100000+20000x8 50x4
      - series: pgqueue_table_dead_tuples_after_vacuum{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 15000x2 stale _ _ 110000x6 stale
      - series: pgqueue_table_live_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 20x2 stale 20x13
      - series: pgqueue_horizon_age_seconds{instance="a",datname="app"}
        values: 60+60x12 0x4
      - series: pgqueue_horizon_holder_info{instance="a",datname="app",holder_kind="session",holder="etl",holder_datname="app",usename="ann"}
        values: 1x12 stale
    alert_rule_test:
      - {eval_time: 5m45s, alertname: PgQueueDeadTuplesHigh, exp_alerts: []}
      - eval_time: 6m
        alertname: PgQueueDeadTuplesHigh
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs}
            exp_annotations:
              <<: &PgQueueDeadTuplesHigh
                runbook_url: docs/runbooks.md#pgqueuedeadtupleshigh
                description: Find and end what holds the horizon, then vacuum the table.
              summary: 110000 dead rows in app.public.jobs survive vacuum.
      - eval_time: 10m45s
        alertname: PgQueueHorizonPinned
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app}
            exp_annotations:
              <<: *PgQueueHorizonPinned
              summary: Vacuum in app cannot remove the last 11m 0s of dead rows. The horizon is held by session "etl" (ann in app).
      - eval_time: 11m
        alertname: PgQueueDeadTuplesHigh
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs}
            exp_annotations:
              <<: *PgQueueDeadTuplesHigh
              summary: 110000 dead rows in app.public.jobs survive vacuum.
          - exp_labels: {severity: critical, instance: a, datname: app, schemaname: public, relname: jobs}
            exp_annotations:
              <<: *PgQueueDeadTuplesHigh
              summary: 110000 dead rows in app.public.jobs survive vacuum.
      - eval_time: 11m
        alertname: PgQueueHorizonPinned
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app}
            exp_annotations:
              <<: *PgQueueHorizonPinned
              summary: Vacuum in app cannot remove the last 12m 0s of dead rows. The horizon is held by session "etl" (ann in app).
          - exp_labels: {severity: critical, instance: a, datname: app}
            exp_annotations:
              <<: *PgQueueHorizonPinned
              summary: Vacuum in app cannot remove the last 12m 0s of dead rows. The horizon is held by session "etl" (ann in app).
      - {eval_time: 13m, alertname: PgQueueDeadTuplesHigh, exp_alerts: []}
      - {eval_time: 15m15s, alertname: PgQueueHorizonPinned, exp_alerts: []}

  - name: dead rows that do not grow
    interval: 1m
    input_series:
      - series: pgqueue_table_dead_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 50000x9
      - series: pgqueue_table_dead_tuples_after_vacuum{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 50000x9
      - series: pgqueue_table_live_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 20x9
    alert_rule_test:
      - {eval_time: 9m, alertname: PgQueueDeadTuplesHigh, exp_alerts: []}

  - name: a slow probe with one fast reading and a restart, which then times out
    interval: 30s
    input_series:
      - series: pgqueue_claim_probe_seconds{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 0.2x3 0.01 0.2x3 stale 0.2x3 5x15 0.001x5
    alert_rule_test:
      - {eval_time: 5m45s, alertname: PgQueueClaimSlow, exp_alerts: []}
      - eval_time: 7m15s
        alertname: PgQueueClaimSlow
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs}
            exp_annotations:
              <<: &PgQueueClaimSlow
                runbook_url: docs/runbooks.md#pgqueueclaimslow
                description: Read the claim's plan. It is walking over dead rows or lacks an index.
              summary: Claiming a job from app.public.jobs takes 200ms.
      - eval_time: 14m
        alertname: PgQueueClaimSlow
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs}
            exp_annotations:
              <<: *PgQueueClaimSlow
              summary: Claiming a job from app.public.jobs takes 5s.
          - exp_labels: {severity: critical, instance: a, datname: app, schemaname: public, relname: jobs}
            exp_annotations:
              <<: *PgQueueClaimSlow
              summary: Claiming a job from app.public.jobs takes 5s.
      - {eval_time: 17m, alertname: PgQueueClaimSlow, exp_alerts: []}

  - name: slow real claims beside a fast probe
    interval: 1m
    input_series:
      - series: pgqueue_claim_probe_seconds{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 0.001x9
      - series: pgqueue_claim_calls_total{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 0+100x9
      - series: pgqueue_claim_seconds_total{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 0+25x9
    alert_rule_test:
      - eval_time: 8m
        alertname: PgQueueClaimSlow
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs}
            exp_annotations:
              <<: *PgQueueClaimSlow
              summary: Claiming a job from app.public.jobs takes 250ms.

  - name: one slow reading that is repeated for five minutes, and workers that make no claims
    interval: 1m
    input_series:
      - series: pgqueue_claim_probe_seconds{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 0.001x2 5x4 0.001x4
      - series: pgqueue_claim_calls_total{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 7x12
      - series: pgqueue_claim_seconds_total{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 9x12
    alert_rule_test:
      - {eval_time: 9m, alertname: PgQueueClaimSlow, exp_alerts: []}
      - {eval_time: 9m45s, alertname: PgQueueClaimSlow, exp_alerts: []}

  - name: no vacuum for an hour, with every worker busy
    interval: 1m
    input_series:
      - series: pgqueue_table_dead_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 0+100x62 stale 6400+100x5 0x1
      - series: pgqueue_table_autovacuum_threshold_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 50x71
      - series: pgqueue_table_last_vacuum_timestamp_seconds{instance="a",datname="app",schemaname="public",relname="jobs",mode="auto"}
        values: 1x62 stale 1x7
      - series: pgqueue_table_last_vacuum_timestamp_seconds{instance="a",datname="app",schemaname="public",relname="jobs",mode="manual"}
        values: _x70 4200x1
      - series: pgqueue_autovacuum_workers{instance="a"}
        values: 3x71
      - series: pgqueue_autovacuum_workers_max{instance="a"}
        values: 3x71
    alert_rule_test:
      - {eval_time: 65m, alertname: PgQueueVacuumLagging, exp_alerts: []}
      - eval_time: 65m15s
        alertname: PgQueueVacuumLagging
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs}
            exp_annotations:
              <<: &PgQueueVacuumLagging
                runbook_url: docs/runbooks.md#pgqueuevacuumlagging
                description: Vacuum the table by hand, then see what keeps autovacuum from it.
              summary: app.public.jobs has not been vacuumed for over an hour and has 6500 dead rows. All 3 autovacuum workers are busy.
      - {eval_time: 70m, alertname: PgQueueVacuumLagging, exp_alerts: []}

  - name: never vacuumed, beside tables that are idle, under their threshold, or vacuumed by hand
    interval: 1m
    input_series:
      - series: pgqueue_table_dead_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 0+100x66
      - series: pgqueue_table_autovacuum_threshold_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 50x66
      - series: pgqueue_table_dead_tuples{instance="a",datname="app",schemaname="public",relname="idle"}
        values: 900x66
      - series: pgqueue_table_autovacuum_threshold_tuples{instance="a",datname="app",schemaname="public",relname="idle"}
        values: 50x66
      - series: pgqueue_table_dead_tuples{instance="a",datname="app",schemaname="public",relname="large"}
        values: 0+100x66
      - series: pgqueue_table_autovacuum_threshold_tuples{instance="a",datname="app",schemaname="public",relname="large"}
        values: 200000x66
      - series: pgqueue_table_dead_tuples{instance="a",datname="app",schemaname="public",relname="cron"}
        values: 0+100x66
      - series: pgqueue_table_autovacuum_threshold_tuples{instance="a",datname="app",schemaname="public",relname="cron"}
        values: 50x66
      - series: pgqueue_table_last_vacuum_timestamp_seconds{instance="a",datname="app",schemaname="public",relname="cron",mode="auto"}
        values: 1x66
      - series: pgqueue_table_last_vacuum_timestamp_seconds{instance="a",datname="app",schemaname="public",relname="cron",mode="manual"}
        values: 1x29 1800x36
    alert_rule_test:
      - {eval_time: 64m45s, alertname: PgQueueVacuumLagging, exp_alerts: []}
      - eval_time: 65m
        alertname: PgQueueVacuumLagging
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs}
            exp_annotations:
              <<: *PgQueueVacuumLagging
              summary: app.public.jobs has not been vacuumed for over an hour and has 6500 dead rows.

  - name: autovacuum off, beside a table that is vacuumed by hand instead
    interval: 1m
    input_series:
      - series: pgqueue_table_dead_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 20000 stale 20000x4
      - series: pgqueue_table_autovacuum_threshold_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 50 stale 50x4
      - series: pgqueue_table_autovacuum_enabled{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 0 stale 0x2 1x1
      - series: pgqueue_table_dead_tuples{instance="a",datname="app",schemaname="public",relname="cron"}
        values: 20000 100 20000 20000 100 20000
      - series: pgqueue_table_autovacuum_threshold_tuples{instance="a",datname="app",schemaname="public",relname="cron"}
        values: 50x6
      - series: pgqueue_table_autovacuum_enabled{instance="a",datname="app",schemaname="public",relname="cron"}
        values: 0x6
    alert_rule_test:
      - {eval_time: 2m45s, alertname: PgQueueAutovacuumDisabled, exp_alerts: []}
      - eval_time: 3m
        alertname: PgQueueAutovacuumDisabled
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs}
            exp_annotations:
              <<: &PgQueueAutovacuumDisabled
                runbook_url: docs/runbooks.md#pgqueueautovacuumdisabled
                description: Turn autovacuum back on, for the table or the server, and vacuum the table.
              summary: Autovacuum is off for app.public.jobs, which has 20000 dead rows.
      - {eval_time: 5m, alertname: PgQueueAutovacuumDisabled, exp_alerts: []}

  - name: dead rows that rise and fall with each vacuum, or gain a trickle, do not grow
    interval: 1m
    input_series:
      - series: pgqueue_table_dead_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 50000+3000x2 50000+3000x2 50000+3000x2 50000+3000x2 50000+3000x2 50000+3000x2 50000+3000x2 50000+3000x2
      - series: pgqueue_table_dead_tuples_after_vacuum{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 50000x23
      - series: pgqueue_table_live_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 20x23
      - series: pgqueue_table_dead_tuples{instance="a",datname="app",schemaname="public",relname="trickle"}
        values: 50000+1x23
      - series: pgqueue_table_dead_tuples_after_vacuum{instance="a",datname="app",schemaname="public",relname="trickle"}
        values: 50000x23
      - series: pgqueue_table_live_tuples{instance="a",datname="app",schemaname="public",relname="trickle"}
        values: 20x23
    alert_rule_test:
      - {eval_time: 16m, alertname: PgQueueDeadTuplesHigh, exp_alerts: []}
      - {eval_time: 20m, alertname: PgQueueDeadTuplesHigh, exp_alerts: []}
      - {eval_time: 23m, alertname: PgQueueDeadTuplesHigh, exp_alerts: []}
