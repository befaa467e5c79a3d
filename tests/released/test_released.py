"""What the release at c289dfa printed, in printed/, still holds. Additions are allowed."""

import json
from contextlib import suppress

import pytest

from lab.exporter import run
from lab.library_checks import printed_sql, run_in_psql
from lab.process import wait_until
from tests.released import scene

DISCOVERED = scene.PRINTED / "discovered.yml"


def stored(name):
    return json.loads((scene.PRINTED / name).read_text())


def differences(released, now):
    """Each as (released, now). A released value of None only has to be there."""
    return {
        key: (value, now.get(key, "absent"))
        for key, value in released.items()
        if key not in now or value not in (None, now[key])
    }


@pytest.fixture(scope="module")
def database():
    with scene.released_database() as database:
        yield database


def test_every_series_keeps_its_name_type_labels_and_value(database):
    now = scene.series(scene.scrape(database.dsn(), config=scene.CONFIG))
    assert differences(stored("scrape.json"), now) == {}


def test_metrics_that_appear_only_in_an_incident_keep_their_type_and_labels():
    assert differences(stored("metrics.json"), scene.declared_metrics()) == {}


def test_the_printed_config_and_grants_still_give_every_series(database):
    assert run("check-config", "--config.file", DISCOVERED).returncode == 0
    run_in_psql(database, printed_sql(DISCOVERED.read_text()))
    metrics = scene.scrape(database.dsn("pgqueue_monitor"), "--config.file", DISCOVERED)
    failing = [sample.labels for sample in metrics.series("collector_success") if not sample.value]
    assert [labels.get("relname") for labels in failing] == [scene.MISSING_TABLE]
    assert differences(stored("scrape.json"), scene.series(metrics)) == {}


@pytest.mark.parametrize(("command", "flags"), stored("flags.json").items())
def test_every_command_keeps_its_flags(command, flags):
    assert set(flags) - set(scene.flags(command)) == set()


def test_diagnose_keeps_its_json_keys():
    missing = set(stored("diagnosis_keys.json"))

    def has_shown_all():
        # The churn may take more than one look to show in the statistics.
        missing.difference_update(scene.diagnosis_keys(database))
        return not missing

    with scene.released_database() as database, scene.incident(database), suppress(TimeoutError):
        wait_until(has_shown_all, "every key", timeout=30)
    assert missing == set()
