"""Polls a server for a while, more often than the daemon would."""

import asyncio
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from exporter.checks.watch import Watch
from exporter.config.model import Server
from exporter.poller.server import ServerPoller

_POLLS_AIMED_AT = 40


async def observe(server: Server, seconds: float, on_progress: Callable[[float], None]) -> Watch:
    """Ctrl-C ends the watch early and keeps what it saw."""
    interval = min(max(1, seconds / _POLLS_AIMED_AT), server.tuning.poll_interval, seconds)
    poller = ServerPoller(replace(server, tuning=replace(server.tuning, poll_interval=interval)))
    interrupted = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGINT, interrupted.set)
    try:
        snapshots = [await poller.poll_once()]
        began = polled = snapshots[0].published_at
        while snapshots[0].is_up and polled - began < seconds and not interrupted.is_set():
            while time.monotonic() - polled < interval and time.monotonic() - began < seconds:
                with suppress(TimeoutError):
                    await asyncio.wait_for(interrupted.wait(), min(0.1, interval / 2))
                    break
                await poller.sample()
                on_progress(time.monotonic() - began)
            polled = time.monotonic()
            snapshots.append(await poller.poll_once())
        return Watch(snapshots)
    finally:
        await poller.stop()
