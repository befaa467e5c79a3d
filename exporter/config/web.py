"""Reads --web.config.file, in the Prometheus exporter-toolkit format."""

import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from exporter.config.document import Value, read_document
from exporter.config.values import parse_boolean

_TLS_KEYS = ("cert_file", "key_file", "client_auth_type", "client_ca_file", "min_version", "max_version")
_VERSIONS = {"TLS12": ssl.TLSVersion.TLSv1_2, "TLS13": ssl.TLSVersion.TLSv1_3}
_CLIENT_AUTH = {
    "NoClientCert": ssl.CERT_NONE,
    "VerifyClientCertIfGiven": ssl.CERT_OPTIONAL,
    "RequireAndVerifyClientCert": ssl.CERT_REQUIRED,
}
_HEADERS = (
    "content-security-policy",
    "strict-transport-security",
    "x-content-type-options",
    "x-frame-options",
    "x-xss-protection",
)
_BCRYPT_HASH = re.compile(r"\$2[aby]\$(?:0[4-9]|1[0-8])\$[./A-Za-z0-9]{21}[.Oeu][./A-Za-z0-9]{31}")


@dataclass(frozen=True)
class WebConfig:
    tls: ssl.SSLContext | None = None
    password_hashes: Mapping[bytes, bytes] = field(default_factory=dict, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict)
    files: tuple[Path, ...] = ()


def load_web_config(file: Path) -> WebConfig:
    keys = read_document(file).fields(("tls_server_config", "http_server_config", "basic_auth_users"))
    tls, tls_files = _tls(keys["tls_server_config"]) if "tls_server_config" in keys else (None, [])
    hashes = _users(keys["basic_auth_users"]) if "basic_auth_users" in keys else {}
    headers = _headers(keys["http_server_config"]) if "http_server_config" in keys else {}
    return WebConfig(tls, hashes, headers, (file, *tls_files))


def _users(section: Value) -> dict[bytes, bytes]:
    users = section.entries()
    if not users:
        raise section.error("lists no user, which would serve openly; add one, or remove the key")
    for user in users.values():
        if not _BCRYPT_HASH.fullmatch(user.text()):
            raise user.error("not a bcrypt hash of cost 4 to 18; make one with: htpasswd -nBC 10 NAME")
    return {name.encode(): user.text().encode() for name, user in users.items()}


def _headers(section: Value) -> dict[str, str]:
    keys = section.fields(("http2", "headers"))
    if "http2" in keys and keys["http2"].parsed(parse_boolean):
        raise keys["http2"].error("only HTTP/1.1 is served; write false, or remove the key")
    headers = keys["headers"].fields(_HEADERS) if "headers" in keys else {}
    for header in headers.values():
        if not re.fullmatch("[ -~]+", header.text().strip()):
            raise header.error("write one line of ASCII")
    return {name: header.text().strip() for name, header in headers.items()}


def _tls(section: Value) -> tuple[ssl.SSLContext, list[Path]]:
    keys = section.fields(_TLS_KEYS)
    for required in ("cert_file", "key_file"):
        if required not in keys:
            raise section.error(f"{required} is missing; TLS needs both cert_file and key_file")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    lowest, highest = (
        _VERSIONS[keys[key].choice(_VERSIONS) if key in keys else default]
        for key, default in (("min_version", "TLS12"), ("max_version", "TLS13"))
    )
    if lowest > highest:
        raise keys["max_version"].error("is below min_version; raise it")
    context.minimum_version, context.maximum_version = lowest, highest
    try:
        # Without a password, OpenSSL would ask for one on the terminal.
        context.load_cert_chain(keys["cert_file"].path(), keys["key_file"].path(), password="")
    except OSError as error:
        advice = "cert_file and key_file must be a matching PEM pair, with the key unencrypted"
        raise section.error(f"{advice} ({error.strerror})") from None
    if "client_auth_type" in keys:
        context.verify_mode = _CLIENT_AUTH[keys["client_auth_type"].choice(_CLIENT_AUTH)]
    if (context.verify_mode != ssl.CERT_NONE) != ("client_ca_file" in keys):
        raise section.error("client_ca_file and a client_auth_type that verifies go together; give both")
    if authority := keys.get("client_ca_file"):
        try:
            context.load_verify_locations(authority.path())
        except OSError as error:
            raise authority.error(f"must name a file of PEM certificates ({error.strerror})") from None
    return context, [value.path() for key, value in keys.items() if key.endswith("_file")]
