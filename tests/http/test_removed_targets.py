"""In this process, since only here can we see which objects are alive."""

import asyncio
import gc
import signal
from collections import Counter

import yaml

from exporter.app import Daemon
from exporter.config.load import Sources
from exporter.config.model import Server
from exporter.http.scrape_cache import ScrapeCache
from exporter.poller.snapshot import Snapshot
from exporter.poller.target import Target
from lab.exporter import Metrics, http_get
from lab.process import free_port, port_is_open, wait_until


def alive():
    gc.collect()
    return Counter(type(o) for o in gc.get_objects() if type(o) in (Target, Snapshot, ScrapeCache, Server))


def test_a_reload_frees_the_targets_that_it_removes(queue, tmp_path):
    file, port = tmp_path / "config.yml", free_port()

    def configure(*names):
        targets = {name: {"dsn": queue.dsn("monitor")} for name in names}
        file.write_text(yaml.safe_dump({"poll_interval": "1h", "targets": targets}))

    def scrape_once_polled(name):
        url = f"http://127.0.0.1:{port}"
        wait_until(lambda: port_is_open(port) and f'data-target="{name}"' in http_get(url), name)
        wait_until(lambda: Metrics(http_get(f"{url}/probe?target={name}")).get("polls_total"), "a poll")

    async def scenario():
        before = alive()
        configure("a", "b", "c")
        serving = asyncio.create_task(Daemon(Sources([], file), None, "/metrics").serve("127.0.0.1", port))
        try:
            for name in "abc":
                await asyncio.to_thread(scrape_once_polled, name)
            assert (alive() - before)[ScrapeCache] == 3
            configure("new")
            signal.raise_signal(signal.SIGHUP)
            await asyncio.to_thread(scrape_once_polled, "new")
            one_of_each = dict.fromkeys((Target, Snapshot, ScrapeCache, Server), 1)
            await asyncio.to_thread(
                wait_until, lambda: alive() - before == one_of_each, "one target's objects"
            )
        finally:
            if not serving.done():
                signal.raise_signal(signal.SIGTERM)
            await serving

    thresholds = gc.get_threshold()
    try:
        asyncio.run(scenario())
    finally:
        gc.set_threshold(*thresholds)
