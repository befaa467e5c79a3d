# One value a minute. `stale` is a missed poll or an exporter restart.
rule_files: [../tables.rules.yml]
evaluation_interval: 15s
tests:
  - name: workers wait behind a lock
    interval: 1m
    input_series:
      - series: pgqueue_table_lock_waiters{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 0 8 stale 8 0x1
      - series: pgqueue_table_lock_wait_longest_seconds{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 0 50 stale 170 0x1
      - series: pgqueue_table_lock_holder_info{instance="a",datname="app",schemaname="public",relname="jobs",holder="migrate",usename="ann"}
        values: _ 1 stale 1 stale
      - series: pgqueue_table_lock_holder_info{instance="a",datname="app",schemaname="public",relname="other",holder="innocent",usename="ann"}
        values: 1x5
    alert_rule_test:
      - {eval_time: 1m45s, alertname: PgQueueTableLocked, exp_alerts: []}
      - eval_time: 2m45s
        alertname: PgQueueTableLocked
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, datname: app, schemaname: public, relname: jobs}
            exp_annotations:
              <<: &PgQueueTableLocked
                runbook_url: docs/runbooks.md#pgqueuetablelocked
                description: End the session at the head of the lock queue, usually a migration or what it waits for.
              summary: app.public.jobs is locked by "migrate" (ann), with 8 sessions waiting.
      - {eval_time: 4m, alertname: PgQueueTableLocked, exp_alerts: []}

  - name: workers give up on the lock, and so does the exporter
    interval: 1m
    input_series:
      - series: pgqueue_table_lock_waiters{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 0x6
      - series: pgqueue_collector_errors_total{instance="a",datname="app",schemaname="public",relname="jobs",collector="depth",reason="lock_timeout"}
        values: 1+6x3 19x2
      - series: pgqueue_collector_success{instance="a",datname="app",schemaname="public",relname="jobs",collector="depth"}
        values: 0x3 1x2
    alert_rule_test:
      - eval_time: 2m
        alertname: PgQueueTableLocked
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, datname: app, schemaname: public, relname: jobs}
            exp_annotations:
              <<: *PgQueueTableLocked
              summary: app.public.jobs is locked, with 0 sessions waiting.
      - {eval_time: 4m, alertname: PgQueueTableLocked, exp_alerts: []}

  - name: short waits, and a read that fails for another reason
    interval: 1m
    input_series:
      - series: pgqueue_table_lock_waiters{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 3x6
      - series: pgqueue_table_lock_wait_longest_seconds{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 2x6
      - series: pgqueue_collector_errors_total{instance="a",datname="app",schemaname="public",relname="jobs",collector="depth",reason="lock_timeout"}
        values: 4x6
      - series: pgqueue_collector_errors_total{instance="a",datname="app",schemaname="public",relname="jobs",collector="depth",reason="permission"}
        values: 1+6x6
      - series: pgqueue_collector_success{instance="a",datname="app",schemaname="public",relname="jobs",collector="depth"}
        values: 0x6
    alert_rule_test:
      - {eval_time: 6m, alertname: PgQueueTableLocked, exp_alerts: []}

  - name: an empty heap and indexes that dwarf their rows
    interval: 1m
    input_series:
      - series: pgqueue_table_size_bytes{instance="a",datname="app",schemaname="public",relname="jobs",part="heap"}
        values: 400000000x9 stale 400000000x20 8192x1
      - series: pgqueue_table_size_bytes{instance="a",datname="app",schemaname="public",relname="jobs",part="indexes"}
        values: 2000000000x9 stale 2000000000x20 8192x1
      - series: pgqueue_table_bloat_ratio{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 0.99x9 stale 0.99x22
      - series: pgqueue_table_live_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 200x33
    alert_rule_test:
      - {eval_time: 29m, alertname: PgQueueBloated, exp_alerts: []}
      - eval_time: 30m
        alertname: PgQueueBloated
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, part: heap}
            exp_annotations:
              <<: &PgQueueBloated
                runbook_url: docs/runbooks.md#pgqueuebloated
                description: Rebuild indexes with REINDEX CONCURRENTLY. Only a rewrite shrinks the heap.
              summary: app.public.jobs has 400MB of heap, mostly empty.
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs, part: indexes}
            exp_annotations:
              <<: *PgQueueBloated
              summary: app.public.jobs has 2GB of indexes, mostly empty.
      - {eval_time: 32m, alertname: PgQueueBloated, exp_alerts: []}

  - name: a small empty queue, a large full one, and indexes that a batch filled today
    interval: 1m
    input_series:
      - series: pgqueue_table_size_bytes{instance="a",datname="app",schemaname="public",relname="jobs",part="heap"}
        values: 8000000x35
      - series: pgqueue_table_size_bytes{instance="a",datname="app",schemaname="public",relname="jobs",part="indexes"}
        values: 9000000x35
      - series: pgqueue_table_bloat_ratio{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 0.99x35
      - series: pgqueue_table_live_tuples{instance="a",datname="app",schemaname="public",relname="jobs"}
        values: 0x35
      - series: pgqueue_table_size_bytes{instance="a",datname="app",schemaname="public",relname="full",part="heap"}
        values: 9000000000x35
      - series: pgqueue_table_bloat_ratio{instance="a",datname="app",schemaname="public",relname="full"}
        values: 0.2x35
      - series: pgqueue_table_size_bytes{instance="a",datname="app",schemaname="public",relname="batch",part="indexes"}
        values: 400000000x35
      - series: pgqueue_table_live_tuples{instance="a",datname="app",schemaname="public",relname="batch"}
        values: 5000000 0x34
    alert_rule_test:
      - {eval_time: 35m, alertname: PgQueueBloated, exp_alerts: []}
