# One value a minute. `stale` is a missed poll or an exporter restart.
rule_files: [../notify.rules.yml]
evaluation_interval: 15s
tests:
  - name: a stall whose holder changes, and which never counts as saturation
    interval: 1m
    input_series:
      - series: pgqueue_notify_lock_waiters{instance="a"}
        values: 0 12 stale 12x4 0x3
      - series: pgqueue_notify_lock_wait_longest_seconds{instance="a"}
        values: 0 40 stale 160+60x4 0x3
      - series: pgqueue_notify_lock_holder_info{instance="a",holder="api",holder_datname="billing",usename="ann",wait_event="SyncRep"}
        values: _ 1 stale 1 stale
      - series: pgqueue_notify_lock_holder_info{instance="a",holder="cron",holder_datname="billing",usename="ann",wait_event="SyncRep"}
        values: _x4 1x3 stale
      - series: pgqueue_notify_lock_holder_info{instance="b",holder="elsewhere",holder_datname="billing",usename="ann",wait_event="SyncRep"}
        values: 1x9
      - series: pgqueue_notify_lock_samples_total{instance="a"}
        values: 0+60x11
      - series: pgqueue_notify_lock_contended_samples_total{instance="a"}
        values: 0+60x7 420x3
    alert_rule_test:
      - {eval_time: 1m15s, alertname: PgNotifyCommitStalled, exp_alerts: []}
      - eval_time: 1m30s
        alertname: PgNotifyCommitStalled
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              <<: &PgNotifyCommitStalled
                runbook_url: docs/runbooks.md#pgnotifycommitstalled
                description: Fix what the holder waits on; for SyncRep, the synchronous standby. The holder may have committed already, so cancelling it is no rollback.
              summary: 12 commits are stuck on the NOTIFY lock behind "api" (ann in billing), which waits on SyncRep.
      - eval_time: 2m45s
        alertname: PgNotifyCommitStalled
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              <<: *PgNotifyCommitStalled
              summary: 12 commits are stuck on the NOTIFY lock behind "api" (ann in billing), which waits on SyncRep.
      - eval_time: 5m30s
        alertname: PgNotifyCommitStalled
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              <<: *PgNotifyCommitStalled
              summary: 12 commits are stuck on the NOTIFY lock behind "cron" (ann in billing), which waits on SyncRep.
      - {eval_time: 8m, alertname: PgNotifyCommitStalled, exp_alerts: []}
      - {eval_time: 7m, alertname: PgNotifyLockSaturated, exp_alerts: []}
      - {eval_time: 8m, alertname: PgNotifyLockSaturated, exp_alerts: []}

  - name: senders time out behind a holder that stays
    interval: 1m
    input_series:
      - series: pgqueue_notify_lock_waiters{instance="a"}
        values: 3x2
      - series: pgqueue_notify_lock_wait_longest_seconds{instance="a"}
        values: 0.8x2
      - series: pgqueue_notify_lock_holder_info{instance="a",holder="api",holder_datname="billing",usename="ann",wait_event="SyncRep"}
        values: 1x2
    alert_rule_test:
      - eval_time: 30s
        alertname: PgNotifyCommitStalled
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              <<: *PgNotifyCommitStalled
              summary: 3 commits are stuck on the NOTIFY lock behind "api" (ann in billing), which waits on SyncRep.

  - name: one slow commit
    interval: 15s
    input_series:
      - series: pgqueue_notify_lock_waiters{instance="a"}
        values: 0 9 0x5
      - series: pgqueue_notify_lock_wait_longest_seconds{instance="a"}
        values: 0 6 0x5
      - series: pgqueue_notify_lock_holder_info{instance="a",holder="api",holder_datname="billing",usename="ann",wait_event="SyncRep"}
        values: _ 1 stale
    alert_rule_test:
      - {eval_time: 45s, alertname: PgNotifyCommitStalled, exp_alerts: []}
      - {eval_time: 1m, alertname: PgNotifyCommitStalled, exp_alerts: []}

  - name: saturation has waiters but no long wait, and its counters reset at a restart
    interval: 1m
    input_series:
      - series: pgqueue_notify_lock_waiters{instance="a"}
        values: 14x12
      - series: pgqueue_notify_lock_wait_longest_seconds{instance="a"}
        values: 0.03x12
      - series: pgqueue_notify_lock_samples_total{instance="a"}
        values: 0+60x1 stale 30+60x9
      - series: pgqueue_notify_lock_contended_samples_total{instance="a"}
        values: 0+60x1 stale 30+60x3 210x5
      - series: pgqueue_notify_triggers{instance="a",datname="app",schemaname="public",relname="orders"}
        values: 1x12
      - series: pgqueue_notify_triggers{instance="a",datname="app",schemaname="public",relname="users"}
        values: 2x12
      - series: pgqueue_notify_triggers{instance="b",datname="app",schemaname="public",relname="other"}
        values: 1x12
    alert_rule_test:
      - {eval_time: 3m45s, alertname: PgNotifyLockSaturated, exp_alerts: []}
      - eval_time: 5m15s
        alertname: PgNotifyLockSaturated
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              <<: &PgNotifyLockSaturated
                runbook_url: docs/runbooks.md#pgnotifylocksaturated
                description: Notify in fewer transactions, by batching or with an outbox. More connections do not help.
              summary: Commits queue for the NOTIFY lock 100% of the time. Triggers notify on app.public.orders, app.public.users
      - {eval_time: 5m, alertname: PgNotifyCommitStalled, exp_alerts: []}
      - {eval_time: 9m, alertname: PgNotifyLockSaturated, exp_alerts: []}

  - name: waiters in a fifth of the samples
    interval: 1m
    input_series:
      - series: pgqueue_notify_lock_samples_total{instance="a"}
        values: 0+60x9
      - series: pgqueue_notify_lock_contended_samples_total{instance="a"}
        values: 0+13x9
    alert_rule_test:
      - {eval_time: 9m, alertname: PgNotifyLockSaturated, exp_alerts: []}

  - name: steady growth, far below 10%
    interval: 1m
    input_series:
      - series: pgqueue_notify_queue_bytes{instance="a"}
        values: 0 12000000 stale 36000000+12000000x2 0x1
      - series: pgqueue_notify_queue_usage_ratio{instance="a"}
        values: 0 0.0014 stale 0.0042+0.0014x2 0x1
      - series: pgqueue_notify_queue_suspect_info{instance="a",holder="cache",holder_datname="app",usename="ann",state="idle in transaction"}
        values: _ 1 stale 1x2 stale
    alert_rule_test:
      - {eval_time: 3m45s, alertname: PgNotifyQueueFilling, exp_alerts: []}
      - eval_time: 4m
        alertname: PgNotifyQueueFilling
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              <<: &PgNotifyQueueFilling
                runbook_url: docs/runbooks.md#pgnotifyqueuefilling
                description: End the stuck listener. Once the queue is full, every commit that notifies fails.
              summary: 'The notification queue is 0.56% full and a listener is not reading it. Suspects: "cache" (ann in app, idle in transaction)'
      - {eval_time: 6m, alertname: PgNotifyQueueFilling, exp_alerts: []}

  - name: 10% warns without growth, and 50% is critical
    interval: 1m
    input_series:
      - series: pgqueue_notify_queue_usage_ratio{instance="a"}
        values: 0.1x3 0.5x1 0x1
    alert_rule_test:
      - eval_time: 3m
        alertname: PgNotifyQueueFilling
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              <<: *PgNotifyQueueFilling
              summary: The notification queue is 10% full and a listener is not reading it.
      - eval_time: 4m30s
        alertname: PgNotifyQueueFilling
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              <<: *PgNotifyQueueFilling
              summary: The notification queue is 50% full and a listener is not reading it.
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              <<: *PgNotifyQueueFilling
              summary: The notification queue is 50% full and a listener is not reading it.
      - {eval_time: 6m, alertname: PgNotifyQueueFilling, exp_alerts: []}

  - name: a listener that catches up every few minutes
    interval: 1m
    input_series:
      - series: pgqueue_notify_queue_bytes{instance="a"}
        values: 0 12000000 24000000 0 12000000 24000000 0 12000000 24000000
      - series: pgqueue_notify_queue_usage_ratio{instance="a"}
        values: 0 0.0014 0.0028 0 0.0014 0.0028 0 0.0014 0.0028
    alert_rule_test:
      - {eval_time: 5m45s, alertname: PgNotifyQueueFilling, exp_alerts: []}
      - {eval_time: 8m45s, alertname: PgNotifyQueueFilling, exp_alerts: []}
