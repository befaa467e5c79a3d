"""The commands, and their exit codes."""

import asyncio
import math
import os
import shutil
import sys
from pathlib import Path
from typing import NoReturn

import click
from click.core import ParameterSource

from exporter import __version__
from exporter.alerting.thresholds import THRESHOLDS
from exporter.app import Daemon
from exporter.cli import options
from exporter.config.errors import ConfigError
from exporter.config.load import Sources, load, load_alerts
from exporter.config.values import parse_short_duration
from exporter.config.web import load_web_config
from exporter.db.errors import ReadingError
from exporter.http.exposition import Format, render
from exporter.logs import log
from exporter.poller.failure_log import FailureLog
from exporter.poller.once import poll_once
from exporter.text import printable

_UNREACHABLE, _BAD_INPUT, _COULD_NOT_TELL, _INTERRUPTED = 1, 2, 3, 130


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@options.with_sources
@click.option(
    "--web.listen-address",
    "address",
    default=":10187",
    show_default=True,
    metavar="HOST:PORT",
    callback=options.parsed_by(options.parse_listen_address),
)
@click.option(
    "--web.telemetry-path",
    "telemetry_path",
    default="/metrics",
    show_default=True,
    metavar="PATH",
    callback=options.parsed_by(options.parse_telemetry_path),
)
@options.web_config_option
@click.version_option(__version__, message="pg-queue-exporter %(version)s")
def cli(sources: Sources, address: tuple[str, int], telemetry_path: str, web_config: Path | None) -> None:
    """Watch PostgreSQL job queues and LISTEN/NOTIFY. With no command, serve metrics."""
    context = click.get_current_context()
    if context.invoked_subcommand:
        if any(context.get_parameter_source(name) is ParameterSource.COMMANDLINE for name in context.params):
            raise ConfigError(
                f"options follow the command: pg-queue-exporter {context.invoked_subcommand} --..."
            )
        return
    asyncio.new_event_loop().run_until_complete(Daemon(sources, web_config, telemetry_path).serve(*address))
    # A normal exit would wait for any thread that hangs in a name look-up.
    os._exit(0)


@cli.command()
@options.with_sources
@options.target_option
def collect(sources: Sources, target: str | None) -> None:
    """Poll once and print the metrics."""
    snapshot = asyncio.run(poll_once(options.chosen_server(load(sources), target)))
    FailureLog(target or "").update(snapshot)
    click.echo(render(snapshot, True, Format.negotiate()), nl=False)
    sys.exit(0 if snapshot.is_up else _UNREACHABLE)


@cli.command()
@options.with_sources
@options.target_option
def discover(sources: Sources, target: str | None) -> None:
    """Print the queues found, as config, and the grants they need."""
    from exporter.discover import report  # Here, so that the daemon does not carry it.

    click.echo(asyncio.run(report.discover(options.chosen_server(load(sources), target))).rstrip("\n"))


@cli.command()
@options.with_sources
@options.target_option
@click.option(
    "--format", "form", type=click.Choice(["text", "json"], False), default="text", show_default=True
)
@click.option(
    "--watch",
    "seconds",
    default="6s",
    show_default=True,
    metavar="DURATION",
    callback=options.parsed_by(parse_short_duration),
    help="How long to watch. Three minutes decide what seconds cannot.",
)
@click.option("--no-query-text", is_flag=True, help="Leave out sessions' queries, for pasting into a ticket.")
def diagnose(sources: Sources, target: str | None, form: str, seconds: float, no_query_text: bool) -> None:
    """Say what is wrong now, who causes it and what to do.

    Exits 0 if healthy, 1 on a warning, 2 if critical, and 3 if it could not tell.
    """
    # Here, so that the daemon does not carry them.
    from exporter.checks import findings, verdict
    from exporter.diagnose import output
    from exporter.diagnose.observe import observe

    config = load(sources)
    server = options.chosen_server(config, target)
    label = "Watching (Ctrl-C reports early)"
    tenths = math.ceil(seconds * 10)
    with click.progressbar(
        length=tenths, label=label, file=sys.stderr, hidden=not sys.stderr.isatty()
    ) as bar:
        seen = asyncio.run(observe(server, seconds, lambda gone: bar.update(math.ceil(gone * 10) - bar.pos)))
    result = verdict.diagnose(seen, config.alerts)
    if no_query_text:
        result = verdict.without_query_text(result)
    width = shutil.get_terminal_size((100, 24)).columns
    click.echo(output.as_json(result) if form == "json" else output.as_text(result, width))
    sys.exit(findings.EXIT_CODES[result.status])


@cli.command()
@options.config_option
@click.option(
    "--format",
    "form",
    type=click.Choice(["prometheus", "operator"], False),
    default="prometheus",
    show_default=True,
    help="One rule file, or one PrometheusRule for the Prometheus Operator.",
)
def rules(file: Path | None, form: str) -> None:
    """Print the alert rules, with the config's `alerts` applied."""
    # Here, so that the daemon does not carry Jinja2.
    from exporter.alerting.rules import as_prometheus_rule, as_rule_file

    write = as_prometheus_rule if form == "operator" else as_rule_file
    click.echo(write(load_alerts(file, THRESHOLDS)).encode(), nl=False)


@cli.command()
@options.config_option
def dashboard(file: Path | None) -> None:
    """Print the Grafana dashboard, with the config's `alerts` applied."""
    from exporter.alerting.dashboard import layout  # Here, so that the daemon does not carry it.

    click.echo(layout.render(load_alerts(file, THRESHOLDS)).encode(), nl=False)


@cli.command("check-config")
@options.with_sources
@options.web_config_option
def check_config(sources: Sources, web_config: Path | None) -> None:
    """Validate the configuration without connecting."""
    config = load(sources)
    if web_config:
        load_web_config(web_config)
    servers = [server for server in (config.server, *config.targets.values()) if server]
    click.echo(f"Valid. Servers: {len(servers)}. Queue entries: {sum(len(s.queues) for s in servers)}.")


def _fail(message: str, code: int) -> NoReturn:
    click.echo(f"pg-queue-exporter: {printable(message)}", err=True)
    # For diagnose, 1 and 2 are verdicts.
    sys.exit(_COULD_NOT_TELL if "diagnose" in sys.argv[1:] else code)


def run() -> None:
    try:
        cli(prog_name="pg-queue-exporter", standalone_mode=False)
    except (click.BadParameter, click.NoSuchOption, click.BadOptionUsage) as error:
        _fail(f"{error.format_message()} See --help.", _BAD_INPUT)
    except click.UsageError:
        # Click would repeat the stray word, which is often part of an unquoted DSN.
        _fail("unknown command or extra argument; a DSN goes in quotes after --dsn. See --help.", _BAD_INPUT)
    except ConfigError as error:
        _fail(str(error), _BAD_INPUT)
    except ReadingError as error:
        _fail(f"{error.message} {error.fix}", _UNREACHABLE)
    except click.Abort:
        _fail("interrupted", _INTERRUPTED)
    except Exception:
        # Python's own exit code of 1 would read as a verdict.
        log.exception("crashed; please report this as a bug")
        _fail("internal error", _UNREACHABLE)
