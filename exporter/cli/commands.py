"""The commands, and their exit codes."""

import asyncio
import os
import sys
from pathlib import Path
from typing import NoReturn

import click
from click.core import ParameterSource

from exporter import __version__
from exporter.app import Daemon
from exporter.cli import options
from exporter.config.errors import ConfigError
from exporter.config.load import Sources, load
from exporter.config.web import load_web_config
from exporter.db.errors import ReadingError
from exporter.http.exposition import Format, render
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
    snapshot = asyncio.run(poll_once(options.chosen_server(sources, target)))
    FailureLog(target or "").update(snapshot)
    click.echo(render(snapshot, True, Format.negotiate()), nl=False)
    sys.exit(0 if snapshot.is_up else _UNREACHABLE)


@cli.command()
@options.with_sources
@options.target_option
def discover(sources: Sources, target: str | None) -> None:
    """Print the queues found, as config, and the grants they need."""
    from exporter.discover import report  # Here, so that the daemon does not carry it.

    click.echo(asyncio.run(report.discover(options.chosen_server(sources, target))).rstrip("\n"))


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


def main() -> None:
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
