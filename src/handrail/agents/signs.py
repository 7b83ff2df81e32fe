"""Reading a provider's error: which failure it is, and when it will be over."""

import re
import time
from collections.abc import Iterable

from handrail.agents import verdicts
from handrail.records.failures import Failure

_STATUS_CODES = {
    401: "no_login",
    402: "quota",
    403: "no_login",
    404: "unknown_model",
    408: "unavailable",
    429: "rate_limited",
}
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_AMOUNT = r"(\d{1,9}(?:\.\d+)?) ?(ms|[smhd])(?:ec(?:ond)?s?|in(?:ute)?s?|ours?|ays?)?(?![a-z]) ?"
# Several agents that start at once share a state folder, and a machine.
_PASSING_FAULT = (
    r"database (table )?is locked|SQLITE_BUSY|\b(EAGAIN|EBUSY|ETXTBSY|ELOCKED|ECONNRESET)\b"
    r"|temporarily unavailable|text file busy|lock file is already being held|pool timed out"
)


def client_error(status: int) -> str | None:
    """The failure code of an HTTP status in the 400s."""
    return _STATUS_CODES.get(status, "request_rejected") if 400 <= status < 500 else None


def classify(message: str, patterns: Iterable[tuple[str, str]], default: str = "crashed") -> str:
    """The failure code of the first (code, regular expression) that the message matches."""
    return next((code for code, sign in patterns if re.search(sign, message, re.I)), default)


def stated_wait(message: str) -> float | None:
    """The seconds in "try again in 11.054s", "will reset after 8h44m7s" and the like."""
    found = re.search(rf"(?i)(?:again|retry|resets?) (?:in|after) ((?:{_AMOUNT})+)", message)
    if not found:
        return None
    amounts = re.findall(_AMOUNT, found[1].lower())
    return sum(float(number) * _UNITS[unit] for number, unit in amounts)


def stated_end(message: str) -> float | None:
    wait = stated_wait(message)
    return None if wait is None else time.time() + wait


def startup_failure(output: str, **fields: int | None) -> Failure:
    """A fault that passes by itself is retried. Any other blocks until a person mends it."""
    code = "unavailable" if re.search(_PASSING_FAULT, output, re.I) else "startup_failed"
    return verdicts.agent_failure(code, output, **fields)
