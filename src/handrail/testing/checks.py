"""Refusing a scenario that does not fit its contract, or that could pass without testing it."""

from collections.abc import Iterable, Iterator
from typing import Any, get_args

from handrail.contract import model
from handrail.contract.building.values import seconds
from handrail.contract.document import BudgetDoc
from handrail.contract.model import Step, Workflow
from handrail.contract.problems import Source, Where, suggest
from handrail.contract.reading.run_inputs import checked_inputs
from handrail.records.failures import HandrailError
from handrail.testing import document
from handrail.testing.addresses import Addresses, undone_by
from handrail.testing.document import AttemptDoc, Expectation, ResultDoc, ScenarioDoc, given

_RESULT = ("exit", "stdout", "stderr", "fault")
_WORK = ("write", "patch", "takes", "gates", "reply", "expires", "expect")
_KINDS: dict[type, tuple[str, tuple[str, ...]]] = {
    model.AgentWork: ("an agent step", ("answer", "tools", "usage", "fault", *_WORK)),
    model.CommandWork: ("a command step", (*_RESULT, *_WORK)),
    model.Question: ("a question", ("reply", "expires", "gates", "expect")),
    model.Lanes: ("a fan-out", ("gates", "expect")),
    model.BringWork: ("a step that brings revisions in", ("gates", "expect")),
    model.UsesWork: ("a step that uses a contract", ("gates", "expect")),
}
_CLEAN_UP = ("a compensation or a `finally` command", (*_RESULT, "expect"))


def each_of(value: Any, where: Where) -> Iterator[tuple[Any, Where]]:
    """A key that takes one entry or a list of them, with where each stands."""
    if isinstance(value, list):
        return ((entry, (*where, index)) for index, entry in enumerate(value))
    return iter([(value, where)])


def tests_gates(workflow: Workflow) -> list[model.TestsGate]:
    gates = (gate for step in model.walk(workflow.steps) for gate in step.gates)
    return [gate for gate in gates if isinstance(gate, model.TestsGate)]


class Checks:
    def __init__(self, workflow: Workflow, source: Source) -> None:
        self._workflow, self._error, self._addresses = workflow, source.error, Addresses(workflow)
        self._takes_results = {
            gate.name for gate in tests_gates(workflow) if "report" not in gate.demands
        }

    def scenario(self, doc: ScenarioDoc, where: Where) -> None:
        try:
            checked_inputs(self._workflow, doc.inputs)
        except HandrailError as error:
            for line in str(error).splitlines():
                self._error((*where, "inputs"), line.partition("; give it with -i")[0])
        self.files(doc.files, (*where, "files"))
        if doc.tests and not self._takes_results:
            self._error((*where, "tests"), 'the contract has no "tests" gate without a "report"')
        for address, entries in doc.script.items():
            self._script(address, entries, (*where, "script", address))
        for index, action in enumerate(doc.then):
            limits = getattr(action, "budget", ())
            self._known(limits, BudgetDoc.__struct_fields__, "limit", (*where, "then", index))
        self._expectation(doc.expect, (*where, "expect"))

    def files(self, paths: Iterable[str], where: Where) -> None:
        for path in paths:
            if "\0" in path or {"", ".", "..", ".git"} & set(path.lower().split("/")):
                hint = "write it from the repository's root, as src/app.py"
                self._error((*where, path), f'"{path}" is not the path of a file', hint)

    def _known(self, names: Iterable[str], known: Iterable[str], what: str, where: Where) -> None:
        for name in names:
            if name not in known:
                self._error((*where, name), f'unknown {what} "{name}"', suggest(name, known))

    def _step(self, address: str, where: Where) -> Step | None:
        if target := self._addresses.find(address):
            return target.step
        self._known([address], [t.name for t in self._addresses.targets], "step", where[:-1])
        return None

    def _script(self, address: str, entries: Any, where: Where) -> None:
        name, step = undone_by(address) or address, None
        if not (address == "finally" and self._workflow.finally_):
            if not (target := self._addresses.find(name)):
                self._step(address, where)
                return
            if name != address and not target.step.compensate:
                self._error(where, f'"{name}" has no compensation')
            step = target.step if name == address else None
        kind, keys = _KINDS[type(step.work)] if step else _CLEAN_UP
        for entry, at in each_of(entries, where):
            for key in given(entry).keys() - keys:
                self._error((*at, key), f'{kind} takes no "{key}"', suggest("", keys))
            self._attempt(entry, step, at)

    def _attempt(self, entry: AttemptDoc, step: Step | None, at: Where) -> None:
        self._fault(entry, at, agent=bool(step and isinstance(step.work, model.AgentWork)))
        self.files(entry.write, (*at, "write"))
        if entry.fault == "cancel" and not step:
            self._error((*at, "fault"), "a run that has ended or waits is cancelled with `then`")
        if entry.fault and entry.answer is not None:
            self._error((*at, "fault"), 'an attempt has "answer" or "fault", not both')
        for index, tool in enumerate(entry.tools):
            if len(given(tool).keys() - {"denied"}) != 1:
                self._error((*at, "tools", index), "each entry of tools is one call")
        try:
            seconds(entry.takes or 0)
        except ValueError as error:
            self._error((*at, "takes"), str(error))
        gates = [gate for each in model.walk((step,) if step else ()) for gate in each.gates]
        names = [gate.name for gate in gates if isinstance(gate, model.CommandGate)]
        if step and step.challenge:  # its tests are run by another step's gate
            names += [gate.name for gate in tests_gates(self._workflow)]
        self._known(entry.gates, names, "run, tests or score gate", (*at, "gates"))
        for name, results in entry.gates.items():
            for result, where in each_of(results, (*at, "gates", name)):
                self._fault(result, where, agent=False)
                if result.tests and name not in self._takes_results:
                    message = 'only a "tests" gate with no "report" takes scripted tests'
                    self._error((*where, "tests"), message)
        if entry.expect:
            self._says_something(given(entry.expect), (*at, "expect"))

    def _fault(self, result: ResultDoc, at: Where, *, agent: bool) -> None:
        own = get_args(document.AgentFault if agent else document.CommandFault)
        if isinstance(result.fault, str):
            known = (*own, *get_args(document.EngineFault))
            self._known([result.fault], known, "fault for this step", (*at, "fault"))

    def _expectation(self, expect: Expectation, where: Where) -> None:
        for key in ("steps", "files"):
            if getattr(expect, key) == {}:
                self._says_something({}, (*where, key))
        for address, step in (expect.steps or {}).items():
            self._step(address, (*where, "steps", address))
            if not isinstance(step, str):
                self._says_something(given(step), (*where, "steps", address))
        for address in expect.compensated or ():
            self._step(address, (*where, "compensated", address))
        self.files(expect.files or (), (*where, "files"))
        for key in ("files", "changed"):
            if getattr(expect, key) and not self._workflow.workspace:
                self._error((*where, key), "a contract with `workspace: none` has no files")

    def _says_something(self, keys: dict[str, Any], where: Where) -> None:
        if not keys:
            self._error(where, "this expectation is empty, so it could never fail")
