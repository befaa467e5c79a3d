"""Queue names in the config that match no queue, so that their settings apply to nothing."""

from collections.abc import Iterator

from exporter.checks.findings import Finding, Remedy, sql_name
from exporter.checks.watch import Watch
from exporter.collectors.unmatched_names import UnmatchedNames


def check_queue_names(watch: Watch) -> Iterator[Finding]:
    for report in watch.last.reports(UnmatchedNames):
        for unmatched in report.names:
            table = sql_name(unmatched.table)
            yield Finding(
                "PgQueueNameUnmatched",
                "info",
                f'The config names the queue "{unmatched.name}", but no job of it has been seen in {table}.',
                unmatched.table.datname,
                table,
                evidence=[f'the nearest real name is "{unmatched.nearest}"'],
                remedies=[
                    Remedy(
                        "Correct the name if it is misspelled. If the queue is only empty, nothing is wrong."
                    )
                ],
            )
