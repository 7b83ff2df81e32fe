"""Whether a failed attempt is tried again, how soon, and what it is told."""

import zlib
from collections import Counter

from handrail.core.visit import Visit
from handrail.records import events, limits
from handrail.records.envelope import Feedback
from handrail.records.failures import Failed, Failure

_LONGEST_BACKOFF = 60.0


class Tries:
    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self._spent: Counter[str] = Counter()
        self._rejected: set[tuple[str | None, str]] = set()

    def spend(self, cause: Failure, *, back_off: bool = True) -> float:
        """The time of the next attempt. Raises Failed if there is to be none."""
        visit, allowed = self._visit, self._visit.step.retries
        if cause.class_ != "tool":
            visit.told = feedback_for(cause, visit)
        if (
            self._repeats_itself(cause)
            or cause.code == "step_timeout"
            or self._spent[cause.class_] >= getattr(allowed, cause.class_)
            or (allowed.total is not None and self._spent.total() >= allowed.total)
        ):
            raise Failed(cause)
        delay = self.delay(cause) if cause.class_ == "tool" and back_off else 0
        self._spent[cause.class_] += 1
        visit.emit(events.RetryScheduled(cause.class_, delay))
        return visit.run.kernel.now + delay

    def delay(self, cause: Failure) -> float:
        visit, first = self._visit, self._visit.step.retries.backoff
        delay = min(first * 2.0 ** min(self._spent["tool"], 30), max(first, _LONGEST_BACKOFF))
        # Spread lanes out, by an amount that a replay finds again.
        jitter = zlib.crc32(f"{visit.run.id}{visit.address}{visit.attempt}".encode()) / 2**32
        asked = (cause.retry_at or 0) - visit.run.kernel.now
        return round(max(delay * (1 + jitter / 4), asked), 3)

    def _repeats_itself(self, cause: Failure) -> bool:
        candidate = self._visit.candidate
        if cause.class_ != "logic" or not candidate or not candidate.diff.facts.paths:
            return False
        seen = (candidate.tree, cause.message) in self._rejected
        self._rejected.add((candidate.tree, cause.message))
        return seen


def feedback_for(cause: Failure, visit: Visit | None = None) -> Feedback:
    parts = [limits.trim(cause.detail, limits.FEEDBACK_CHARS)] if cause.detail else []
    if visit and visit.candidate and (patch := visit.candidate.diff["patch"]):
        parts.append(f"The rejected diff:\n{limits.trim(patch, limits.FEEDBACK_CHARS)}")
    return Feedback(cause.message, cause.hint, "\n\n".join(parts) or None)
