"""A scenario's script in the place of agents, of commands with outside effects, and of time."""

import json
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from msgspec import structs, to_builtins

from handrail.agents import verdicts
from handrail.agents.base import AgentRequest, AgentResult, ToolCall
from handrail.contract.building.values import seconds
from handrail.contract.document import listed
from handrail.contract.problems import Problem, Where
from handrail.core.gates.command import ON_CHECKPOINT
from handrail.effects.context import Workdir
from handrail.effects.executor import Executor
from handrail.engines.options import Clock
from handrail.records.effects import Call, RunCommand
from handrail.records.facts import ToolUse, Usage
from handrail.records.failures import Failed, HandrailError, Stopped, failure
from handrail.system.process import Finished
from handrail.system.sandbox import Sandbox
from handrail.system.tree import missing_program
from handrail.testing import files
from handrail.testing.addresses import Addresses, compensation_of
from handrail.testing.checks import each_of, tests_gates
from handrail.testing.document import (
    AttemptDoc,
    FaultDoc,
    GateResultDoc,
    ResultDoc,
    ToolDoc,
    UsageDoc,
    given,
)
from handrail.testing.scenario import Scenario

INSIDE = "HANDRAIL_SCENARIO"  # set for real commands, so that a gate does not run scenarios again
NO_SCRIPT = "no_script"


class Scripted(NamedTuple):
    doc: AttemptDoc
    where: Where


class ScriptedExecutor(Executor, Clock):
    """Entry N of a step's script is its attempt N. Time moves only when it is told to."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.addresses = scenario, Addresses(scenario.workflow)
        self.script = {
            address: [Scripted(*each) for each in each_of(entries, ("script", address))]
            for address, entries in scenario.doc.script.items()
        }
        self.problems: list[Problem] = []
        self.used: set[Where] = set()
        self.seen: dict[tuple[str, int], dict[str, Any]] = {}  # what each attempt was given
        self.cancel: Callable[[], None] = lambda: None
        self._counts: Counter[object] = Counter()
        self._now = 0.0
        self._tests_gates = {gate.name for gate in tests_gates(scenario.workflow)}

    def now(self) -> float:
        self._now = self._now or time.time()
        return self._now

    def skip_to(self, moment: float) -> None:
        self._now = max(self.now(), moment)

    def watch(self) -> None:
        """Called by the engine between its writes."""

    def entries(self, address: str) -> list[Scripted] | None:
        return self.script.get(address, self.script.get(self.addresses.general(address)))

    def entry(self, address: str, attempt: int) -> Scripted | None:
        entries = self.entries(address) or []
        return entries[attempt - 1] if attempt <= len(entries) else None

    def call(self, effect: Call, request: AgentRequest) -> AgentResult:
        assert effect.step and effect.attempt
        seen = {"agent": effect.agent.name, "envelope": to_builtins(effect.envelope)}
        self.seen[effect.step, effect.attempt] = seen
        doc = self._act(effect.step, effect.attempt, request.checkout)
        usage, tools = doc.usage or UsageDoc(), [ToolCall(_use(tool)) for tool in doc.tools]
        result = AgentResult(tool_calls=tools, usage=Usage(usage.tokens, 0, None, usage.usd))
        try:
            self._raise_fault(doc, request.launcher.stop)
        except Failed as failed:
            return verdicts.conclude(result, failed.failure)
        answer = {} if doc.answer is None else doc.answer
        whole = answer if isinstance(answer, str) else {"status": "success", **answer}
        return verdicts.conclude(result, _text(whole))

    def scripts(self, gate: RunCommand) -> bool:
        entry = self.entry(gate.step or "", gate.attempt or 1)
        results = each_of(entry.doc.gates.get(gate.name, []), ()) if entry else ()
        return bool(self.scenario.doc.tests) or any(not result.fault for result, _ in results)

    def run(self, effect: RunCommand, workdir: Workdir, stdin: bytes, sandbox: Sandbox) -> Finished:
        result = (
            self._gate(effect, workdir)
            if effect.purpose == "gate"
            else self._command(effect, workdir)
        )
        if result is None:
            inside = replace(workdir, env=workdir.env | {INSIDE: "1"})
            return super().run(effect, inside, stdin, sandbox)
        if result.fault == "command_timeout":
            return Finished(-9, _text(result.stdout), result.stderr, False, "timeout")
        if result.fault == "missing_program":
            raise missing_program((effect.name.split() or ["sh"])[0].rpartition("/")[2])
        self._raise_fault(result, workdir.launcher.stop)
        return Finished(result.exit, _text(result.stdout), _text(result.stderr), False, "exit")

    def _gate(self, effect: RunCommand, workdir: Workdir) -> ResultDoc | None:
        if effect.tree == effect.base and effect.name in self._tests_gates:
            before = self.scenario.doc.tests
            result = GateResultDoc(tests=before) if before else None
        else:
            result = self._gate_result(effect)
        if not result and self._asks_who_is_to_blame(effect):
            return ResultDoc()
        if result and result.tests and workdir.path:
            files.report_tests(workdir.path, result.tests)
            return structs.replace(result, exit=result.exit or int(bool(result.tests.failed)))
        return result

    def _asks_who_is_to_blame(self, effect: RunCommand) -> bool:
        """Where a gate's failure is scripted, the checkpoint passes, so the change is to blame."""
        entry = self.entry(effect.step or "", effect.attempt or 1)
        name = effect.name.removesuffix(ON_CHECKPOINT)
        return name != effect.name and entry is not None and name in entry.doc.gates

    def _gate_result(self, effect: RunCommand) -> GateResultDoc | None:
        """One result holds for each run of the gate. After the last of a list, it really runs."""
        entry = self.entry(effect.step or "", effect.attempt or 1)
        if not entry or (written := entry.doc.gates.get(effect.name)) is None:
            return None
        results = list(each_of(written, (*entry.where, "gates", effect.name)))
        turn = self._count(effect.step, effect.attempt, effect.name)
        for result, where in results[turn - 1 if isinstance(written, list) else 0 :]:
            self.used.add(where)
            return result  # type: ignore[no-any-return]
        return None

    def _command(self, effect: RunCommand, workdir: Workdir) -> ResultDoc | None:
        address, attempt, is_step = effect.step or "", effect.attempt or 1, effect.purpose == "step"
        if not is_step:
            address = compensation_of(address) if address else "finally"
            attempt = self._count(address)
        self.seen[address, attempt] = {
            "command": json.loads(json.dumps(to_builtins(effect.command)))
        }
        if self.entries(address) is not None or (is_step and self._reaches_outside(effect)):
            return self._act(address, attempt, workdir.path)
        return None if is_step else ResultDoc()

    def _reaches_outside(self, effect: RunCommand) -> bool:
        """A compensation never runs here, so neither may the command that it would undo."""
        target = self.addresses.find(effect.step or "")
        return bool(effect.once or not target or target.step.compensate)

    def _count(self, *key: object) -> int:
        self._counts[key] += 1
        return self._counts[key]

    def _act(self, address: str, attempt: int, checkout: Path | None) -> AttemptDoc:
        if not (entry := self.entry(address, attempt)):
            where = entries[-1].where if (entries := self.entries(address)) else ("script",)
            self._halt(where, f"{address} has no script for attempt {attempt}")
        self.used.add(entry.where)
        self._apply(entry, checkout)
        self.skip_to(self.now() + seconds(entry.doc.takes or 0))
        return entry.doc

    def _apply(self, entry: Scripted, checkout: Path | None) -> None:
        if entry.doc.write or entry.doc.patch:
            try:
                if not checkout:
                    raise HandrailError("this attempt has no checkout, so it can change no file")
                files.change(checkout, entry.doc.write, entry.doc.patch)
            except HandrailError as error:
                self._halt(entry.where, str(error))

    def _halt(self, where: Where, message: str) -> NoReturn:
        """The scenario has failed, whatever the contract would make of it. Pauses the run."""
        if not self.problems:
            self.problems.append(self.scenario.problem(where, message))
        raise Failed(failure("environment_error", NO_SCRIPT, detail=message))

    def _raise_fault(self, result: ResultDoc, stop: threading.Event) -> None:
        match fault := result.fault:
            case "cancel":
                self.cancel()
                stop.wait()
                raise Stopped
            case "interrupted":
                raise Stopped
            case FaultDoc():
                reserved = ("hint", "detail", "retry_at")
                fields = {k: v for k, v in fault.fields.items() if k not in reserved}
                raise Failed(failure(fault.kind, fault.code, **fields))
            case str():
                raise Failed(verdicts.agent_failure(fault))


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return files.with_secrets(text)


def _use(tool: ToolDoc) -> ToolUse:
    kind: Any
    kind, value = next(iter(given(tool).items()))
    if kind in ("read", "write"):
        return ToolUse(kind, kind, paths=tuple(listed(value)), denied=tool.denied)
    name, command = (kind, value) if kind == "shell" else (value, None)
    return ToolUse(kind, name, command, denied=tool.denied)
