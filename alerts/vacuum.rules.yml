# Rendered defaults. For your own, run `pg-queue-exporter rules`: see docs/alerts.md.
# Dead rows, slow claims and their causes. See docs/alerts.md.
# Readings pass through a window of 2m or more, so a missed poll or an exporter restart resets no clock.
# Culprits are looked up in annotations: as labels they would start a new alert each time they change.
groups:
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
          table:pgqueue_dead_tuples:surviving > 10000
          and table:pgqueue_dead_tuples:surviving_ratio > 0.2
          and table:pgqueue_dead_tuples:growth > 1000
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
          table:pgqueue_dead_tuples:surviving > 100000
          and table:pgqueue_dead_tuples:surviving_ratio > 0.5
        for: 5m
        labels:
          severity: critical
        annotations: *dead

      # The exporter may repeat one expensive reading for five minutes, which `for` should outlast.
      - alert: PgQueueClaimSlow
        expr: |
          table:pgqueue_claim_seconds:worst > 0.1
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
          table:pgqueue_claim_seconds:worst > 0.5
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
          last_over_time(pgqueue_table_dead_tuples[2m]) > 10000
          and last_over_time(pgqueue_table_dead_tuples[2m]) > last_over_time(pgqueue_table_autovacuum_threshold_tuples[2m])
          and last_over_time(pgqueue_table_autovacuum_enabled[2m]) == 0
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
          last_over_time(pgqueue_table_dead_tuples[2m]) > last_over_time(pgqueue_table_autovacuum_threshold_tuples[2m])
          and deriv(pgqueue_table_dead_tuples[15m]) > 0
          and (
            time() - max without (mode) (max_over_time(pgqueue_table_last_vacuum_timestamp_seconds[1h])) > 3600
            or (
              last_over_time(pgqueue_table_dead_tuples[15m] offset 1h)
              unless ignoring (mode) max_over_time(pgqueue_table_last_vacuum_timestamp_seconds[1h])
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
