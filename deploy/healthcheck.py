"""The image's health check: exits 0 when $HEALTHCHECK_URL answers with success."""

import os
import ssl
import sys
from urllib.request import HTTPSHandler, ProxyHandler, build_opener


def main() -> None:
    # The certificate names the service, not 127.0.0.1, and the request carries no secret.
    unverified = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    unverified.check_hostname = False
    unverified.verify_mode = ssl.CERT_NONE
    # Docker hands the host's HTTP_PROXY to containers.
    opener = build_opener(ProxyHandler({}), HTTPSHandler(context=unverified))
    url = os.environ["HEALTHCHECK_URL"]
    try:
        opener.open(url, timeout=5).close()
    except OSError as error:
        sys.exit(f"{url}: {error}. If you changed the port or turned TLS on, set HEALTHCHECK_URL.")


if __name__ == "__main__":
    main()
