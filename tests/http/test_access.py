import base64
import gzip
import http.client
import socket
import ssl
from contextlib import ExitStack

import bcrypt
import pytest
import yaml
from prometheus_client.openmetrics.parser import text_string_to_metric_families as parse_openmetrics

from lab.certificates import Authority
from lab.exporter import Exporter, run
from lab.process import free_port, wait_until


def get(exporter, path="/metrics", tls=None, method="GET", **headers):
    if tls:
        connection = http.client.HTTPSConnection("localhost", exporter.port, context=tls, timeout=30)
    else:
        connection = http.client.HTTPConnection("127.0.0.1", exporter.port, timeout=30)
    connection.request(
        method, path, headers={name.replace("_", "-"): value for name, value in headers.items()}
    )
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def hashed(password):
    return bcrypt.hashpw(password.encode(), bcrypt.gensalt(4)).decode().replace("$2b$", "$2y$")


def trusting(authority, identity=None):
    context = ssl.create_default_context(cafile=authority.certificate)
    if identity:
        context.load_cert_chain(*identity)
    return context


@pytest.fixture
def web(tmp_path):
    def write(**config):
        (tmp_path / "next.yml").write_text(yaml.safe_dump(config))
        return (tmp_path / "next.yml").replace(tmp_path / "web.yml")

    return write


@pytest.fixture
def serve():
    """With no database behind it: none of this may need one."""
    with ExitStack() as stack:
        yield lambda *flags: stack.enter_context(Exporter(f"host=127.0.0.1 port={free_port()}", *flags))


def test_routes_gzip_and_openmetrics(queue):
    with Exporter(queue.dsn("monitor"), "--web.telemetry-path", "/m", poll_interval="1h") as exporter:
        exporter.wait_for(lambda m: m.get("polls_total"), "/m")
        plain, zipped = get(exporter, "/m"), get(exporter, "/m", accept_encoding="br, gzip")
        modern = get(exporter, "/m", accept="application/openmetrics-text;version=1.0.0,text/plain;q=0.5")
        statuses = [get(exporter, path).status for path in ("/", "/-/healthy", "/-/ready", "/metrics")]
        assert (get(exporter, "/m", method="POST").status, get(exporter, "/m", method="HEAD").body) == (
            405,
            b"",
        )
    assert statuses == [200, 200, 200, 404]
    assert plain.headers["content-type"].startswith("text/plain; version=0.0.4")
    assert (zipped.headers["content-encoding"], gzip.decompress(zipped.body)) == ("gzip", plain.body)
    assert modern.headers["content-type"].startswith("application/openmetrics-text")
    assert "pgqueue_jobs" in {family.name for family in parse_openmetrics(modern.body.decode())}


def test_refusals_keep_their_status_body_and_headers(web, serve):
    policy = {"headers": {"Content-Security-Policy": "default-src 'self'"}}
    exporter = serve("--web.config.file", web(http_server_config=policy))
    one_target = b"Give one target: /probe?target=NAME\n"
    for method, path, status, body in (
        ("POST", "/absent", 405, b"Use GET.\n"),
        ("GET", "/metrics/", 404, b"Not found.\n"),
        ("GET", "/-/healthy%0A", 404, b"Not found.\n"),
        ("GET", "/probe", 400, one_target),
        ("GET", "/probe?target=", 400, one_target),
        ("GET", "/probe?target=a&target=b", 400, one_target),
        ("GET", "/probe?target=%ff", 404, b"No such name under `targets` in the config file.\n"),
    ):
        response = get(exporter, path, method=method)
        assert (response.status, response.body) == (status, body)
        assert dict(response.headers) == {
            "content-length": str(len(body)),
            "content-type": "text/plain; charset=utf-8",
            "content-security-policy": "default-src 'self'",
            **({"allow": "GET, HEAD"} if status == 405 else {}),
        }
    assert get(exporter, "/").headers.get_all("content-security-policy") == ["default-src 'self'"]


def test_basic_auth_spares_the_health_routes_and_rotates(web, serve):
    headers = {"headers": {"X-Frame-Options": "deny"}}
    exporter = serve(
        "--web.config.file", web(basic_auth_users={"prom": hashed("pä:ss")}, http_server_config=headers)
    )
    wait_until(lambda: get(exporter, "/-/ready").status == 200, "readiness")
    assert get(exporter, "/-/healthy").status == 200
    assert {get(exporter, path).status for path in ("/metrics", "/", "/probe?target=a", "/absent")} == {401}
    for wrong in (basic("prom", "x" * 100), basic("other", "pä:ss"), "Basic !!", "Basic é", "Bearer x"):
        assert get(exporter, authorization=wrong).status == 401
    accepted = get(exporter, authorization=basic("prom", "pä:ss"))
    assert (accepted.status, accepted.headers["x-frame-options"]) == (200, "deny")
    web(basic_auth_users={"prom": hashed("new")})
    assert [get(exporter, authorization=basic("prom", word)).status for word in ("pä:ss", "new")] == [
        401,
        200,
    ]
    web()
    assert (get(exporter).status, get(exporter, authorization=basic("prom", "new")).status) == (401, 200)
    assert exporter.log.count("keeping the old web config") == 1


def test_tls_client_certificates_and_rotation(web, serve, tmp_path):
    (tmp_path / "new").mkdir()
    old, new = Authority(tmp_path), Authority(tmp_path / "new")
    old.issue("server")
    tls = {
        "cert_file": "server.crt",
        "key_file": "server.key",
        "client_ca_file": "ca.crt",
        "min_version": "TLS13",
    }
    exporter = serve(
        "--web.config.file", web(tls_server_config={**tls, "client_auth_type": "RequireAndVerifyClientCert"})
    )
    old_client, new_client = trusting(old, old.issue("client")), trusting(new, new.issue("client"))
    outdated = trusting(old, old.issue("outdated"))
    outdated.maximum_version = ssl.TLSVersion.TLSv1_2
    assert get(exporter, tls=old_client).status == 200
    for refused in (None, trusting(old), trusting(old, new.issue("stranger")), new_client, outdated):
        with pytest.raises((OSError, http.client.HTTPException)):
            get(exporter, tls=refused)
    new.issue("server")
    (tmp_path / "new/server.crt").replace(tmp_path / "server.crt")
    assert get(exporter, tls=old_client).status == 200, "half a rotation keeps the old pair"
    for name in ("server.key", "ca.crt"):
        (tmp_path / "new" / name).replace(tmp_path / name)
    assert get(exporter, tls=new_client).status == 200
    with pytest.raises(OSError, match="CERTIFICATE_VERIFY_FAILED"):
        get(exporter, tls=old_client)


PAIR = {"cert_file": "server.crt", "key_file": "server.key"}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"tls_server_config": {"cert_file": "server.crt"}}, "key_file is missing"),
        ({"tls_server_config": None}, "cert_file is missing"),
        ({"tls_server_config": {**PAIR, "key_file": "ca.key"}}, "must be a matching PEM pair"),
        ({"tls_server_config": {**PAIR, "client_ca_file": "ca.crt"}}, "go together"),
        ({"tls_server_config": {**PAIR, "client_auth_type": "RequireAndVerifyClientCert"}}, "go together"),
        ({"tls_server_config": {**PAIR, "client_auth_type": "RequireAnyClientCert"}}, "not supported"),
        ({"tls_server_config": {**PAIR, "client_allowed_sans": ["a"]}}, "client_allowed_sans: unknown key"),
        ({"basic_auth_users": {"prom": "plaintext"}}, "prom: not a bcrypt hash"),
        ({"basic_auth_users": {}}, "would serve openly"),
        ({"basic_auth_user": {"a": "b"}}, "did you mean basic_auth_users?"),
    ],
)
def test_it_refuses_to_start_rather_than_serve_openly(web, tmp_path, config, message):
    Authority(tmp_path).issue("server")
    address = f"127.0.0.1:{free_port()}"
    flags = ("--dsn", f"postgresql://{address}", "--web.listen-address", address)
    result = run(*flags, "--web.config.file", web(**config), timeout=30)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert message in result.stderr
    assert "plaintext" not in result.stderr


@pytest.mark.parametrize("secure", [False, True])
def test_idle_and_slow_clients_block_no_scrape(web, serve, tmp_path, secure):
    authority = Authority(tmp_path)
    authority.issue("server")
    exporter = serve("--web.config.file", web(**({"tls_server_config": PAIR} if secure else {})))
    with ExitStack() as stack:
        clients = [
            stack.enter_context(socket.create_connection(("127.0.0.1", exporter.port), 30))
            for _ in range(600)
        ]
        for client in clients[-100:]:
            client.sendall(b"\x16\x03\x01" if secure else b"GET /metrics HTTP/1.1\r\nHost: ")
        assert get(exporter, tls=trusting(authority) if secure else None).status == 200
        if not secure:
            assert clients[0].recv(1) == b"", "the longest idle makes room"
        assert exporter.stop() == 0
    assert "level=error" not in exporter.log
