"""The command line."""

import signal
import sys


def main() -> None:
    # As a container's PID 1, the daemon would ignore a SIGTERM that came during the imports.
    if all(argument.startswith("-") for argument in sys.argv[1:2]):
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    from exporter.cli.commands import run

    run()
