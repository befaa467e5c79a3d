"""The command line."""

from exporter.cli.commands import main

__all__ = ["main"]
