from pathlib import Path

import pytest

from lab.stepping import SteppedExporter

TABLES = Path(__file__).parents[2] / "queues/libraries/tables"


class FlowExporter(SteppedExporter):
    """Calling it polls, and no reading may fail."""

    def load(self, dsn, **config):
        self.reload(dsn, {"poll_interval": "1s", "table_budget": "1m"} | config)
        return self()

    def __call__(self, times=1):
        for _ in range(times):
            metrics = self.poll()
        assert not self.snapshot.failures
        return metrics

    @property
    def omissions(self):
        readings = (reading for reading in self.snapshot.readings if reading.collector == "flow")
        return {omission.what: omission for reading in readings for omission in reading.omissions}


@pytest.fixture
def poll(database):
    with FlowExporter(database) as exporter:
        yield exporter


@pytest.fixture
def library(database):
    """Installs a library's minimal tables, with the jobs that they come with."""

    def install(name):
        ago = "CREATE FUNCTION ago(span interval) RETURNS timestamptz LANGUAGE sql AS 'SELECT now() - span';"
        database.execute(ago + (TABLES / f"{name}.sql").read_text())

    return install
