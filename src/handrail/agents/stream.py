"""What the agent CLIs that print JSON Lines share: running one, and reading its events."""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from handrail.agents import verdicts
from handrail.agents.base import AgentRequest, AgentResult, ToolCall
from handrail.agents.prices import priced
from handrail.records.facts import Usage
from handrail.records.failures import Failure
from handrail.system.process import Finished

_VERSION_SECONDS = 20
_STATUS_CODES = {401: "no_login", 402: "quota", 403: "no_login", 404: "unknown_model"}
_STATUS_CODES |= {408: "unavailable", 429: "rate_limited"}
_versions: dict[tuple[str, ...], str] = {}


class EventReader(ABC):
    """Follows one call. A provider fills in the attributes from each event, and gives a verdict."""

    def __init__(self, request: AgentRequest) -> None:
        self.request = request
        self.tool_calls: dict[str, ToolCall] = {}  # by the provider's id, from when each starts
        self.usage = Usage()
        self.model = request.agent.model
        self.started = False  # whether any event came
        self.stopped_for: Failure | None = None  # setting it ends the agent at once
        self._released = count()
        self._announced: set[str] = set()

    @abstractmethod
    def on_event(self, event: dict[str, Any]) -> None:
        """Take one event. It may index freely: a wrong shape fails the call, not the run."""

    @abstractmethod
    def verdict(self, finished: Finished) -> str | Failure | None:
        """The final answer or the failure, of a program that ended by itself."""

    def read_stderr(self, text: str) -> str:
        """Take what the events left out, once the program has ended. Gives the text to keep."""
        return text

    def read_line(self, line: bytes) -> bool:
        """Whether the agent may go on."""
        try:
            event = json.loads(line.decode("utf-8", "replace"))
        except (ValueError, RecursionError):
            return True  # a wrapper's banner, or the last line of a killed program
        if not isinstance(event, dict):
            return True
        self.started = True
        try:
            self.on_event(event)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            # Skipping it could hide a tool call from the role check.
            detail = f"an event could not be read ({error!r}):\n{line.decode('utf-8', 'replace')}"
            self.stopped_for = verdicts.agent_failure("crashed", detail)
        self._announce()
        limit = self.request.permissions.max_tool_calls
        if limit is not None and len(self.tool_calls) > limit:
            self.stopped_for = verdicts.too_many_tool_calls(limit)
        return self.stopped_for is None

    def release_id(self, key: str) -> None:
        """Some servers give each turn's call the same id. The earlier call must stay in the log."""
        if key in self.tool_calls:
            new_key = f"{key} {next(self._released)}"
            self.tool_calls[new_key] = self.tool_calls.pop(key)
            if key in self._announced:
                self._announced ^= {key, new_key}

    def _announce(self) -> None:
        if len(self._announced) == len(self.tool_calls):
            return
        for key, call in self.tool_calls.items():
            if key not in self._announced:
                self._announced.add(key)
                self.request.on_tool_call(call)

    def relative(self, path: str) -> str:
        """A path as ToolUse wants it: relative to the checkout, or absolute outside it."""
        checkout = self.request.checkout
        full = Path(os.path.normpath(os.path.join(checkout or "", path)))
        for root in (checkout, checkout.resolve()) if checkout else ():
            if full.is_relative_to(root):
                return str(full.relative_to(root))
        return str(full)


def run_cli(
    reader: EventReader, argv: list[str], env: Mapping[str, str], prompt: str
) -> AgentResult:
    """Run the CLI in the checkout, or else in an empty folder, with the prompt on its stdin."""
    request = reader.request
    finished = request.launcher.run(
        argv,
        cwd=request.checkout,
        env=env,
        timeout=request.timeout,
        stdin=prompt.encode("utf-8"),
        on_line=reader.read_line,
    )
    finished = replace(finished, stderr=reader.read_stderr(finished.stderr))
    verdict: str | Failure | None
    verdict = reader.stopped_for or verdicts.cut_short(finished, request.timeout)
    if not verdict and not reader.started and finished.exit_code >= 0:
        verdict = verdicts.agent_failure("startup_failed", finished.stderr or finished.stdout)
    result = AgentResult(
        tool_calls=list(reader.tool_calls.values()),
        usage=priced(reader.usage, reader.model, request.agent),
        model=reader.model,
        exit_code=finished.exit_code,
        command=argv,
        prompt=prompt,
        stdout=finished.stdout,
        stderr=finished.stderr,
    )
    return verdicts.conclude(result, verdict or reader.verdict(finished))


def program_version(
    request: AgentRequest, program: Sequence[str], env: Mapping[str, str]
) -> str | None:
    """What `PROGRAM --version` says. It is asked once in each of our processes."""
    key = tuple(program)
    if key not in _versions:
        timeout = min(request.timeout, _VERSION_SECONDS)
        argv = [*program, "--version"]
        said = request.launcher.run(argv, cwd=request.checkout, env=env, timeout=timeout)
        found = re.search(r"\d+\.\d+[\w.+-]*", said.stdout)
        _versions[key] = found[0] if found and not said.exit_code else ""
    return _versions[key] or None


def client_error(status: int) -> str | None:
    """The failure code of an HTTP status in the 400s."""
    return _STATUS_CODES.get(status, "request_rejected") if 400 <= status < 500 else None


def classify(message: str, patterns: Iterable[tuple[str, str]], default: str = "crashed") -> str:
    """The failure code of the first (code, regular expression) that the message matches."""
    return next((code for code, sign in patterns if re.search(sign, message, re.I)), default)
