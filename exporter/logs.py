"""Log lines on standard error, as logfmt or JSON."""

import json
import logging
from datetime import UTC, datetime

from exporter.text import printable

LEVELS = {"debug": logging.DEBUG, "info": logging.INFO, "warn": logging.WARNING, "error": logging.ERROR}
FORMATS = ("logfmt", "json")

log = logging.getLogger("exporter")


def fields(**values: object) -> dict[str, object]:
    """For a log call's `extra`."""
    return {"fields": values}


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower().replace("warning", "warn"),
            "msg": record.getMessage(),
            **getattr(record, "fields", {}),
            "traceback": self.formatException(record.exc_info) if record.exc_info else None,
        }
        texts = {key: printable(str(value)) for key, value in entry.items() if value not in (None, "")}
        if self._as_json:
            return json.dumps(texts)
        return " ".join(f"{key}={_logfmt_value(text)}" for key, text in texts.items())


def _logfmt_value(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if set(text) & set(' "=\\') else text


def configure(level: str, log_format: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=log_format == "json"))
    # Libraries stay at ERROR: they would log each malformed request and each dropped connection.
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    log.setLevel(LEVELS[level])
