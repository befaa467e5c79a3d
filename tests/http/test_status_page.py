from html.parser import HTMLParser

from lab.browser import render_page
from lab.exporter import Exporter, http_get
from lab.process import free_port, wait_until
from lab.sessions import blocked

MARKUP = "<img src=x onerror=document.title=1><script>document.title=2</script>&amp;"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.rows, self.addresses = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("href", "src")]
        if tag == "tr":
            self.rows.append([])

    def handle_data(self, text):
        if self.lasttag == "td" and text.strip():
            self.rows[-1].append(text)


def test_queues_culprits_and_fixes_in_a_browser(database, tmp_path):
    database.execute(
        "CREATE TABLE jobs (id int, run_at timestamptz, status text, payload text, queue text);"
        f"INSERT INTO jobs SELECT n, now() - interval '10 min', 'pending', '', '{MARKUP}'"
        " FROM generate_series(1, 1200) n;"
        "CREATE TABLE private (LIKE jobs); REVOKE SELECT ON private FROM monitor; CREATE TABLE locked (LIKE jobs)"
    )
    migration = "BEGIN; LOCK locked; SELECT pg_sleep(600), 'private words'"
    with (
        Exporter(database.dsn("monitor")) as exporter,
        blocked(database, migration, "PgSleep", "<b>migrator</b>") as pid,
    ):
        exporter.wait_for(lambda m: m.series("table_lock_holder_info"))
        html = render_page(exporter.url, tmp_path / "page.png")
    page = Page(html)
    assert [
        f"{database.name}.public.jobs",
        MARKUP,
        "jobs",
        "10 min",
        "1,200",
        "-",
        "-",
        "0",
        "-",
        "-",
        "-",
    ] in page.rows
    assert any(f"<b>migrator</b> (pid {pid}," in cell for row in page.rows for cell in row)
    assert any(
        "GRANT SELECT (run_at, status, queue) ON public.private" in row[-1] for row in page.rows if row
    )
    assert page.tags.isdisjoint({"img", "script", "b"})
    assert "<title>pg-queue-exporter</title>" in html
    assert "private words" not in html
    assert page.addresses == ["data:,", "./metrics"]
    assert (tmp_path / "page.png").read_bytes().startswith(b"\x89PNG")


def test_a_server_that_is_down_says_why():
    with Exporter(f"host=127.0.0.1 port={free_port()} password=hunter2") as exporter:
        html = wait_until(lambda: "Down" in (page := http_get(exporter.url)) and page, "the first poll")
    assert "Connection refused" in html
    assert "hunter2" not in html
