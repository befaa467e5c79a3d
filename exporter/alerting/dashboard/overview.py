"""The first row: is it well, and if not, who is the cause?"""

from functools import partial

from exporter.alerting.dashboard.panels import Json, graph, lines, table, tile
from exporter.alerting.dashboard.selection import (
    ANY_SCOPE,
    DATABASE,
    QUEUE,
    QUEUE_LABELS,
    QUEUE_NAME,
    SERVER,
    TABLE,
    TABLE_LABELS,
    TABLE_NAME,
)
from exporter.alerting.thresholds import Limits

WAITING = f'sum without (state) (pgqueue_jobs{{state=~"ready|overdue", {QUEUE}}})'
OLDEST_AGE = f"pgqueue_oldest_ready_age_seconds{{{QUEUE}}}"
DEAD_TUPLES = f"pgqueue_table_dead_tuples{{{TABLE}}}"
SINCE_VACUUM = f"time() - max without (mode) (pgqueue_table_last_vacuum_timestamp_seconds{{{TABLE}}})"
HORIZON_AGE = f"pgqueue_horizon_age_seconds{{{DATABASE}}}"
HORIZON_AGE_BY_HOLDER = (
    f"pgqueue_horizon_holder_info{{{DATABASE}}} * ignoring (holder_kind, holder, holder_datname, usename)"
    " group_left () pgqueue_horizon_age_seconds"
)
NOTIFY_WAIT_BY_HOLDER = (
    f"pgqueue_notify_lock_holder_info{{{SERVER}}} * ignoring (holder, holder_datname, usename, wait_event)"
    " group_left () pgqueue_notify_lock_wait_longest_seconds"
)


def _rules_run(targets: str) -> str:
    """No alert is good news only where the rules are loaded and have readings to judge."""
    return f'{{__name__=~".+:pgqueue_.+", __name__!~".+:(daily|learned)_peak", {targets}, {SERVER}}}'


def firing(severities: str) -> str:
    matchers = f'alertname=~"Pg(Queue|Notify).+", alertstate="firing", severity=~"{severities}"'
    return f"ALERTS{{{matchers}, {ANY_SCOPE}}}"


def while_read(recorded: str, reading: str) -> str:
    """The rules carry a reading over short gaps, which a panel should show."""
    return f"{recorded}{{{TABLE}}} and on ({TABLE_LABELS}) {reading}"


def _judged_tile(
    targets: str, title: str, about: str, unit: str, value: str, labels: str, *alerts: str, width: int = 3
) -> Json:
    """The worst `value`, coloured by the rules' own verdict, which honours each queue's limits."""
    scope = f'alertname=~"{"|".join(alerts)}", {ANY_SCOPE}'
    levels = {
        severity: f'topk(1, ({value}) and on ({labels}) ALERTS{{severity="{severity}", {scope}}})'
        for severity in ("critical", "warning")
    }
    levels["ok"] = (
        f"topk(1, ({value}) and on (instance) {_rules_run(targets)}) unless on () ALERTS{{{scope}}}"
    )
    description = f"{about} Coloured while any of these is pending or firing: {', '.join(alerts)}."
    return tile(title, description, unit, levels, name="{{" + labels.split()[-1] + "}}", width=width)


def _tiles(targets: str) -> list[Json]:
    judged_tile = partial(_judged_tile, targets)
    reachable = f"pgqueue_up{{{SERVER}}} == 1"
    unreachable = (
        f"up{{{targets}, {SERVER}}} == 0 or pgqueue_up{{{SERVER}}} == 0"
        f" or (pgqueue_database_up{{{DATABASE}}} == 0 and on (instance) {reachable})"
    )
    claim_readings = f"(pgqueue_claim_probe_seconds{{{TABLE}}} or pgqueue_claim_calls_total{{{TABLE}}})"
    never_vacuumed = f"({DEAD_TUPLES} > pgqueue_table_autovacuum_threshold_tuples) * Inf"
    return [
        tile(
            "Alerts",
            "How many alerts of the worst severity are firing. No data: the rules are not loaded,"
            " or nothing is being read.",
            "short",
            {
                "critical": f"count({firing('critical')})",
                "warning": f"count({firing('warning')})",
                "ok": f"0 * count({reachable} and on (instance) {_rules_run(targets)})",
            },
            width=2,
        ),
        tile(
            "Blind spots",
            "Red: exporters, servers or databases that do not answer. Orange: readings that fail."
            " The other tiles cannot speak for these. The Exporter row says which and why.",
            "short",
            {
                "critical": f"count({unreachable})",
                "warning": f"count(pgqueue_collector_success{{{ANY_SCOPE}}} == 0)",
                "ok": f"0 * count({reachable})",
            },
            width=2,
        ),
        judged_tile(
            "Depth",
            "Jobs that are due, in the worst queue.",
            "short",
            WAITING,
            QUEUE_LABELS,
            "PgQueueDepthHigh",
        ),
        judged_tile(
            "Oldest age",
            "How long the oldest due job, outbox event or staged notification has waited.",
            "s",
            OLDEST_AGE,
            QUEUE_LABELS,
            "PgQueueOldestJobTooOld",
            "PgQueueOutboxStalled",
            "PgNotifyStagingStranded",
            "PgNotifyStagingExpiring",
        ),
        judged_tile(
            "Dead tuples",
            "Dead rows in the worst table. Thousands are normal between vacuums.",
            "short",
            DEAD_TUPLES,
            TABLE_LABELS,
            "PgQueueDeadTuplesHigh",
            "PgQueueAutovacuumDisabled",
        ),
        judged_tile(
            "Claim latency",
            "The worse of the exporter's read-only probe and the workers' real claims.",
            "s",
            while_read("table:pgqueue_claim_seconds:worst", claim_readings),
            TABLE_LABELS,
            "PgQueueClaimSlow",
        ),
        judged_tile(
            "Vacuum lag",
            "Time since the last vacuum. An idle table needs none, so a long time can be fine.",
            "s",
            f"{SINCE_VACUUM} or {never_vacuumed}",
            TABLE_LABELS,
            "PgQueueVacuumLagging",
        ),
        judged_tile(
            "Horizon",
            "Vacuum cannot remove rows that died within this time. Culprits says who holds it.",
            "s",
            HORIZON_AGE,
            "instance, datname",
            "PgQueueHorizonPinned",
        ),
        judged_tile(
            "NOTIFY lock",
            "Commits waiting for the server-wide NOTIFY lock.",
            "short",
            f"pgqueue_notify_lock_waiters{{{SERVER}}}",
            "instance",
            "PgNotifyCommitStalled",
            "PgNotifyLockSaturated",
            width=2,
        ),
    ]


def _tables() -> list[Json]:
    culprits = {
        "holds back vacuum": HORIZON_AGE_BY_HOLDER,
        "holds the NOTIFY lock": NOTIFY_WAIT_BY_HOLDER,
        "locks a table": f"pgqueue_table_lock_holder_info{{{TABLE}}} * ignoring (holder, usename)"
        " group_left () pgqueue_table_lock_wait_longest_seconds",
        "may be a stuck listener": f"pgqueue_notify_queue_suspect_info{{{SERVER}}} * NaN",
    }
    expr = "\nor ".join(
        f'label_replace({query}, "fault", "{fault}", "", "")' for fault, query in culprits.items()
    )
    # Each kind of culprit has just one of these labels.
    expr = f'label_join({expr}, "detail", "", "holder_kind", "wait_event", "relname", "state")'
    return [
        table(
            "Culprits",
            "Who is in the way now: an application name, a prepared transaction or a replication slot."
            " Detail is its kind, wait event, table or state. Holding back vacuum for a short time is harmless."
            " Empty means nobody only while Blind spots is green.",
            expr,
            {
                "holder": "Who",
                "fault": "What",
                "Value": "For",
                "detail": "Detail",
                "usename": "Role",
                "holder_datname": "Connected to",
                "datname": "Affects",
                "instance": "Server",
            },
            width=13,
        ),
        table(
            "Firing alerts",
            "Includes those that Alertmanager inhibits or silences. docs/runbooks.md has a section for each.",
            firing(".+"),
            {
                "severity": "Severity",
                "alertname": "Alert",
                "queue": "Queue",
                "relname": "Table",
                "datname": "Database",
                "instance": "Server",
            },
            width=11,
        ),
    ]


def panels(limits: Limits, targets: str) -> list[Json]:
    return [
        *_tiles(targets),
        *_tables(),
        graph(
            "Jobs waiting",
            "Jobs that are due. Those scheduled for later are not counted.",
            "short",
            {QUEUE_NAME: WAITING},
            width=6,
        ),
        graph(
            "Age of the oldest job",
            "Since it became due. A straight climb means that nothing takes the head of the queue.",
            "s",
            {QUEUE_NAME: OLDEST_AGE},
            width=6,
        ),
        graph(
            "Dead rows",
            "A sawtooth that returns to near zero is healthy. A floor that rises is not.",
            "short",
            {TABLE_NAME: DEAD_TUPLES},
            width=6,
        ),
        graph(
            "Time to claim a job",
            "The probe is a read-only twin of the claim. The workers' mean needs pg_stat_statements."
            " Lines: PgQueueClaimSlow.",
            "s",
            {
                f"probe · {TABLE_NAME}": f"pgqueue_claim_probe_seconds{{{TABLE}}}",
                f"workers · {TABLE_NAME}": f"rate(pgqueue_claim_seconds_total{{{TABLE}}}[$__rate_interval])"
                f" / (rate(pgqueue_claim_calls_total{{{TABLE}}}[$__rate_interval]) > 0)",
            },
            lines(limits["PgQueueClaimSlow"], warning="warning", critical="critical"),
            width=6,
        ),
    ]
