"""One complete poll, for `collect`."""

import asyncio

from exporter.collectors import notify_lock
from exporter.config.model import Server
from exporter.db.errors import Reason
from exporter.poller.server import ServerPoller
from exporter.poller.snapshot import Snapshot


async def poll_once(server: Server) -> Snapshot:
    poller = ServerPoller(server)
    try:
        snapshot = await poller.poll_once()
        lock = snapshot.report(notify_lock.NotifyLock)
        met_a_lock = any(error.reason is Reason.LOCK_TIMEOUT for _, error in snapshot.failures)
        if met_a_lock or (lock and lock.is_held):
            # Naming a lock's holder takes a second look.
            await asyncio.sleep(notify_lock.NAMED_AFTER_SECONDS)
            return await poller.poll_once()
        return snapshot
    finally:
        await poller.stop()
