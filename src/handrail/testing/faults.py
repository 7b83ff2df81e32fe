"""A passing scenario again, with one step made to fail in one way."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from msgspec import structs

from handrail.agents.base import AgentRequest, AgentResult
from handrail.contract.model import AgentWork, CommandWork, Question, Step
from handrail.effects.context import Workdir
from handrail.records import events
from handrail.records.effects import Call, RunCommand
from handrail.records.failures import Stopped
from handrail.system.process import Finished
from handrail.system.sandbox import Sandbox
from handrail.testing.addresses import Addresses
from handrail.testing.document import AttemptDoc
from handrail.testing.player import Crash, play
from handrail.testing.runner import Verdict
from handrail.testing.scripted import Scripted, ScriptedExecutor

_CRASH = AttemptDoc(fault="interrupted")
_IN_AN_AGENT = {
    "format": AttemptDoc(answer="This is not JSON."),
    "tool": AttemptDoc(fault="provider_timeout"),
    "logic": AttemptDoc(answer={"status": "failed"}),
    "blocked": AttemptDoc(fault="quota"),
    "crash": _CRASH,
}
_IN_A_COMMAND = {
    "format": AttemptDoc(stdout="This is not JSON."),
    "tool": AttemptDoc(fault="command_timeout"),
    "logic": AttemptDoc(exit=1),
    "blocked": AttemptDoc(fault="missing_program"),
    "crash": _CRASH,
}


def rows(passed: list[Verdict]) -> Iterator[list[str]]:
    """Step, fault, and how the run ends if it strikes once and if it strikes every time."""
    addresses = Addresses(passed[0].scenario.workflow)
    reached: dict[str, tuple[Verdict, str]] = {}
    for verdict in sorted(passed, key=_detours):
        for entry in verdict.log:
            if isinstance(entry.event, events.StepStarted) and entry.step:
                reached.setdefault(addresses.general(entry.step), (verdict, entry.step))
    for name, step, _ in addresses.targets:
        if name not in reached:
            yield [name, "-", "no scenario reaches it", "-"]
            continue
        verdict, address = reached[name]
        for fault, doc in _faults(step).items():
            endings = (_ending(_Injecting(verdict, address, doc, every)) for every in (False, True))
            yield [address, fault, *endings]


def _detours(verdict: Verdict) -> tuple[bool, int, int]:
    doc, ends = verdict.scenario.doc, [entry.event for entry in verdict.log]
    failures = sum(isinstance(e, events.AttemptFinished) and bool(e.failure) for e in ends)
    return doc.expect.status != "succeeded", len(doc.then), failures


def _faults(step: Step) -> dict[str, AttemptDoc]:
    match step.work:
        case AgentWork():
            return _IN_AN_AGENT
        case CommandWork():
            return {k: doc for k, doc in _IN_A_COMMAND.items() if step.output or k != "format"}
        case Question():
            return {"no reply": AttemptDoc(expires=bool(step.timeout))}
    return {}  # a fan-out, or a used contract, fails through its own steps


def _ending(executor: "_Injecting") -> str:
    with play(executor) as (_, view):
        if executor.problems:
            return f"unknown: {executor.problems[0].message}"
        error, dead = view.announced.error, len(view.dead_letters)
        notes = [error.code] if error else [f"dead letters: {dead}"] if dead else []
        notes += [f"{step} asks" for step, _ in view.questions.values()][:1]
        routes: list[Any] = [e.event for e in view.store.entries(view.id, types=("routed",))]
        notes += [f"on_failure -> {route.to}" for route in routes if route.by == "on_failure"][:1]
        notes += ["compensated"] if any(step.compensated for step in view.steps.values()) else []
        return view.status + (f" ({', '.join(notes)})" if notes else "")


class _Injecting(ScriptedExecutor):
    """An attempt that is struck, or that a crash takes along, uses up none of the script."""

    def __init__(self, passed: Verdict, address: str, doc: AttemptDoc, every: bool) -> None:
        scenario = passed.scenario
        super().__init__(replace(scenario, doc=structs.replace(scenario.doc, then=[])))
        # The scenario's own failures would use up the retries that the table is about.
        retried = {
            entry.attempt
            for entry in passed.log
            if entry.step == address
            and isinstance(entry.event, events.RetryScheduled)
            and entry.event.failure_class != "format"  # whose files a repair may keep
        }
        if own := super().entries(address):
            self.script[address] = [each for n, each in enumerate(own, 1) if n not in retried]
        self._address, self._fault, self._every = address, doc, every
        self._turns: defaultdict[str, dict[int, int]] = defaultdict(dict)
        self._struck: set[int] = set()
        self._repairing = self._dying = self._flushed = False

    def _strikes(self, address: str | None, attempt: int) -> bool:
        if address == self._address and (self._every or not self._struck):
            self._struck.add(attempt)
        return address == self._address and attempt in self._struck

    def entries(self, address: str) -> list[Scripted] | None:
        entries = super().entries(address)
        due = address == self._address and (self._every or not self._struck)
        return [] if due and entries is None else entries

    def entry(self, address: str, attempt: int) -> Scripted | None:
        turns = self._turns[address]
        turn = turns.get(attempt, len(turns) + 1)
        entry = super().entry(address, turn)
        doc = entry.doc if entry else AttemptDoc()
        if self._strikes(address, attempt):
            did_work = self._fault is _IN_AN_AGENT["format"]  # and only its answer is bad
            doc = (
                structs.replace(self._fault, write=doc.write, patch=doc.patch)
                if did_work
                else self._fault
            )
        elif not entry:
            return None
        else:
            turns[attempt] = turn
        if self._repairing:  # the files are there already
            doc = structs.replace(doc, write={}, patch="", tools=[])
        return Scripted(doc, ())

    def call(self, effect: Call, request: AgentRequest) -> AgentResult:
        self._die(effect, request.launcher.stop)
        self._repairing = bool(effect.envelope.repair)
        try:
            return super().call(effect, request)
        finally:
            self._repairing = False

    def run(self, effect: RunCommand, workdir: Workdir, stdin: bytes, sandbox: Sandbox) -> Finished:
        if effect.purpose == "step":
            self._die(effect, workdir.launcher.stop)
        return super().run(effect, workdir, stdin, sandbox)

    def _die(self, effect: Call | RunCommand, stop: threading.Event) -> None:
        if self._fault is _CRASH and self._strikes(effect.step, effect.attempt or 1):
            self._dying = True
            stop.wait()
            raise Stopped

    def watch(self) -> None:
        """Dies one turn late, once what was finished before the crash is in the log."""
        if self._flushed:
            self._dying = self._flushed = False
            raise Crash
        self._flushed = self._dying
