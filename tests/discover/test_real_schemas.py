"""Among the tables of real applications, none is watched, and only their queues are offered."""

import pytest

from exporter.collectors.watched_tables import WatchedTables
from lab import applications
from tests.discover import trial

pytestmark = pytest.mark.libraries

CANDIDATES = {
    "django": set(),
    "mediawiki": {"job"},
    "request-tracker5": set(),
    "roundcube-core": set(),
    "zabbix-server-pgsql": {"trigger_queue"},
}


@pytest.mark.parametrize("application", CANDIDATES)
def test_ordinary_tables_stay_out(database, application):
    applications.install(application, database)
    assert database.value("SELECT count(*) FROM pg_stat_user_tables") > 15
    found = trial.snapshot(database.dsn()).report(WatchedTables).found
    assert (found.queues, found.unreadable) == ((), ())
    assert {likely.name for likely in found.candidates} == CANDIDATES[application], trial.report(
        database.dsn()
    )
