"""The queue libraries that we recognise, one declarative file each."""

from exporter.queues.layout import Library

LIBRARIES: tuple[Library, ...] = ()
