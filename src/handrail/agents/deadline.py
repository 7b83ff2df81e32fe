"""One time limit for a call that is made of many waits."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace

from handrail.agents import verdicts
from handrail.agents.base import AgentRequest
from handrail.records.failures import Failed, Failure, Stopped


class _StopOrLate(threading.Event):
    def __init__(self, stop: threading.Event, seconds: float) -> None:
        super().__init__()
        self._stop, self._end = stop, time.monotonic() + seconds

    def is_set(self) -> bool:
        return self._stop.is_set() or time.monotonic() >= self._end


def within_timeout(
    request: AgentRequest, work: Callable[[AgentRequest], str | Failure | None]
) -> str | Failure | None:
    """The verdict of `work`, whose launcher also stops when the request's time is up."""
    launcher = replace(request.launcher, stop=_StopOrLate(request.launcher.stop, request.timeout))
    try:
        return work(replace(request, launcher=launcher))
    except Failed as error:
        return error.failure
    except Stopped:
        if request.launcher.stop.is_set():
            raise
        return verdicts.timed_out(request.timeout)
