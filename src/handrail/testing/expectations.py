"""Holding a played scenario against what it expects."""

import json
import re
from collections.abc import Iterator
from typing import Any, get_args

from msgspec import to_builtins

from handrail.contract.problems import Where, suggest
from handrail.core.ledger import proof_view
from handrail.records import events, limits
from handrail.records.failures import Failure
from handrail.records.proof import Proof
from handrail.records.settings import Settings
from handrail.report.model.attempts import attempts
from handrail.report.model.view import RunView
from handrail.runs.results import workspace_of
from handrail.system.text import readable
from handrail.testing.checks import each_of
from handrail.testing.document import EngineFault, given
from handrail.testing.scripted import ScriptedExecutor

Unmet = Iterator[tuple[Where, str]]
_AFTER_THE_WORK = {"gates", "reply", "expires", "expect"}


class _Message(str):
    """An error's one line, of which a scenario may give any whole words."""


def unmet(settings: Settings, view: RunView, executor: ScriptedExecutor) -> Unmet:
    facts = {attempt: dict(seen) for attempt, seen in executor.seen.items()}
    for step, made in attempts(view.store.entries(view.id)).items():
        for each in made:
            error = _message(each.verdict.failure if each.verdict else None)
            facts.setdefault((step, each.number), {})["error"] = error
    reached = set()
    for (step, number), actual in facts.items():
        if entry := executor.entry(step, number):
            reached.add(entry.where)
            if entry.doc.expect:
                where, label = (*entry.where, "expect"), f"{step}, attempt {number}: "
                yield from _compare(to_builtins(entry.doc.expect), actual, where, label)
    if not executor.problems:  # or the run was stopped short, and all the rest follows from that
        yield from _unused(executor, reached)
        yield from _ending(settings, view, executor)


def _unused(executor: ScriptedExecutor, reached: set[Where]) -> Unmet:
    for step, entries in executor.script.items():
        for number, (doc, where) in enumerate(entries, 1):
            cut_off = doc.fault in get_args(EngineFault)
            acts = given(doc).keys() - _AFTER_THE_WORK and not cut_off
            if where not in (executor.used if acts else reached):
                yield where, f"{step}, attempt {number}: this script was never used"
                continue
            parts = [((*where, key), key) for key in given(doc) if key in ("reply", "expires")]
            for name, results in doc.gates.items():
                parts += [(at, name) for _, at in each_of(results, (*where, "gates", name))]
            for at, name in parts:
                if at not in executor.used:
                    yield at, f'{step}, attempt {number}: "{name}" was never used'


def _ending(settings: Settings, view: RunView, executor: ScriptedExecutor) -> Unmet:
    expected = to_builtins(executor.scenario.doc.expect)
    undone = view.store.entries(view.id, types=("compensated",))
    actual: dict[str, Any] = {
        "status": view.status,
        "error": _message(view.announced.error),
        "calls": view.totals.calls,
        "state": view.state,
        "outputs": view.announced.outputs,
        "compensated": [e.step for e in undone if e.event == events.Compensated()],
        "changed": [],
        "proof": _proof(view.announced.proof),
    }
    if view.start.snapshot and view.tree and expected.keys() & {"changed", "files"}:
        workspace = workspace_of(settings, view.id, view.start.repo)
        named = expected.get("files", ())
        actual["changed"] = sorted(workspace.diff(view.start.snapshot.tree, view.tree)[0].paths)
        found, present = workspace.read(view.tree, named), workspace.files(view.tree)
        for name in named:  # or `null` would take a folder for absent
            if any(path.startswith(f"{name}/") for path in present):
                yield ("expect", "files", name), f"files.{name} is a folder"
        actual["files"] = {n: readable(found[n]) if n in found else None for n in named}
    if "changed" in expected:
        expected["changed"].sort()
    steps = expected.pop("steps", {})
    yield from _compare(expected, actual, ("expect",), "")
    for name, wanted in steps.items():
        where, general = ("expect", "steps", name), executor.addresses.general
        meant = [
            step
            for step in view.ordered_steps()
            if name == (step.id if step.id in steps else general(step.id))
        ]
        if not meant:
            yield where, f"the run has no step {name}"
        for step in meant:
            actual = {"status": view.status_of(step), "attempts": step.attempts}
            actual |= {"output": step.output, "error": _message(step.error)}
            actual |= {"proof": _proof(step.proof), "picked": step.picked and step.picked.key}
            fields = {"status": wanted} if isinstance(wanted, str) else wanted
            yield from _compare(fields, actual, where, f"{step.id}: ")


def _compare(expected: Any, actual: Any, where: Where, label: str) -> Unmet:
    """A mapping need not name every key. A list must have every item."""
    dotted = label if label.endswith(" ") or not label else f"{label}."
    if isinstance(expected, dict) and expected and isinstance(actual, dict):
        if list(expected) != ["contains"] or "contains" in actual:
            for key, value in expected.items():
                if key in actual:
                    yield from _compare(value, actual[key], (*where, key), dotted + key)
                else:
                    yield (*where, key), f"{dotted}{key} does not exist; {suggest(key, actual)}"
            return
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, pair in enumerate(zip(expected, actual, strict=True)):
            yield from _compare(*pair, (*where, index), f"{label}[{index}]")
        return
    if not _matches(expected, actual):
        yield where, f"{label}: expected {_shown(expected)}, got {_shown(actual)}"


def _matches(expected: Any, actual: Any) -> bool:
    if isinstance(expected, dict) and list(expected) == ["contains"]:
        part = expected["contains"]
        return part not in ("", None) and any(str(part) in text for text in _texts(actual))
    if isinstance(actual, _Message) and isinstance(expected, str) and expected.strip():
        return bool(re.search(rf"(?<!\S){re.escape(expected.strip())}:?(?!\S)", actual))
    return bool(expected == actual) and isinstance(expected, bool) == isinstance(actual, bool)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _proof(proof: Proof | None) -> dict[str, Any] | None:
    """A scenario names doubts by their kind."""
    view = proof_view(proof)
    return view and view | {"doubts": sorted({doubt["kind"] for doubt in view["doubts"]})}


def _message(error: Failure | None) -> _Message | None:
    return _Message(error.message) if error else None


def _shown(value: Any) -> str:
    if isinstance(value, _Message):
        return value
    return limits.trim(json.dumps(value, ensure_ascii=False), 600).replace("\n", " ")
