"""A run's log as spans, under OpenTelemetry's GenAI conventions.

Ids derive from the log, so every reader finds the same spans. They hold names, codes and
amounts, and never a prompt, an answer, a command's output or a failure's text.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from handrail.records import events, inputs
from handrail.records.address import Address
from handrail.records.envelope import ContractId
from handrail.records.events import ENDED, Entry
from handrail.records.failures import Failure

_VENDORS = {"codex": "openai", "claude": "anthropic"}


@dataclass(slots=True)
class Span:
    id: int
    parent: int | None
    name: str
    attributes: dict[str, Any]  # None is left out
    start: float
    end: float = 0
    error: str | None = None

    def ended(self, time: float, cause: Failure | None = None, **own: Any) -> "Span":
        self.end = time
        self.attributes |= {f"handrail.{name}": value for name, value in own.items()}
        if cause:
            self.error = self.attributes["error.type"] = f"{cause.kind}: {cause.code}"
            self.attributes["handrail.failure.class"] = cause.class_
        return self


class Spans:
    def __init__(self, run: str, contract: ContractId) -> None:
        self._run, self._contract = run, contract
        self.trace_id = _number(run, 16)
        self._root: Span | None = None
        self._steps: dict[str, Span] = {}  # those that are open, by address
        self._attempts: dict[str, Span] = {}
        self._gates: dict[str, dict[str, list[float]]] = {}  # start and end, by step and effect

    def ended_by(self, entry: Entry) -> Iterator[Span]:
        """To be given every entry, in order."""
        event, root = entry.event, self._root
        if not root or (root.end and isinstance(event, inputs.Retried | inputs.CancelRequested)):
            self._open_root(entry)
        elif isinstance(event, events.RunChanged) and event.status in ENDED and not root.end:
            for spans in (self._attempts, self._steps):
                while spans:
                    yield spans.popitem()[1].ended(entry.time)
            yield root.ended(entry.time, event.error, status=event.status)
        elif entry.step:
            yield from self._in_step(entry.step, entry)

    def _open_root(self, entry: Entry) -> None:
        """A run that is retried after its end gets another, below the last."""
        name, version = self._contract.name, str(self._contract.version)
        facts = _gen_ai({"operation.name": "invoke_workflow", "workflow.name": name})
        facts["handrail.contract.version"] = version
        self._root = self._span(entry, f"invoke_workflow {name}", self._root, facts)

    def _in_step(self, step: str, entry: Entry) -> Iterator[Span]:
        attempt, time = self._attempts.get(step), entry.time
        match event := entry.event:
            case events.StepStarted() if step not in self._steps:
                address = Address.parse(step)
                # Without the path to it, since a lane's key is too varied for a name.
                name = f"step {Address(address.parts[-1:], address.aside)}"
                self._steps[step] = self._span(entry, name, self._parent(address), {})
            case events.CallStarted():
                self._attempts[step] = self._call(entry, event, self._steps.get(step))
            case events.CommandStarted(purpose="step"):
                self._attempts[step] = self._span(entry, "attempt", self._steps.get(step), {})
            case events.CommandStarted(purpose="gate"):
                self._gates.setdefault(step, {})[event.effect] = [time]
            case inputs.CommandFinished() | inputs.ProofFinished() | inputs.ChallengeTried():
                self._gates.get(step, {}).get(event.effect, []).append(time)
            case inputs.CallFinished() if attempt:
                yield from self._tools(entry, event, attempt)
            case events.AttemptFinished():
                if not self._attempts.pop(step, None) or not attempt:  # a question or a fan-out
                    parent = self._steps.get(step)
                    attempt = self._span(entry, "attempt", parent, {})
                    attempt.start = parent.start if parent else time
                yield from self._evals(entry, event, attempt, self._gates.pop(step, {}))
                yield attempt.ended(time, event.failure, proof=event.proof and event.proof.verdict)
            case events.StepFinished():
                for spans in (self._attempts, self._steps):
                    if span := spans.pop(step, None):
                        yield span.ended(time, event.error, status=event.status)

    def _parent(self, step: Address) -> Span | None:
        """The attempt that a judge judges, or the fan-out or `uses` step that a step is in."""
        above = step.own if step.aside else step.parent
        while above.parts:
            id = str(above.parent.step(above.name))  # of a lane, its fan-out
            if parent := self._attempts.get(id) or self._steps.get(id):
                return parent
            above = above.parent
        return None

    def _call(self, entry: Entry, call: events.CallStarted, parent: Span | None) -> Span:
        facts = {
            "operation.name": "invoke_agent",
            "agent.name": call.role,
            "provider.name": _VENDORS.get(call.provider, call.provider),
            "request.model": call.model,
        }
        own = {"handrail.agent": call.agent, "handrail.repair": call.repair}
        return self._span(entry, f"invoke_agent {call.role}", parent, _gen_ai(facts) | own)

    def _tools(self, entry: Entry, call: inputs.CallFinished, attempt: Span) -> Iterator[Span]:
        """The log has no times for them, so they stand at the call's end."""
        used = {
            "response.model": call.model,
            "usage.input_tokens": call.usage.input_tokens,
            "usage.output_tokens": call.usage.output_tokens,
            "usage.cache_read.input_tokens": call.usage.cached_tokens,
        }
        attempt.attributes |= _gen_ai(used) | {
            "handrail.usd": call.usage.usd,
            "handrail.reused_from": call.reused_from,
        }
        for index, tool in enumerate(call.tools, 1):
            facts = _gen_ai({"operation.name": "execute_tool", "tool.name": tool.name})
            span = self._span(entry, f"execute_tool {tool.name}", attempt, facts, index)
            yield span.ended(entry.time, denied=tool.denied)

    def _evals(
        self,
        entry: Entry,
        verdict: events.AttemptFinished,
        attempt: Span,
        gates: dict[str, list[float]],
    ) -> Iterator[Span]:
        for index, each in enumerate(verdict.evals, 1):
            facts = {
                "evaluation.name": each.name or each.type,
                "evaluation.score.label": "pass" if each.passed else "fail",
                "evaluation.score.value": each.score,
            }
            span = self._span(entry, f"eval {each.type}", attempt, _gen_ai(facts), index)
            times = gates.get(each.effect or "", [entry.time])
            span.start = times[0]
            yield span.ended(times[-1], None if each.passed else verdict.failure)

    def _span(
        self, entry: Entry, name: str, parent: Span | None, facts: dict[str, Any], index: int = 0
    ) -> Span:
        where = {
            "handrail.run": self._run,
            "handrail.step": entry.step,
            "handrail.attempt": entry.attempt,
        }
        id, parent = _number(f"{self._run}/{entry.seq}/{index}", 8), parent or self._root
        return Span(id, parent.id if parent else None, name, where | facts, entry.time)


def _gen_ai(facts: dict[str, Any]) -> dict[str, Any]:
    return {f"gen_ai.{name}": value for name, value in facts.items()}


def _number(name: str, size: int) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:size])
