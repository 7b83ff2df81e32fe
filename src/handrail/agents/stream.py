"""What the agent CLIs that print JSON Lines share: running one, and reading its events."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from handrail.agents import verdicts
from handrail.agents.base import AgentRequest, AgentResult, ToolCall
from handrail.agents.places import Places
from handrail.agents.prices import evenly, priced_by_turn
from handrail.agents.signs import startup_failure
from handrail.records.facts import Usage
from handrail.records.failures import Failure
from handrail.system.process import Finished
from handrail.system.text import decode, readable


class EventReader(ABC):
    """Follows one call. A provider fills in the attributes from each event, and gives a verdict."""

    def __init__(self, request: AgentRequest, own_folders: Iterable[Path] = ()) -> None:
        self.request = request
        self.places = Places(request, own_folders)
        self.tool_calls: dict[str, ToolCall] = {}  # by the provider's id, from when each starts
        self.usage = Usage()
        self.model = request.agent.model
        self.started = False  # whether any event came
        self.stopped_for: Failure | None = None  # setting it ends the agent at once
        self._released = count()
        self._announced: dict[str, tuple[int, ToolCall]] = {}  # with its number

    @abstractmethod
    def on_event(self, event: dict[str, Any]) -> None:
        """Take one event. It may index freely: a wrong shape fails the call, not the run."""

    @abstractmethod
    def verdict(self, finished: Finished) -> str | Failure | None:
        """The final answer or the failure, of a program that ended by itself."""

    def has_finished(self) -> bool:
        """Whether all that matters has been said, so that the program may be ended."""
        return False

    def priced_usage(self) -> Usage:
        """For a provider that gives no cost. A model's turn ends with each tool call."""
        turns = evenly(self.usage, len(self.tool_calls) + 1)
        return priced_by_turn(self.usage, turns, self.model, self.request.agent)

    def read_stderr(self, text: str) -> str:
        """Take what the events left out, once the program has ended. Gives the text to keep."""
        return text

    def read_line(self, line: bytes) -> bool:
        """Whether the agent may go on."""
        try:
            event = json.loads(decode(line))
        except (ValueError, RecursionError):
            return True  # a wrapper's banner, or the last line of a killed program
        if not isinstance(event, dict):
            return True
        self.started = True
        try:
            self.on_event(event)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            # Skipping it could hide a tool call from the role check.
            detail = f"an event could not be read ({error!r}):\n{readable(line)}"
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
                self._announced[new_key] = self._announced.pop(key)

    def _announce(self) -> None:
        """Again whenever a call changes: OpenCode names the tool first, and its arguments later."""
        for key, call in self.tool_calls.items():
            number, told = self._announced.get(key) or (len(self._announced) + 1, None)
            if call is not told:
                self._announced[key] = (number, call)
                self.request.on_tool_call(number, call)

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
        finished=reader.has_finished,
    )
    finished = replace(finished, stderr=reader.read_stderr(finished.stderr))
    verdict: str | Failure | None
    verdict = reader.stopped_for or verdicts.cut_short(finished, request.timeout)
    if not verdict and not reader.started and finished.exit_code >= 0:
        verdict = startup_failure(finished.stderr or finished.stdout)
    result = AgentResult(
        tool_calls=list(reader.tool_calls.values()),
        usage=reader.priced_usage(),
        model=reader.model,
        exit_code=finished.exit_code,
        command=argv,
        prompt=prompt,
        stdout=finished.stdout,
        stderr=finished.stderr,
    )
    return verdicts.conclude(result, verdict or reader.verdict(finished))
