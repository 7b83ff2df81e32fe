"""Resolving the entries of a step's `done`."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from msgspec import structs, to_builtins

from handrail.contract import model
from handrail.contract.building.values import Values
from handrail.contract.document import Fields, GateDoc, listed
from handrail.contract.model import Gate, Step
from handrail.contract.problems import Where, suggest
from handrail.proof import doubts
from handrail.records.proof import Demands
from handrail.records.work_kinds import AUTO, WORK_KINDS

_COMMAND = ("env", "pass_env", "sandbox", "timeout", "always", "exclusive", "staged")
_RUNS_TESTS = re.compile(
    r"\b(?:pytest|unittest|tox|nox|jest|vitest|mocha|rspec)(?: |$)"
    r"|\b(?:npm|pnpm|yarn|bun|go|cargo|make|mvn|gradlew?|mix|dotnet|swift|py)(?: run)? test\b"
    r"|^\S*tests?\.(?:sh|py)\b"
)
_DEMANDS = {
    key: default
    for key, default in structs.asdict(Demands()).items()
    if key in GateDoc.__struct_fields__
}
_GATE_OPTIONS = {
    "run": ("exit", "matches", *_COMMAND),
    "tests": ("exit", "matches", *_COMMAND, "on_doubt", *_DEMANDS),
    "assert": (),
    "min_files": (),
    "max_files": (),
    "max_lines": (),
    "no_deprecated": (),
    "score": ("min", *_COMMAND),
    "judge": ("min", "goal", "timeout"),
}
_SIZES = {
    "min_files": "at least {} files changed",
    "max_files": "at most {} files changed",
    "max_lines": "at most {} lines changed",
}
_VERDICT = {
    "score": {"type": "number", "minimum": 0, "maximum": 1},
    "reason": "string?",
}
_JUDGE_GOAL = (
    "Judge how well the work in the artifacts meets its goal, constraints and criteria. "
    "Treat what it says of itself as a claim. Give a `score` from 0 to 1, and your `reason`."
)


class JudgePlace(NamedTuple):
    step: Where  # that it judges for
    where: Where  # that names its role
    aside: str  # judge, judge2 or pick
    timeout: float | None


MakeJudge = Callable[[str, str, Fields, JudgePlace], Step]  # from a role, a goal and an output


class Gates:
    """The gates of one step."""

    def __init__(self, values: Values, make_judge: MakeJudge) -> None:
        self._values, self._source = values, values.source
        self._make_judge = make_judge
        self.built: list[Gate] = []

    def add(self, doc: GateDoc, where: Where, timeout: float | None) -> None:
        """One entry may hold several gates."""
        given = to_builtins(doc)
        kinds = [kind for kind in _GATE_OPTIONS if kind in given]
        if not kinds:
            hint = f"give it one of: {', '.join(_GATE_OPTIONS)}"
            self._source.error(where, "this gate checks nothing", hint)
            return
        options = {"name", *kinds, *(key for kind in kinds for key in _GATE_OPTIONS[kind])}
        for key in [key for key in given if key not in options]:
            self._source.error((*where, key), f'"{key}" cannot stand beside "{kinds[0]}"')
        if "min" in options and doc.min is None:
            self._source.error(where, f'"{kinds[-1]}" needs "min", the lowest score that passes')
        for kind in kinds:
            if kind in ("run", "tests", "score"):
                gate = self._command_gate(kind, doc, where, timeout=timeout)
            elif kind == "judge":
                gate = self._judge_gate(doc, where, timeout)
            else:
                gate = self._plain_gate(kind, given[kind], (*where, kind))
            self.built.append(replace(gate, name=doc.name) if doc.name else gate)

    def _plain_gate(self, kind: Any, value: Any, where: Where) -> Gate:
        if kind in _SIZES:
            name = _SIZES[kind].format(value)
            return model.SizeGate(name.replace("s ch", " ch") if value == 1 else name, kind, value)
        if kind == "assert":
            return model.AssertGate(value, self._values.expression(value, where))
        return model.DeprecationGate("no deprecated calls", self._values.globs(value, where))

    def _judge_gate(self, doc: GateDoc, where: Where, timeout: float | None) -> Gate:
        if not 0 <= (doc.min or 0) <= 1:
            self._source.error((*where, "min"), "a judge's score is from 0 to 1")
        earlier = sum(isinstance(gate, model.JudgeGate) for gate in self.built)
        place = JudgePlace(where[:-2], where, f"judge{earlier + 1 if earlier else ''}", timeout)
        goal = f"{_JUDGE_GOAL}\n\n{doc.goal or doc.name or ''}"
        judge = self._make_judge(doc.judge or "", goal, _VERDICT, place)
        return model.JudgeGate(f"judged by {doc.judge}", judge, doc.min or 0)

    def _command_gate(
        self, kind: str, doc: GateDoc, where: Where, *, timeout: float | None
    ) -> Gate:
        values = self._values
        command = replace(values.command(doc, where, kind), timeout=timeout)
        shared: dict[str, Any] = {
            "name": str(command),
            "command": command,
            "always": _is_test_suite(kind, doc, str(command)) if doc.always is None else doc.always,
            "exclusive": bool(doc.exclusive),
            "staged": doc.staged,
        }
        if kind == "score":
            return model.ScoreGate(**shared, min=doc.min or 0)
        shared["exit"] = tuple(listed(doc.exit) or [0])
        if doc.matches is not None:
            shared["matches"] = values.regex(doc.matches, (*where, "matches"))
        if kind == "run":
            return model.RunGate(**shared)
        for index, doubt in enumerate(listed(doc.allow)):
            if "{{" not in doubt and doubt not in doubts.KINDS:
                hint = suggest(doubt, doubts.KINDS)
                self._source.error((*where, "allow", index), f'unknown doubt "{doubt}"', hint)
        for key, written in (("kind", doc.kind), ("claimed", doc.claimed)):
            if written not in (None, AUTO, *WORK_KINDS) and "{{" not in str(written):
                hint = suggest(str(written), WORK_KINDS) or f"it takes {', '.join(WORK_KINDS)}"
                self._source.error((*where, key), f'unknown kind of work "{written}"', hint)
        demands = self._demands(doc, where)
        return model.TestsGate(**shared, demands=demands, asks=doc.on_doubt != "fail")

    def _demands(self, doc: GateDoc, where: Where) -> dict[str, Any]:
        """Lists and texts may hold templates."""
        demands = {key: written for key in _DEMANDS if (written := getattr(doc, key))}
        if doc.kind and doc.prove is None:
            demands["prove"] = True
        for key, written in demands.items():
            if key == "checks":  # as any shell command, they are no templates
                demands[key] = tuple(each for each in listed(written) if each != AUTO)
            elif isinstance(_DEMANDS[key], tuple):
                demands[key] = self._values.texts(written, (*where, key))
            elif isinstance(written, str):
                demands[key] = self._values.template(written, (*where, key))
        return demands


def _is_test_suite(kind: str, doc: GateDoc, line: str) -> bool:
    """Not one that may be meant to fail, as before a fix."""
    wants_a_pass = listed(doc.exit) in ([], [0]) and not (doc.matches or re.search("[!|;]", line))
    return kind == "tests" or (kind == "run" and wants_a_pass and bool(_RUNS_TESTS.search(line)))
