"""The page at /, as a reader sees it in Chromium."""

import re
import signal

import pytest

from lab.browser import Browser
from lab.exporter import Exporter
from lab.process import free_port, wait_until
from lab.sessions import blocked

MARKUP = "<img src=x onerror=document.title=1><script>document.title=2</script>&amp;"
ODD_NAME = "صف  یک\u200cصف 队列"
COLUMNS = "(id int, run_at timestamptz, status text, payload text, queue text)"
MIGRATION = "BEGIN; LOCK locked; SELECT pg_sleep(600), 'private words'"

LOWEST_CONTRAST = """(() => {
  const luminance = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((value) => value / 255)
    .map((value) => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4)
    .reduce((sum, value, index) => sum + value * [0.2126, 0.7152, 0.0722][index], 0.05);
  const ground = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? ground(element.parentElement) : colour;
  };
  return Math.min(...[...document.body.querySelectorAll("*")].map((element) => {
    const ratio = luminance(getComputedStyle(element).color) / luminance(ground(element));
    return Math.max(ratio, 1 / ratio);
  }));
})()"""


@pytest.fixture(scope="module")
def browser():
    with Browser() as opened:
        yield opened


def add_jobs(database, name, count, waited, table="jobs"):
    database.execute(
        f"INSERT INTO {table} SELECT n, now() - interval '{waited}', 'pending', '', '{name}'"
        f" FROM generate_series(1, {count}) n"
    )


def verdict(browser):
    return browser.evaluate("document.body.dataset.status")


def refresh_until(browser, status):
    wait_until(lambda: browser.evaluate("refresh()") or verdict(browser) == status, status, pause=0.2)


def rows(browser):
    """By queue name."""
    return dict(zip(browser.texts("tbody .name"), browser.texts("tbody tr"), strict=True))


def test_an_incident_with_its_culprit_fits_any_screen(browser, database, tmp_path):
    database.execute(
        f"CREATE TABLE jobs {COLUMNS}; CREATE TABLE locked (LIKE jobs);"
        f'CREATE TABLE "{ODD_NAME}" (LIKE jobs); REVOKE SELECT ON "{ODD_NAME}" FROM monitor'
    )
    add_jobs(database, MARKUP, 1200, "41 min")
    add_jobs(database, "a-calm-one", 3, "1 s")
    add_jobs(database, "behind-the-lock", 1, "1 s", "locked")
    config = {"alerts": {"thresholds": {"PgQueueTableLocked": {"critical": "1s"}}}}
    with Exporter(database.dsn("monitor"), config=config) as exporter:
        exporter.after_polls(2)
        with blocked(database, MIGRATION, "PgSleep", "<b>the  migrator</b>") as pid:
            exporter.wait_for(lambda metrics: metrics.get("jobs", relname="locked", state="ready") is None)
            browser.open(exporter.url)
            browser.wait_for(
                "refresh().then(() => !!document.querySelector('.critical [data-key=culprits]'))"
            )
            assert browser.evaluate("document.title") == "Critical · pg-queue-exporter"
            [lock] = browser.texts("[data-finding=PgQueueTableLocked]")
            assert f'"<b>the  migrator</b>", pid {pid}' in lock
            assert f"WHERE pid = {pid}" in lock
            assert "Risk: Its transaction is rolled back." in lock
            [old] = browser.texts("[data-finding=PgQueueOldestJobTooOld]")
            assert "has waited 41 min" in old
            assert "max_wait: How long a due job may wait" in old
            listed = rows(browser)
            assert list(listed) == [MARKUP, "behind-the-lock", ODD_NAME, "a-calm-one"]
            assert re.search(r"Critical.*1,200.*41 min", listed[MARKUP], re.DOTALL)
            assert re.search(r"Locked by another session.*unknown", listed["behind-the-lock"], re.DOTALL)
            assert "Could not be read" in listed[ODD_NAME]
            assert f'ON public."{ODD_NAME}" TO' in browser.texts("#unseen")[0]
            assert len(browser.texts("tbody tr:first-child svg")) == 2
            assert browser.evaluate("document.querySelectorAll('main :is(img, script, b)').length") == 0
            assert "private words" not in browser.evaluate("document.documentElement.outerHTML")
            loaded = browser.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
            assert {address.split("/")[2] for address in loaded} == {f"127.0.0.1:{exporter.port}"}
            runbook = browser.evaluate("document.querySelector('[data-finding] a').href")
            for scheme, width in (("light", 390), ("dark", 390), ("light", 1180), ("dark", 1180)):
                for url in (runbook, exporter.url):
                    browser.open(url, width, scheme=scheme)
                    assert browser.evaluate("document.documentElement.scrollWidth") <= width
                    assert browser.evaluate(LOWEST_CONTRAST) >= 4.5
                browser.screenshot(tmp_path / f"{scheme}-{width}.png")
        browser.open(runbook)
        assert browser.texts(":target") == ["PgQueueTableLocked"]


def test_refreshing_keeps_the_readers_place_and_survives_a_restart(browser, database):
    database.execute(f"CREATE TABLE jobs {COLUMNS}")
    for name in ("mail-a", "mail-b", "mail-c", "reports"):
        add_jobs(database, name, 1, "1 s")
    port = free_port()
    with Exporter(database.dsn("monitor"), port=port) as exporter:
        exporter.after_polls()
        browser.open(exporter.url)
        assert browser.evaluate("document.title") == "Healthy · pg-queue-exporter"
        browser.evaluate("document.querySelector('input').focus()")
        browser.call("Input.insertText", text="MAIL")
        add_jobs(database, "mail-b", 50, "1 min")
        browser.wait_for("document.querySelector('tbody').innerText.includes('51')")
        assert list(rows(browser)) == ["mail-a", "mail-b", "mail-c"]
        assert browser.texts("output") == ["3 of 4 shown"]
        assert browser.evaluate("document.activeElement.value") == "MAIL"

        browser.evaluate("getSelection().selectAllChildren(document.querySelectorAll('tbody .name')[2])")
        add_jobs(database, "mail-c", 1, "10 min")
        refresh_until(browser, "warning")
        assert list(rows(browser)) == ["mail-c", "mail-a", "mail-b"]
        assert browser.evaluate("getSelection().toString()") == "mail-c"

    refresh_until(browser, "unknown")
    assert browser.texts("h1") == ["Could not tell"]
    assert "The exporter does not answer" in browser.texts("header")[0]
    with Exporter(database.dsn("monitor"), port=port):
        browser.wait_for("document.body.dataset.status === 'warning'")
        assert browser.texts("h1") == ["Warning"]
        assert list(rows(browser)) == ["mail-c", "mail-a", "mail-b"]


def test_the_worst_target_comes_first_and_no_queue_is_left_out(browser, new_database):
    calm, stuck = new_database(), new_database()
    for database in (calm, stuck):
        database.execute(f"CREATE TABLE jobs {COLUMNS}")
    calm.execute("INSERT INTO jobs SELECT n, now(), 'pending', '', n FROM generate_series(1, 300) n")
    add_jobs(calm, "late", 1, "10 min")
    add_jobs(stuck, "stuck", 1, "1 h")
    targets = {
        "a": {"dsn": calm.dsn("monitor"), "max_queue_names": 500},
        "gone": {"dsn": f"host=127.0.0.1 port={free_port()} password=hunter2"},
        "z": {"dsn": stuck.dsn("monitor")},
    }
    with Exporter(None, config={"targets": targets}) as exporter:
        for name in targets:
            exporter.after_polls(path=f"/probe?target={name}")
        browser.open(exporter.url)
    assert browser.texts("[data-target] .name") == ["z", "a", "gone"]
    assert browser.texts("[data-finding=PgQueueOldestJobTooOld] .badge") == ["Critical", "Warning"]
    names = list(rows(browser))
    assert (names[:2], len(names)) == (["stuck", "late"], 302)
    [page] = browser.texts("body")
    assert re.search(r"The server of target gone has been unreachable for at least \d+ s", page)
    assert "Connection refused" in page
    assert "hunter2" not in page


def test_a_harmless_transaction_is_no_culprit(browser, queue):
    config = {"alerts": {"thresholds": {"PgQueueHorizonPinned": {"age": "1s"}}}}
    holding = "BEGIN; SELECT txid_current(); SELECT pg_sleep(600)"
    with Exporter(queue.dsn("monitor"), config=config) as exporter, blocked(queue, holding, "PgSleep"):
        queue.execute("INSERT INTO jobs DEFAULT VALUES")
        browser.open(exporter.url)
        browser.wait_for(
            "refresh().then(() => !!document.querySelector('[data-finding=PgQueueHorizonPinned]'))"
        )
    assert verdict(browser) == "healthy"
    assert "Culprit" not in browser.texts("body")[0]
    assert "Horizon: The oldest moment" in browser.texts("body")[0]


def test_a_standby_says_why_and_keeps_its_queues_listed_through_an_outage(browser, own_server):
    own_server.create_database("app").execute(f"CREATE TABLE jobs {COLUMNS}")
    with own_server.standby() as standby, Exporter(standby.dsn("app", "monitor")) as exporter:
        exporter.after_polls()
        browser.open(exporter.url)
        assert verdict(browser) == "unknown"
        assert "Not counted on a standby" in rows(browser)["jobs"]
        standby.stop(signal.SIGINT)
        browser.wait_for("refresh().then(() => document.body.innerText.includes('has been unreachable'))")
        assert "Its database is unreachable" in rows(browser)["jobs"]


def test_a_held_over_count_shows_its_age(browser, queue):
    queue.execute("INSERT INTO jobs (run_at) SELECT now() + interval '1 day' FROM generate_series(1, 200000)")
    queue.execute("ANALYZE jobs")
    with Exporter(queue.dsn("monitor"), config={"table_budget": "1ms"}) as exporter:
        exporter.wait_for(lambda metrics: (metrics.get("reading_age_seconds", collector="depth") or 0) > 2)
        browser.open(exporter.url)
    assert int(re.search(r"held over from up to (\d+) s ago", rows(browser)["jobs"])[1]) >= 2
