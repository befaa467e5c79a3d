"""Faults that blind the exporter."""

from lab.drills.drill import Drill, Page, expect


class DatabaseDown(Drill):
    """PostgreSQL stops"""

    pages = (Page("PgQueueDatabaseDown", "critical", ("database-down",)),)
    blind_because = "connection"

    def begin(self) -> None:
        self.scene.server.stop()

    def remedy(self) -> None:
        self.scene.server.start()


class ExporterDown(Drill):
    """The exporter stops"""

    pages = (Page("PgQueueExporterDown", "critical", ("exporter-down",)),)
    in_database = False

    def begin(self) -> None:
        self.scene.exporters[self.name()].stop()

    def remedy(self) -> None:
        self.scene.start_exporter_again(self.config)


class RevokedGrant(Drill):
    """The exporter loses SELECT on the queue table"""

    pages = (Page("PgQueueCollectorFailing", "warning", ("app.public.jobs", "permission")),)
    blind_because = "permission"

    def begin(self) -> None:
        self.scene.database.execute("REVOKE SELECT ON jobs FROM monitor")

    def remedy(self) -> None:
        expect(self.scene.runbook("Check the exporter's grants", role="monitor")[0], reads_table="f")
        self.scene.runbook("Grant the exporter its reads", role="monitor")
