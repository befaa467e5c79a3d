"""Why a reading failed, in the words of the `reason` label."""

from enum import StrEnum

import psycopg


class Reason(StrEnum):
    CONNECTION = "connection"
    DEADLINE = "deadline"
    LOCK_TIMEOUT = "lock_timeout"
    STATEMENT_TIMEOUT = "statement_timeout"
    PERMISSION = "permission"
    ROW_SECURITY = "row_security"
    MISSING = "missing"
    INVALID_SQL = "invalid_sql"
    UNKNOWN_LAYOUT = "unknown_layout"
    UNTRUSTED_CODE = "untrusted_code"
    EXPIRED = "expired"
    OTHER = "other"


_FIXES = {
    Reason.CONNECTION: "Check that the server is up, and the DSN, password, pg_hba.conf and connection limits.",
    Reason.DEADLINE: "The server, or a proxy before it, stopped answering. Check its host and the network.",
    Reason.LOCK_TIMEOUT: "Another session locks the table. If that lasts, `pg-queue-exporter diagnose` names it.",
    Reason.STATEMENT_TIMEOUT: "Suspect a missing index or dead rows. `pg-queue-exporter diagnose` looks for both.",
    Reason.PERMISSION: "`pg-queue-exporter discover` prints the grants that the role needs.",
    Reason.MISSING: "Create it, or correct the config. Names in your SQL need their schema.",
    Reason.INVALID_SQL: "Correct this table's SQL in the config. Names in it need their schema.",
    Reason.EXPIRED: "Polls are taking too long. Watch fewer tables per exporter, or raise poll_interval.",
}


class ReadingError(Exception):
    def __init__(self, reason: Reason, message: str, fix: str = "", sqlstate: str = "") -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.fix = fix or _FIXES.get(reason, "See the PostgreSQL log.")
        self.sqlstate = sqlstate

    @property
    def is_outage(self) -> bool:
        return self.reason in (Reason.CONNECTION, Reason.DEADLINE)

    def with_fix(self, fix: str = "") -> "ReadingError":
        """A copy that holds no traceback, and so is cheap to keep."""
        return ReadingError(self.reason, self.message, fix or self.fix, self.sqlstate)


_REASONS_BY_SQLSTATE = (
    ("55P03", Reason.LOCK_TIMEOUT),
    ("57014", Reason.STATEMENT_TIMEOUT),
    ("42501", Reason.PERMISSION),
    (("42P01", "42703", "42883", "3F000"), Reason.MISSING),
    (("42", "22", "25006"), Reason.INVALID_SQL),
)


def translate(error: psycopg.Error) -> ReadingError:
    sqlstate = error.sqlstate or ""
    reason = next((r for prefix, r in _REASONS_BY_SQLSTATE if sqlstate.startswith(prefix)), Reason.OTHER)
    # The message may be translated; the name of the server's function is not.
    if error.diag.source_function == "check_enable_rls":
        reason = Reason.ROW_SECURITY
    return ReadingError(reason, error.diag.message_primary or " ".join(str(error).split()), sqlstate=sqlstate)
