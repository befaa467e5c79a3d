"""The queue libraries that we recognise, one declarative file each."""

from exporter.queues.layout import Library
from exporter.queues.libraries import (
    dbos,
    delayed_job,
    django_tasks_db,
    good_job,
    graphile_worker,
    oban,
    pg_boss,
    pgmq,
    pgqueuer,
    procrastinate,
    que,
    river,
    solid_queue,
)

LIBRARIES: tuple[Library, ...] = (
    dbos.LIBRARY,
    delayed_job.LIBRARY,
    django_tasks_db.LIBRARY,
    good_job.LIBRARY,
    graphile_worker.LIBRARY,
    oban.LIBRARY,
    pg_boss.LIBRARY,
    pgmq.LIBRARY,
    pgqueuer.LIBRARY,
    procrastinate.LIBRARY,
    que.LIBRARY,
    river.LIBRARY,
    solid_queue.LIBRARY,
)

HARMLESS_FUNCTIONS = tuple(function for library in LIBRARIES for function in library.harmless_functions)
