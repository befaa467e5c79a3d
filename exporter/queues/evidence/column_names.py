"""The names that columns with each part in a queue commonly have, in any letter case or naming style."""

import re
from functools import lru_cache

from exporter.queues.evidence.words import plain, spellings

# In each list the likeliest comes first. Times are listed without an ending such as `at` or `time`.
DUE = spellings("""run runafter nextrun nextattempt nextretry nexttry retry retryafter available availableafter
    availablefrom visible visibleafter nextvisible vt scheduled scheduledfor schedule execute executeafter
    nextexecution nextexecute processafter process nextprocess notbefore runnotbefore deliver deliverafter
    nextdelivery send sendafter nextsend publishafter eta startafter perform performafter fire nextfire delayuntil
    delayeduntil deferuntil deferreduntil backoffuntil waituntil ready eligible nexteligible attempt attemptafter
    nextpoll scheduledrun scheduledstart scheduledsend tryafter doafter wake wakeup trigger post delayed
    proximatentativa proximointento proximaexecucao proximaejecucion agendado programado""")
LOOSELY_DUE = spellings("due execution after next planned")
CREATED = spellings("""created creation create enqueued queued enqueue pushed inserted insert insertion added occurred
    occured received submitted requested publication produced emitted raised generated gmtcreate ctime event
    creado criado criacao creacion""")
ENQUEUED = spellings("enqueued queued")
DONE = spellings("""finished completed completion complete processed done ended end finish published dispatched
    sent delivered handled consumed acked acknowledged relayed executed succeeded successful success synced
    performed forwarded publicado enviado procesado processado""")
EVEN_IF_FAILED = DONE[:9]
FAILED = spellings(
    "dead deadlettered deadletter discarded abandoned gaveup poisoned parked failed errored fail failure"
)
TAKEN = spellings("""locked lock claimed claim reserved leased picked pickedup taken fetched acquired checkedout
    dequeued processing processingstarted token heartbeat lastheartbeat""")
STARTED = spellings("started start began running runstarted executionstarted")
TOUCHED = spellings("lastattempt lastattempted attempted updated modified update lastupdated lastmodified")
LEASE = spellings("""lockeduntil lockuntil leaseuntil leaseduntil leaseexpires leaseexpiry leaseexpiration
    leaseexpire lockexpires lockexpiry lockexpiration lockexp claimeduntil claimuntil claimexpires reserveduntil
    invisibleuntil processinguntil leasedeadline visibilitydeadline""")
REMOVED = spellings("deleted archived cancelled canceled superseded skipped aborted revoked")
TAKER = spellings("""lockedby claimedby reservedby leasedby pickedby takenby leaseowner lockowner lockid
    locktoken lockkey claimtoken claimid leaseid leasetoken workerid worker workername processorid pid
    workerpid consumerid processingby assignedworker receipt receipthandle""")
TAKEN_FLAG = spellings(
    "locked picked claimed processing inprogress running reserved taken inflight popped grabbed leased"
)
ACTIVE_FLAG = spellings("active enabled")
WAITING_FLAG = spellings("pending queued unprocessed available unsent")
ATTEMPTS = spellings("""attempts attempt attemptcount attemptscount attemptsmade numattempts attemptnumber
    retries runcount retrycount retriescount numretries retrytimes retryattempts retried retry tries trycount failcount
    failurecount failures errorcount deliverycount deliveryattempts sendattempts publishattempts processingattempts
    receivecount sendcount dequeuecount readct numberofretries numberofattempts currentattempt
    timesprocessed timestried timesfailed failedcount readcount intentos tentativas""")
MOST_ATTEMPTS = spellings("""maxattempts maxretries maxtries maxretry maxretrycount maxattempt maxattemptcount
    retrylimit attemptlimit attemptsmax maximumattempts""")
DELAY = spellings("delay delayseconds delaysecs delaysec secondsdelay")
ATTEMPTS_LEFT = spellings(
    "attemptsleft retriesleft remainingattempts retriesremaining attemptsavailable attemptsremaining"
)
QUEUE = spellings("queue queuename qname lane tube queuetype")
TASK = spellings("""task taskname tasktype jobtype jobname jobclass jobkind taskkind classname eventtype
    eventname messagetype kind type topic action operation""")
PAYLOAD = re.compile(
    "payload|args?$|argument|kwargs|params|parameters|body|^(job|task|event|message)?(data|content|json)?$"
    "|^(handler|input|msg|command|envelope|customdata|request|value)$|^(job|task|outbox|queue)(data|info|spec|details)$"
)
STATUS = re.compile(
    "(job|task|queue|process|processing|outbox|publish|delivery|send|event|message)?(status|state)(id|name)?"
)
OTHER_STATUS = re.compile(
    "(?!.*(http|response|last|prev|old|saga|order)).*(status|state)|stage|phase|estado|statut"
)

_TIME_WORDS = frozenset(spellings("at on time timestamp datetime date ts dt tm utc gmt when"))
_UNIT_WORDS = frozenset(spellings("ms msc msec millis milliseconds us micros sec secs seconds epoch unix"))
_FOREIGN_TIME_WORDS = frozenset(spellings("em en para fecha data"))
_FILLERS = _TIME_WORDS | _UNIT_WORDS | _FOREIGN_TIME_WORDS
_RUN_TOGETHER = re.compile(
    "(at|(?<![ij])on|datetime|timestamp|time|date)(utc|ms)?$|^(time|date)(?!out|s(?!ta|cheduled|ent|ubmit))"
)
_OF_THE_PAST = frozenset(spellings("last prev previous first original"))
_OF_ATTEMPTS = frozenset(
    spellings(
        "attempt attempts retry retries tries try tried failures requeue requeues redelivery deliveries"
    )
)
_OF_A_POLICY = frozenset(
    spellings("delay interval timeout backoff wait after period policy strategy id factor")
)

HINTS = frozenset(
    (
        *ATTEMPTS,
        *MOST_ATTEMPTS,
        *ATTEMPTS_LEFT,
        *TAKER,
        *QUEUE[:2],
        "payload",
        *(stem + end for stem in STARTED[:2] for end in ("at", "time")),
        *(stem + end for stem in ENQUEUED for end in ("", "at")),
        *(stem + end for stem in (*DUE, *LEASE, *TAKEN[:6], "processed") for end in ("", "at", "on", "time")),
    )
)
"""Plain names for which a table is examined."""


@lru_cache(maxsize=512)
def parts(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name))


def time_stems(name: str) -> set[str]:
    """Its name without the words that only say that it is a time."""
    kept = "".join(word for word in parts(name) if word not in _FILLERS)
    return {kept if name.isascii() else name, _RUN_TOGETHER.sub("", plain(name), count=1)}


def last_stems(name: str) -> set[str]:
    """Of `email_sent_at` or `job_next_run`, the closing words."""
    kept = [word for word in parts(name) if word not in _FILLERS]
    if not _OF_THE_PAST.isdisjoint(kept):
        return set()
    return {"".join(kept[start:]) for start in range(1, len(kept))} | (
        {"nextrun"} if kept[:1] == ["next"] else set()
    )


def stems_by_words(name: str) -> set[str]:
    """The usual name for a time such as `lock_valid_till` or `earliest_retry`, by the words in it."""
    text = " ".join(parts(name))
    if _OF_THE_PAST.intersection(parts(name)):
        return set()
    if re.search(r"\b(lock|leas|claim|reserv|grab|visibility|invisible|hold)", text):
        return (
            {LEASE[-1]}
            if re.search(r"until|til+\b|expir|deadline|timeout|\b(end|ends|to|exp)\b", text)
            else {TAKEN[0]}
        )
    if re.search(r"\bdead|\bdlq|g[ai]ven? up|permanent", text):
        return {FAILED[0]} if "deadline" not in text else set()
    is_due = re.search(
        r"\b(next|retry|trigger\b|sched|avail|earliest|delay|defer|postpon|snooz|backoff|after\b|not before)",
        text,
    )
    return {DUE[-1]} if is_due and not re.search("expir|delet|timeout|deadline|stale", text) else set()


def flag_words(name: str) -> set[str]:
    """The usual name for a flag such as `being_worked` or `email_sent`."""
    text = " ".join(parts(name))
    if re.search(
        r"\bbeing\b|in (progress|process|flight|use)|\b(busy|working|sending|publishing|executing|leased)$",
        text,
    ):
        return {TAKEN_FLAG[0]}
    if re.search(r"^(is )?(needs?|to) (be )?(process|send|sent|publish|sync|deliver)", text):
        return {WAITING_FLAG[0]}
    if re.search(r"\b(dead|dlq)\b|permanent", text):
        return {FAILED[0]}
    if re.search(r"^(is )?(sent|published|pushed|forwarded|synced) to ", text):
        return {"sent"}
    return set() if re.search(r"\b(not|un|if|when|on|after|should)\b", text) else last_stems(name)


def says_time(name: str) -> bool:
    words = parts(name)
    is_a_moment = not _TIME_WORDS.isdisjoint(words) or bool(_RUN_TOGETHER.search(plain(name)))
    return is_a_moment or not {"epoch", "unix", "after", "until", "before", "for", "vt", "eta"}.isdisjoint(
        words
    )


def attempt_words(name: str) -> set[str]:
    """The usual name for a counter such as `failed_attempts` or `max_delivery_attempts`."""
    words = set(parts(name))
    if words.isdisjoint(_OF_ATTEMPTS) or words & (
        _OF_A_POLICY | _TIME_WORDS | _UNIT_WORDS | {"next", "login"}
    ):
        return set()
    if words & {"max", "maximum", "limit", "allowed"}:
        return {MOST_ATTEMPTS[-1]}
    return {ATTEMPTS_LEFT[-1] if words & {"left", "remaining", "available"} else ATTEMPTS[-1]}
