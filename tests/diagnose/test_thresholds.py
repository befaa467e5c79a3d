import re

import pytest
import yaml

from exporter.config.values import parse_duration
from exporter.diagnose import thresholds
from lab.tools import ROOT

FOR = "for"

# threshold: (rule, severity, where its figure stands in the rule)
IN_THE_RULES = {
    "PEAK_FLOOR": ("queue:pgqueue_jobs:expected_peak", None, r"\* 0 \+ #"),
    "DEPTH_WARNING_FACTOR": ("PgQueueDepthHigh", "warning", r">= # \*"),
    "DEPTH_CRITICAL_FACTOR": ("PgQueueDepthHigh", "critical", r">= # \*"),
    "DEPTH_CRITICAL_JOBS": ("PgQueueDepthHigh", "critical", r"> # unless"),
    "DEPTH_SUSTAINED": ("PgQueueDepthHigh", "warning", FOR),
    "MAX_WAIT": ("queue:pgqueue_max_wait_seconds:effective", None, r"\* 0 \+ #$"),
    "STAGING_MAX_WAIT": ("queue:pgqueue_max_wait_seconds:effective", None, r"\* 0 \+ # and"),
    "WAIT_CRITICAL_FACTOR": ("PgQueueOldestJobTooOld", "critical", r"> # \*"),
    "EXPIRING_SHARE": ("PgNotifyStagingExpiring", "warning", r"> # \*"),
    "DEAD_WARNING_TUPLES": ("PgQueueDeadTuplesHigh", "warning", "surviving > #"),
    "DEAD_WARNING_RATIO": ("PgQueueDeadTuplesHigh", "warning", "ratio > #"),
    "DEAD_CRITICAL_TUPLES": ("PgQueueDeadTuplesHigh", "critical", "surviving > #"),
    "DEAD_CRITICAL_RATIO": ("PgQueueDeadTuplesHigh", "critical", "ratio > #"),
    "DEAD_SUSTAINED": ("PgQueueDeadTuplesHigh", "warning", FOR),
    "CLAIM_WARNING": ("PgQueueClaimSlow", "warning", "> #"),
    "CLAIM_CRITICAL": ("PgQueueClaimSlow", "critical", "> #"),
    "HORIZON_OLD": ("PgQueueHorizonPinned", "warning", r"min_over_time\(\S+ > #"),
    "HORIZON_WINDOW": ("PgQueueHorizonPinned", "warning", r"min_over_time\(\S+\[#\]"),
    "HORIZON_SUSTAINED": ("PgQueueHorizonPinned", "warning", FOR),
    "HORIZON_CHURN_PER_SECOND": ("PgQueueHorizonPinned", "warning", r"tuples_total\S+ > #"),
    "HORIZON_DEAD_TUPLES": ("PgQueueHorizonPinned", "warning", r"pgqueue_table_dead_tuples\S+ > #"),
    "LONG_TRANSACTION": ("PgQueueLongTransaction", "info", "> #"),
    "AUTOVACUUM_OFF_TUPLES": ("PgQueueAutovacuumDisabled", "warning", "> #"),
    "VACUUM_LAG": ("PgQueueVacuumLagging", "warning", r"timestamp_seconds\S+ > #"),
    "VACUUM_LAG_SUSTAINED": ("PgQueueVacuumLagging", "warning", FOR),
    "BLOAT_BYTES": ("PgQueueBloated", "warning", r"size_bytes\S+ > #"),
    "BLOAT_RATIO": ("PgQueueBloated", "warning", r"bloat_ratio\S+ > #"),
    "INDEX_BYTES_PER_ROW": ("PgQueueBloated", "warning", r"\(\) # \*"),
    "LOCK_WAIT": ("PgQueueTableLocked", "critical", r"longest_seconds\S+ > #"),
    "NOTIFY_STALL": ("server:pgqueue_notify_lock_waiters:stalled", None, "longest_seconds > #"),
    "NOTIFY_CONTENDED_SHARE": ("PgNotifyLockSaturated", "warning", r"> 0\) > #"),
    "NOTIFY_SUSTAINED": ("PgNotifyLockSaturated", "warning", FOR),
    "NOTIFY_QUEUE_WARNING": ("PgNotifyQueueFilling", "warning", ">= #"),
    "NOTIFY_QUEUE_CRITICAL": ("PgNotifyQueueFilling", "critical", ">= #"),
    "NOTIFY_QUEUE_GROWING_BYTES": ("PgNotifyQueueFilling", "warning", r"queue_bytes\S+ > # and"),
}

RULES = {
    (rule.get("alert") or rule["record"], rule.get("labels", {}).get("severity")): rule
    for file in (ROOT / "alerts").glob("*.rules.yml")
    for group in yaml.safe_load(file.read_text())["groups"]
    for rule in group["rules"]
}


@pytest.mark.parametrize("name", [name for name in vars(thresholds) if name.isupper()])
def test_diagnose_uses_the_rule_s_figure(name):
    rule_name, severity, place = IN_THE_RULES[name]
    rule = RULES[rule_name, severity]
    if place == FOR:
        figures = [rule[FOR]]
    else:
        figures = re.findall(place.replace("#", "([0-9.]+m?)"), " ".join(rule["expr"].split()))
    assert {parse_duration(f) if f.endswith(("m", "s")) else float(f) for f in figures} == {
        getattr(thresholds, name)
    }
