"""A throwaway certificate authority."""

import subprocess
from pathlib import Path

from lab.tools import program, program_environment


class Authority:
    def __init__(self, folder: Path, name: str = "ca") -> None:
        self._folder = folder
        self.certificate, self._key = self._request(name)

    def issue(self, name: str) -> tuple[Path, Path]:
        """(certificate, key), valid for localhost."""
        extensions = ("-addext", "subjectAltName=DNS:localhost", "-addext", "basicConstraints=CA:FALSE")
        return self._request(name, "-CA", self.certificate, "-CAkey", self._key, *extensions)

    def _request(self, name: str, *options: str | Path) -> tuple[Path, Path]:
        certificate, key = self._folder / f"{name}.crt", self._folder / f"{name}.key"
        openssl = program("openssl")
        new_key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", key)
        options = options or ("-addext", "keyUsage=keyCertSign")
        subprocess.run(
            [
                openssl,
                "req",
                "-x509",
                "-days",
                "2",
                "-subj",
                f"/CN={name}",
                *new_key,
                "-out",
                certificate,
                *options,
            ],
            env=program_environment(openssl),
            check=True,
            capture_output=True,
        )
        return certificate, key
