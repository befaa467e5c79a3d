"""Options that the commands share, and parsers for their values."""

import functools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from exporter import logs
from exporter.alerting.thresholds import THRESHOLDS
from exporter.config.errors import ConfigError
from exporter.config.load import Sources
from exporter.config.model import Config, Server
from exporter.config.values import parse_poll_interval
from exporter.http.routes import FIXED_PATHS
from exporter.queues.libraries import LIBRARIES

Command = Callable[..., None]


def parsed_by(
    parse: Callable[[str], object],
) -> Callable[[click.Context, click.Parameter, str | None], object]:
    def callback(_context: click.Context, _parameter: click.Parameter, text: str | None) -> object:
        try:
            return None if text is None else parse(text)
        except ValueError as problem:
            raise click.BadParameter(str(problem)) from None

    return callback


def parse_listen_address(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:(?:\[([0-9a-fA-F:.]+)\]|([\w.-]*)):)?([0-9]{1,5})", text.strip())
    if not match or not 0 < int(match[3]) < 65536:
        raise ValueError("write host:port, or :port for all interfaces")
    return match[1] or match[2] or "", int(match[3])


def parse_telemetry_path(text: str) -> str:
    if not re.fullmatch(r"/[\w./~-]*", text) or text in FIXED_PATHS:
        raise ValueError(f"write a path such as /metrics, other than {', '.join(FIXED_PATHS)}")
    return text


web_config_option = click.option(
    "--web.config.file",
    "web_config",
    type=Path,
    metavar="FILE",
    help="TLS and basic auth, in the Prometheus exporter-toolkit format.",
)
config_option = click.option(
    "--config.file", "file", type=Path, metavar="FILE", help="YAML config; optional."
)
target_option = click.option("--target", metavar="NAME", help="Read this server from the config's `targets`.")


def with_sources(command: Command) -> Command:
    """Adds the connection, config and log options, and passes the command their `sources`."""

    @click.option("--dsn", metavar="DSN", help="Connection string. Default: DATA_SOURCE_*, the config, PG*.")
    @config_option
    @click.option(
        "--poll-interval", callback=parsed_by(parse_poll_interval), metavar="DURATION", help="[default: 10s]"
    )
    @click.option(
        "--log.level", "level", type=click.Choice(list(logs.LEVELS), False), default="info", show_default=True
    )
    @click.option(
        "--log.format",
        "log_format",
        type=click.Choice(logs.FORMATS, False),
        default="logfmt",
        show_default=True,
    )
    @functools.wraps(command)
    def wrapper(
        dsn: str | None,
        file: Path | None,
        poll_interval: float | None,
        level: str,
        log_format: str,
        **rest: Any,
    ) -> None:
        logs.configure(level, log_format)
        libraries = [library.name for library in LIBRARIES]
        command(Sources(libraries, file, dsn, poll_interval, os.environ, THRESHOLDS), **rest)

    return wrapper


def chosen_server(config: Config, target: str | None) -> Server:
    server = config.server if target is None else config.targets.get(target)
    if not server:
        raise ConfigError(
            f"--target: give one of the config's targets ({', '.join(config.targets) or 'none'})"
        )
    return server
