"""The queue libraries that we recognise, one declarative file each."""

from exporter.queues.layout import Library
from exporter.queues.libraries import procrastinate

LIBRARIES: tuple[Library, ...] = (procrastinate.LIBRARY,)
