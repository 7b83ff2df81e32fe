"""Whether a failed attempt is tried again, how soon, and what it is told."""

import zlib
from collections import Counter

from handrail.core.candidate import Candidate
from handrail.core.visit import Visit
from handrail.records import events, limits
from handrail.records.envelope import Feedback
from handrail.records.failures import Failed, Failure

_LONGEST_BACKOFF = 60.0
_SHORTEST_WAIT = 0.1
_OUTAGES = ("rate_limited", "unavailable")
REJECTED_DIFF = "The rejected diff:\n"


class Tries:
    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self._spent: Counter[str] = Counter()
        self._rejected: set[tuple[str | None, str]] = set()
        self._outage_began: float | None = None
        self._waits = 0

    def allow(self, cause: Failure) -> bool:
        allowed = self._visit.step.retries
        has_total = allowed.total is None or self._spent.total() < allowed.total
        return has_total and bool(self._spent[cause.class_] < getattr(allowed, cause.class_))

    def spend(self, cause: Failure, *, back_off: bool = True) -> float:
        """The time of the next attempt. Raises Failed if there is to be none."""
        visit = self._visit
        if cause.class_ != "tool":
            visit.told = feedback_for(cause, visit)
            self._outage_began, self._waits = None, 0
        if self._repeats_itself(cause) or cause.code == "step_timeout" or not self.allow(cause):
            raise Failed(cause)
        delay = self.delay(cause) if cause.class_ == "tool" and back_off else 0
        self._spent[cause.class_] += 1
        return self._schedule(cause, delay)

    def wait_out(self, cause: Failure, *, back_off: bool) -> float | None:
        """The time of a free attempt, while an outage is younger than `retries.wait`."""
        now, wait = self._visit.run.kernel.now, self._visit.step.retries.wait
        if cause.code not in _OUTAGES or not wait:
            return None
        if self._outage_began is None:
            self._outage_began = now
        if max(now, cause.retry_at or 0) >= self._outage_began + wait:
            return None
        # With no backoff at all, waiting would be calling without pause.
        delay = max(self.delay(cause), _SHORTEST_WAIT) if back_off else 0
        self._waits += back_off
        return self._schedule(cause, delay)

    def _schedule(self, cause: Failure, delay: float) -> float:
        self._visit.emit(events.RetryScheduled(cause.class_, delay))
        return self._visit.run.kernel.now + delay

    def delay(self, cause: Failure) -> float:
        visit, first = self._visit, self._visit.step.retries.backoff
        doublings = min(self._spent["tool"] + self._waits, 30)
        delay = min(first * 2.0**doublings, max(first, _LONGEST_BACKOFF))
        # Spread lanes out, by an amount that a replay finds again.
        jitter = zlib.crc32(f"{visit.run.id}{visit.address}{visit.attempt}".encode()) / 2**32
        asked = (cause.retry_at or 0) - visit.run.kernel.now
        return round(max(delay * (1 + jitter / 4), asked), 3)

    def _repeats_itself(self, cause: Failure) -> bool:
        """The same files, refused for the same reason: another try would end no differently."""
        candidate = self._visit.candidate
        if cause.class_ != "logic" or not candidate or not candidate.diff.facts.paths:
            return False
        seen = (candidate.tree, cause.message) in self._rejected
        self._rejected.add((candidate.tree, cause.message))
        return seen


def feedback_for(cause: Failure, visit: Visit | None = None) -> Feedback:
    parts = [limits.trim(cause.detail, limits.FEEDBACK_CHARS)] if cause.detail else []
    rejected = visit.candidate if visit else None
    if rejected and rejected.summary and rejected.summary != cause.detail:
        parts.append(_own_summary(rejected.summary))
    if rejected and (patch := rejected.diff["patch"]):
        parts.append(REJECTED_DIFF + limits.trim(patch, limits.FEEDBACK_CHARS))
    return Feedback(cause.message, cause.hint, "\n\n".join(parts) or None)


def feedback_to_mend(cause: Failure, rejected: Candidate) -> Feedback:
    """The agent has the files, so it needs no diff."""
    parts = [
        limits.trim(cause.detail or "", limits.FEEDBACK_CHARS),
        rejected.summary and _own_summary(rejected.summary),
        "That attempt's changes are still in the checkout, uncommitted. Go on from them.",
    ]
    return Feedback(cause.message, cause.hint, "\n\n".join(filter(None, parts)))


def _own_summary(summary: str) -> str:
    return f"That attempt's own summary:\n{limits.trim(summary, limits.FEEDBACK_CHARS)}"
