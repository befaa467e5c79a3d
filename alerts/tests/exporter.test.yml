# One value a minute. `stale` is a missed poll or an exporter restart.
rule_files: [../exporter.rules.yml]
evaluation_interval: 15s
tests:
  - name: the exporter is down, while another only restarts
    interval: 1m
    input_series:
      - series: up{instance="a",job="pg-queue-exporter"}
        values: 1 0x2 1x1
      - series: up{instance="b",job="pg-queue-exporter"}
        values: 1 1 0 1x2
      - series: up{instance="c",job="node"}
        values: 0x5
    alert_rule_test:
      - {eval_time: 2m45s, alertname: PgQueueExporterDown, exp_alerts: []}
      - eval_time: 3m
        alertname: PgQueueExporterDown
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, job: pg-queue-exporter}
            exp_annotations:
              <<: &PgQueueExporterDown
                runbook_url: docs/runbooks.md#pgqueueexporterdown
                description: Start the exporter, or fix the scrape configuration.
              summary: Prometheus cannot scrape a, so no queue alert can fire.
      - {eval_time: 4m, alertname: PgQueueExporterDown, exp_alerts: []}

  - name: the job has no target
    interval: 1m
    input_series:
      - series: up{instance="c",job="node"}
        values: 1x5
    alert_rule_test:
      - eval_time: 2m
        alertname: PgQueueExporterDown
        exp_alerts:
          - exp_labels: {severity: critical, job: pg-queue-exporter}
            exp_annotations:
              <<: *PgQueueExporterDown
              summary: Prometheus has no target in job pg-queue-exporter, so no queue alert can fire.

  - name: a server that is down is one alert, and so is one database of another
    interval: 1m
    input_series:
      - series: pgqueue_up{instance="a"}
        values: 1 0 stale 0 1
      - series: pgqueue_database_up{instance="a",datname="app"}
        values: 1 0 stale 0 1
      - series: pgqueue_database_up{instance="a",datname="crm"}
        values: 1 0 stale 0 1
      - series: pgqueue_up{instance="b"}
        values: 1x4
      - series: pgqueue_database_up{instance="b",datname="app"}
        values: 1x4
      - series: pgqueue_database_up{instance="b",datname="crm"}
        values: 1 0x2 1
    alert_rule_test:
      - {eval_time: 1m45s, alertname: PgQueueDatabaseDown, exp_alerts: []}
      - eval_time: 2m45s
        alertname: PgQueueDatabaseDown
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              <<: &PgQueueDatabaseDown
                runbook_url: docs/runbooks.md#pgqueuedatabasedown
                description: Check that it is up and accepts the exporter's login. The exporter's log has the error.
              summary: The exporter cannot reach PostgreSQL on a.
          - exp_labels: {severity: critical, instance: b, datname: crm}
            exp_annotations:
              <<: *PgQueueDatabaseDown
              summary: The exporter cannot reach database crm on b.
      - {eval_time: 4m, alertname: PgQueueDatabaseDown, exp_alerts: []}

  - name: a quick restart of PostgreSQL
    interval: 15s
    input_series:
      - series: pgqueue_up{instance="a"}
        values: 1 0x2 1x3
    alert_rule_test:
      - {eval_time: 45s, alertname: PgQueueDatabaseDown, exp_alerts: []}
      - {eval_time: 1m15s, alertname: PgQueueDatabaseDown, exp_alerts: []}

  - name: one alert for a table, one for the server, and none for a passing failure
    interval: 1m
    input_series:
      - series: pgqueue_collector_success{instance="a",datname="app",schemaname="public",relname="jobs",collector="claim_probe"}
        values: 0x1 stale 0x3 1
      - series: pgqueue_collector_errors_total{instance="a",datname="app",schemaname="public",relname="jobs",collector="claim_probe",reason="permission"}
        values: 1+6x1 stale 1+6x4
      - series: pgqueue_collector_success{instance="a",datname="app",schemaname="public",relname="jobs",collector="depth"}
        values: 0x1 stale 0x3 1
      - series: pgqueue_collector_errors_total{instance="a",datname="app",schemaname="public",relname="jobs",collector="depth",reason="permission"}
        values: 1+6x1 stale 1+6x4
      - series: pgqueue_collector_success{instance="a",collector="activity"}
        values: 0x6 1
      - series: pgqueue_collector_errors_total{instance="a",collector="activity",reason="permission"}
        values: 1+6x7
      - series: pgqueue_collector_success{instance="a",datname="app",schemaname="public",relname="other",collector="depth"}
        values: 0x2 1 0x2 1
    alert_rule_test:
      - {eval_time: 4m45s, alertname: PgQueueCollectorFailing, exp_alerts: []}
      - eval_time: 5m
        alertname: PgQueueCollectorFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, datname: app, schemaname: public, relname: jobs}
            exp_annotations:
              <<: &PgQueueCollectorFailing
                runbook_url: docs/runbooks.md#pgqueuecollectorfailing
                description: Alerts that need this reading cannot fire. The exporter's log and status page give the fix.
              summary: 'The exporter cannot read app.public.jobs: claim_probe (permission), depth (permission).'
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              <<: *PgQueueCollectorFailing
              summary: 'The exporter cannot read a: activity (permission).'
      - {eval_time: 7m, alertname: PgQueueCollectorFailing, exp_alerts: []}

  - name: no queue yet, beside a standby that lists one and a server that is down
    interval: 1m
    input_series:
      - series: pgqueue_up{instance="a"}
        values: 1x7
      - series: pgqueue_table_info{instance="a",datname="app",schemaname="public",relname="jobs",kind="jobs",persistence="permanent"}
        values: _x6 1x1
      - series: pgqueue_up{instance="standby"}
        values: 1x7
      - series: pgqueue_in_recovery{instance="standby"}
        values: 1x7
      - series: pgqueue_table_info{instance="standby",datname="app",schemaname="public",relname="jobs",kind="jobs",persistence="permanent"}
        values: 1x7
      - series: pgqueue_up{instance="c"}
        values: 0x7
    alert_rule_test:
      - {eval_time: 4m45s, alertname: PgQueueNoQueuesFound, exp_alerts: []}
      - eval_time: 5m
        alertname: PgQueueNoQueuesFound
        exp_alerts:
          - exp_labels: {severity: info, instance: a}
            exp_annotations:
              <<: &PgQueueNoQueuesFound
                runbook_url: docs/runbooks.md#pgqueuenoqueuesfound
                description: Expected if you only watch NOTIFY. Otherwise run pg-queue-exporter discover.
              summary: The exporter finds no queue on a.
      - {eval_time: 6m, alertname: PgQueueNoQueuesFound, exp_alerts: []}

  - name: one server's pod goes for good, another's is replaced, and a shard that has no server of its own is renamed
    interval: 1m
    input_series:
      - series: up{instance="a",job="pg-queue-exporter"}
        values: 1x4 stale
      - series: pgqueue_up{instance="a",job="pg-queue-exporter"}
        values: 1x4 stale
      - series: up{instance="b",job="pg-queue-exporter",pod="old"}
        values: 1x4 stale
      - series: pgqueue_up{instance="b",job="pg-queue-exporter",pod="old"}
        values: 1x4 stale
      - series: up{instance="b",job="pg-queue-exporter",pod="new"}
        values: _x6 1x60
      - series: up{instance="shard-1",job="pg-queue-exporter"}
        values: 1x4 stale
      - series: up{instance="shard-2",job="pg-queue-exporter"}
        values: _x5 1x60
    alert_rule_test:
      - {eval_time: 6m45s, alertname: PgQueueExporterDown, exp_alerts: []}
      - eval_time: 7m
        alertname: PgQueueExporterDown
        exp_alerts: &gone
          - exp_labels: {severity: critical, instance: a, job: pg-queue-exporter}
            exp_annotations:
              <<: *PgQueueExporterDown
              summary: Prometheus cannot scrape a, so no queue alert can fire.
      - {eval_time: 60m, alertname: PgQueueExporterDown, exp_alerts: *gone}
      - {eval_time: 65m, alertname: PgQueueExporterDown, exp_alerts: []}
