"""What the names of tables and the values of a status column commonly mean."""

import re
from enum import Enum, auto
from functools import lru_cache


class Meaning(Enum):
    WAITING = auto()
    RUNNING = auto()
    FAILED = auto()
    BLOCKED = auto()
    SUCCEEDED = auto()
    CANCELLED = auto()
    ASIDE = auto()
    """In no state that is counted: a draft, or a job that ended in a way that is not known."""


@lru_cache(maxsize=512)
def plain(name: str) -> str:
    """So that "runAt", RUN_AT and run-at are one name."""
    return re.sub(r"[\W_]", "", name.lower())


def spellings(text: str) -> tuple[str, ...]:
    return tuple(text.split())


_AGAIN = "retry|retrying|retryable|retriable|requeued|rescheduled|backoff|retry(wait|later|pending|scheduled)"
_FOR_GOOD = (
    "dead|deadletter(ed)?|dlq|discarded|poison(ed)?|abandoned|exhausted|buried|parked|gaveup|givenup|fatal"
    "|quarantined?|undeliverable|(permanent(ly)?|perm|final|terminal)(failed|failure|error)"
    "|(failed|error)(permanent(ly)?|final|terminal)|max(retries|attempts)\\w*"
)
# Beside a plainer word these may mean a job that workers cannot take yet.
_PERHAPS_NOT_YET = "waiting|wait|new|created|deferred|init|initial|initiali[sz]ed|submitted|received|accepted"
_UNRELEASED = "draft|(pending|awaiting|needs|waitingfor)(approval|review|confirmation)"
_PATTERNS = {
    Meaning.WAITING: f"{_AGAIN}|{_PERHAPS_NOT_YET}|pending|queued?|enqueued|inqueue|ready|todo|available|idle"
    "|incoming|unfulfilled|unhandled|unstarted|scheduled|delayed|planned|requested|runnable|unclaimed|unassigned|outgoing|outstanding"
    "|(un|not)(processed|sent|published|started|delivered|dispatched)|(to|readyto)(send|process|publish|run)"
    "|(pending|awaiting|waitingfor|waiting|failed|will|to|needs)retry(able|ing)?"
    "|(temporary|transient|retryable)(failure|error|failed)",
    Meaning.RUNNING: "running|processing|inprogress|inprocess|progress|claimed|locked|started|starting|active"
    "|working|inprocessing|busy|executing|doing|sending|publishing|dispatching|delivering|leased|reserved"
    "|picked(up)?|taken|inflight|acquired|assigned|dequeued|checkedout|ongoing|cancell?ing|aborting",
    Meaning.FAILED: f"{_FOR_GOOD}|failed|fail|failure|error|errored|broken|crashed|timeout|timedout|bounced"
    "|incomplete|exception|(send|publish|delivery|processing)(failed|error)",
    Meaning.BLOCKED: "paused|blocked|held|hold|onhold|suspended|wait.*(dep|parent|child|prereq).*",
    Meaning.SUCCEEDED: "done|completed?|succeeded|success|successful|finished|processed|published|sent|ok"
    "|delivered|dispatched|handled|consumed|acked|acknowledged|executed|relayed|synced|resolved|fulfilled",
    Meaning.CANCELLED: "cancel|cancell?ed|aborted|skipped|expired|ignored|deleted|superseded|suppressed|duplicate"
    "|revoked|killed|stopped|terminated|dropped|rejected",
    Meaning.ASIDE: f"{_UNRELEASED}|archived|disabled|inactive|closed",
}
# Spanish, Portuguese, French, Italian, German, Dutch, the Scandinavian languages and Chinese.
_IN_OTHER_LANGUAGES = {
    Meaning.WAITING: "pendiente|pendente|aguardando|encola|nafila|nuevo|novo|enattente|atraiter|nouveau|inattesa"
    "|wartend|ausstehend|neu|nieuw|wachtend|ubehandlet|klar(til.*)?|venter|ny|opprettet|待.*|未.*",
    Meaning.RUNNING: "procesando|enproceso|processando|em(processamento|andamento|execucao)|encours|incorso"
    "|inbearbeitung|bezig|behandler|underbehandling|plukket|.+中",
    Meaning.FAILED: "fallido|falha|falhou|erro|erreur|echec|echoue|errore|fallito|fehler|fehlgeschlagen|mislukt"
    "|fout|feilet|feil|fejlet|misslyckad|.*失败",
    Meaning.SUCCEEDED: "enviado|procesado|processado|completado|concluido|sucesso|termine|envoye|traite|inviato"
    "|completato|erledigt|fertig|gesendet|verzonden|verwerkt|ferdig|behandlet|sendt|.*(成功|完成|已发送)",
    Meaning.CANCELLED: "cancelado|annule|annullato|abgebrochen|geannuleerd|avbrutt|.*取消",
}
_PARTS = (
    ("exhaust|exceed|dead|(no|non|not)retry|permanent", Meaning.FAILED),
    ("retry|again|temp.*(fail|err)|(fail|error)ing$", Meaning.WAITING),
    ("fail|err(or|$)|invalid|fault|exception", Meaning.FAILED),
    ("cancel|skip|abort", Meaning.CANCELLED),
    (
        "(?<!sus)pend|queued|sched|ready|wait|^new|^approved$|^open$|^(un|not).*(ed|sent)$|^to(be)?[a-z]{3}",
        Meaning.WAITING,
    ),
    ("^(?!un|in|not).*(succe|complete|done|finish|sent|delivered|published|processed)", Meaning.SUCCEEDED),
    ("^(?!.*(wait|pend|miss|warn)).*(ing|progress|started|claimed|locked)$|^run|^dequeue$", Meaning.RUNNING),
)
_MEANINGS = {
    meaning: re.compile("|".join(filter(None, (pattern, _IN_OTHER_LANGUAGES.get(meaning)))))
    for meaning, pattern in _PATTERNS.items()
}


def meaning_of(value: str) -> Meaning | None:
    word = re.sub("^(job|task|status|state)+", "", plain(value))
    return next((meaning for meaning, pattern in _MEANINGS.items() if pattern.fullmatch(word)), None)


def likely_meaning_of(value: str) -> Meaning | None:
    """By a part of the word, as of `upload_failed` or `rendering`."""
    return next((meaning for part, meaning in _PARTS if re.search(part, plain(value))), None)


def is_for_good(failure: str) -> bool:
    return bool(re.fullmatch(_FOR_GOOD, plain(failure)))


def is_a_retry(waiting: str) -> bool:
    return bool(re.fullmatch(f"{_AGAIN}|.*retry.*", plain(waiting)))


def put_off(waiting: list[str]) -> list[str]:
    """The words that mean later. Beside 'delayed' alone, 'scheduled' is the word for now."""
    delayed = [value for value in waiting if plain(value) == "delayed"]
    scheduled = [value for value in waiting if plain(value) == "scheduled"]
    if any(value not in (*delayed, *scheduled) and not is_a_retry(value) for value in waiting):
        return [*delayed, *scheduled]
    return delayed if scheduled else []


def is_handed_over(value: str) -> bool:
    """Beside another word for a new or a finished job, it may mean one that was passed to its worker."""
    return plain(value) in ("queued", "enqueued", "sent", "dispatched", "delivered", "published", "consumed")


def may_be_a_failure(cancelled: str) -> bool:
    """Workers also use these words for a job that they gave up."""
    return plain(cancelled) in ("expired", "rejected", "killed", "terminated", "aborted", "dropped")


def is_a_machines(value: str) -> bool:
    """People's tasks are open, in progress or done, but seldom queued or locked."""
    return bool(
        re.fullmatch(
            "(en|de)?queued|processing|running|locked|claimed|leased|sending|.*retry.*", plain(value)
        )
    )


def is_unreleased(value: str) -> bool:
    """A person has yet to let it go."""
    return bool(re.fullmatch(_UNRELEASED, plain(value)))


def is_perhaps_not_yet(waiting: str) -> bool:
    return bool(re.fullmatch(_PERHAPS_NOT_YET, plain(waiting)))


MESSAGE = "message|msg|melding|meddeland|besked|nachricht|bericht|mensaje|mensage|messaggi"
NAME_HINT = (
    "queue|outbox|inbox|job|task|notif|staging|spool|pending|outgoing|work|deliver|mail|command|dead|dlq"
    f"|^scheduled|backlog|webhook|event|{MESSAGE}|^fila|^cola|pendi?ente"
)
"""A table with none of these in its name is examined only for a worker's column or a claim."""

_ITEMS = "(items?|entry|entries|messages?|events?|jobs?|tasks?|records?|entity|table)?"
_QUEUE_NAME = re.compile(
    f"(queue|spool|inbox|outgoing|backlog){_ITEMS}$|queues$|(job|task|work|mail|msg)q$|outbox|^(queued?|pending|outgoing).|(background|async|delayed|deferred|worker)(job|task)s?$"
    "|scheduled(message|e?mail|notification|sms)s?$"
)
_WORK_NAME = re.compile(
    f"job|task|queue|work|{MESSAGE}|event|notif|mail|webhook|deliver|command|staging|^(fila|cola)|pendi?entes?$"
)
_RECORD = re.compile("(history|histories|archived?s?|(?<!back)logs?|runs|results?|attempts|audits?|stats)$")
_COPY = re.compile(r"(backup|bak|copy|_old|Old|archived?|tmp|temp)[\d_]*$")
_DEAD = "(dead(letter)?(ed)?s?(queue)?|dlq|failed|poison)"


@lru_cache(maxsize=128)
def name_weight(table: str) -> int:
    """2 for a name that says queue, 1 for one that says work."""
    name = plain(table)
    return 2 if _QUEUE_NAME.search(name) else int(bool(_WORK_NAME.search(name)))


def is_plainly_a_queue(table: str) -> bool:
    return plain(table).endswith("queue")


def is_for_sending(table: str) -> bool:
    """Such a table seldom has a status for a row that is being worked on."""
    return bool(re.search(f"outbox|inbox|mail|sms|notif|webhook|event|{MESSAGE}", plain(table)))


def is_a_record(table: str) -> bool:
    return bool(_RECORD.search(plain(table)))


def is_a_copy(table: str) -> bool:
    return bool(_COPY.search(table))


@lru_cache(maxsize=128)
def holds_dead_letters(table: str) -> bool:
    return bool(re.search(f"^{_DEAD}|{_DEAD}{_ITEMS}$", plain(table)))


def holds_dead_letters_of(table: str, queue: str) -> bool:
    def stem(name: str) -> str:
        return re.sub(f"(queue)?{_ITEMS}$", "", name) or name.removesuffix("s")

    rest = re.sub(_DEAD, "", plain(table), count=1)
    return holds_dead_letters(table) and (not rest or stem(rest) == stem(plain(queue)))
