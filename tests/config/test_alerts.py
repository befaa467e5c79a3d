import pytest

from exporter.alerting.thresholds import THRESHOLDS, limits_of
from exporter.config.errors import ConfigError
from exporter.config.load import load_alerts
from lab.exporter import run


def read(folder, block):
    (folder / "config.yml").write_text(f"alerts:\n  {block}\n")
    return load_alerts(folder / "config.yml", THRESHOLDS)


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("disabled: [PgQueueBloated]", "alerts.disabled: unknown key; did you mean disable?"),
        ("disable: [pgqueuebloat]", "alerts.disable[0]: unknown alert; did you mean PgQueueBloated?"),
        ("disable: PgQueueBloated", "expected a list"),
        ("thresholds: {Slow: {for: 1m}}", "unknown alert; the alerts are PgQueueDepthHigh, "),
        ("thresholds: {PgQueueClaimSlow: {warn: 1s}}", "the keys here are warning, critical, for"),
        ("thresholds: {PgQueueClaimSlow: {warning: fast}}", "PgQueueClaimSlow.warning: not a duration"),
        ("thresholds: {PgQueueClaimSlow: {warning: 1s}}", "warning (1s) is above critical (500ms); lower"),
        ("thresholds: {PgQueueDeadTuplesHigh: {critical_ratio: 10%}}", "warning_ratio (0.2) is above"),
        ("thresholds: {PgQueueBloated: {wasted: 80}}", "such as 0.2 or 20%"),
        ("thresholds: {PgQueueDepthHigh: {warning_factor: .nan}}", "write a number of at least 1"),
        ("labels: {severity: page}", "alerts.labels.severity: this label name is reserved"),
        ("labels: {instance: a}", "reserved"),
        ("labels: {__name__: a}", "reserved"),
        ("labels: {my-team: a}", "not a label name"),
        ("labels: {team: }", "has no value"),
        ("server_labels: [queue]", "reserved"),
        ("server_labels: ['a) or (b']", "not a label name"),
        ("selector: job=queues", "not label matchers"),
        ('selector: job="a"} or vector(1) or up{job="b"', "not label matchers"),
        ('selector: job=~"("', "not a regular expression"),
        ('selector: job=~"(?!test).*"', "not a regular expression"),
        ('selector: datname="app"', "only labels of the scrape target"),
        ('selector: __name__="up"', "reserved"),
        ("runbook_url: https://wiki/page#top", "each alert adds its own anchor"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_fix(tmp_path, block, message):
    with pytest.raises(ConfigError, match=r"config\.yml:2: alerts") as refused:
        read(tmp_path, block)
    assert message in str(refused.value)


def test_a_threshold_replaces_only_its_own_default(tmp_path):
    limits = limits_of(read(tmp_path, "thresholds: {PgQueueOutboxStalled: {max_wait: 1h30m, For: 0}}"))
    assert limits["PgQueueOutboxStalled"] == {"max_wait": 5400, "critical_factor": 5, "for": 0}
    assert limits["PgQueueOldestJobTooOld"]["max_wait"] == 300


def test_a_selector_may_have_braces_and_any_of_the_quotes(tmp_path):
    alerts = read(tmp_path, "selector: |\n    {job = 'it\\'s', env!~`a\\.b`, x!=\"y,z=\\\"\",}")
    assert alerts.selector == (("job", "=", "it's"), ("env", "!~", "a\\.b"), ("x", "!=", 'y,z="'))


@pytest.mark.parametrize("command", ["rules", "dashboard", "check-config"])
def test_the_commands_refuse_it_and_print_nothing(command):
    done = run(command, config={"alerts": {"disable": ["PgQueueBloat"]}})
    assert (done.returncode, done.stdout) == (2, "")
    assert "did you mean PgQueueBloated?" in done.stderr
