"""Checking each expression against the names that the core will give it where it stands."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, get_args

from handrail.contract.checking.known import ANYTHING, Known, Why, list_of, nothing, record
from handrail.contract.checking.references import References, reads_everything
from handrail.contract.graph import reachable
from handrail.contract.model import (
    AgentWork,
    Lanes,
    Step,
    UsesWork,
    Workflow,
    judges_of,
    lines_of,
    walk,
)
from handrail.contract.problems import Source, Where
from handrail.contract.templates.expressions import Expression, Template
from handrail.records.events import StepStatus
from handrail.records.failures import FailureClass, Kind
from handrail.records.proof import Challenge, Doubt, Mark, Verdict

_TEXT = {"type": "string"}
_STATUS = {**_TEXT, "enum": list(get_args(StepStatus))}
_DIFF = record(
    dict.fromkeys(("added", "modified", "deleted"), list_of(_TEXT))
    | {"lines": {"type": "integer"}, "patch": _TEXT, "review": _TEXT}
)
_ERROR = record(
    {"class": {"enum": list(get_args(FailureClass))}, "kind": {"enum": list(get_args(Kind))}}
    | dict.fromkeys(("code", "message", "hint", "detail"), _TEXT)
    | dict.fromkeys(("fields", "retry_at"), ANYTHING)
)
_PROOF = record(
    dict.fromkeys(("fixed", "broken", "failing", "flaky", "notes"), list_of(_TEXT))
    | {"verdict": {**_TEXT, "enum": list(get_args(Verdict))}, "accepted_by": _TEXT, "kind": _TEXT}
    | {"doubts": list_of(record(dict.fromkeys(Doubt.__struct_fields__, ANYTHING)))}
    | {"marks": list_of(record(dict.fromkeys(Mark.__struct_fields__, ANYTHING)))}
    | {"challenges": list_of(record(dict.fromkeys(Challenge.__struct_fields__, ANYTHING)))}
)
_TOOLS = record({name: {"type": "integer"} for name in ("used", "failed", "read")})
_ANY_STEP = {"diff": _DIFF, "proof": _PROOF, "status": _STATUS, "error": _ERROR, "agent": _TEXT}
_NO_ITEM = ('there is no "item" outside a for_each', None)
_NOT_HERE: dict[str, Why] = {
    "item": _NO_ITEM,
    "output": ('there is no "output" here', "an earlier step's is steps.ID.output"),
    "diff": ('there is no "diff" here', "use steps.ID.diff or run.diff"),
}
_MUST_GIVE = {"when": "boolean", "assert": "boolean", "for_each": "array", "handoff": "object"}
_Steps = dict[str, Known | Why]  # what each name gives, or why it gives nothing
_Written = Expression | Template


class Scopes:
    def __init__(self, workflow: Workflow, source: Source) -> None:
        self._workflow, self._source = workflow, source
        self._state = Known.of(workflow.state.document, workflow.state)
        self._inputs = Known.of(workflow.inputs.document, workflow.inputs)
        self._owned: dict[Where, list[_Written]] = defaultdict(list)
        self._uses: dict[_Written, list[References]] = defaultdict(list)
        owners = {step.where for step in walk(workflow.steps, used=False) if ":" not in step.id}
        for each in workflow.expressions:
            above = (each.where[:length] for length in range(len(each.where), 0, -1))
            self._owned[next((w for w in above if w in owners), each.where[:2])].append(each)

    def check(self) -> None:
        steps = self._workflow.steps
        inner: _Steps = {
            each.id: (f'the step "{each.id}" is inside a lane', f"read steps.{step.id}.lanes")
            for step in steps
            for each in list(walk((step,), used=False))[1:]
        }
        self._line(steps, inner, None)
        scope = self._scope(inner | {step.id: self._result(step) for step in steps}, None)
        for where, expressions in self._owned.items():
            for each in expressions if where[0] in ("outputs", "finally", "commit") else ():
                self._check(each, scope)
        for each, uses in self._uses.items():
            # What steps share may ask which of them it is serving.
            problems = [why for use in uses for why in use.problems]
            if uses[0].guarded:
                problems = [why for why in problems if all(why in use.problems for use in uses)]
            self._report(each, problems)

    def _line(self, steps: tuple[Step, ...], outer: _Steps, item: Known | None) -> None:
        results, after = {step.id: self._result(step) for step in steps}, reachable(steps)
        position = {step.id: index for index, step in enumerate(steps)}
        pending = {step.id: _pending(step.id) for step in steps}
        furthest = 0  # that a route from an earlier step jumps to
        for index, step in enumerate(steps):
            before = outer | {
                name: result if step.id in after[name] else _not_yet(name)
                for name, result in results.items()
            }
            first = before  # as it is on the step's first visit
            if furthest <= index and not step.when:
                first = before | {
                    s.id: pending[s.id] for s in steps[index:] if step.id in after[s.id]
                }
            routes = (*step.next, *step.on_failure)
            furthest = max(furthest, index, *(position.get(route.to, 0) for route in routes))
            inner = self._step(step, first, before, before | {step.id: results[step.id]}, item)
            if isinstance(step.work, Lanes):
                siblings = {each.id: _not_yet(each.id) for each in step.work.steps}
                for line in lines_of(step.work):
                    self._line(line, before | siblings, inner)

    def _step(
        self, step: Step, first: _Steps, before: _Steps, after: _Steps, item: Known | None
    ) -> Known | None:
        """Gives what `item` is inside its lanes."""
        start, output, inner = self._scope(before, item), _output(step), item
        done = self._scope(after, item, output=output, diff=_DIFF, tools=_TOOLS, status=_TEXT)
        if isinstance(step.work, Lanes) and (items := step.work.items) is not None:
            inner = ANYTHING
            if isinstance(items, Expression) and items.tree:
                inner = References(items.tree, start).result.item()
        scopes = dict.fromkeys(("done", "set", "next", "challenge"), done) | {
            "on_failure": self._scope(after, item),
            "compensate": self._scope(after, item, output=output),
            **dict.fromkeys(("key", "depends_on"), self._scope(before, inner)),
        }
        if isinstance(step.work, Lanes):
            scopes["pick"] = self._scope(before, item, lane=_lane(step.work.steps))
        for each in self._owned[step.where]:
            key, *rest = each.where[len(step.where) :]
            scope = (
                start if key in ("done", "pick") and rest[-1:] == ["goal"] else scopes.get(str(key))
            )
            if not scope:
                assert each.tree
                scope = self._scope(first, item) if reads_everything(each.tree) else start
            result = self._check(each, scope)
            if key == "set" and len(rest) == 1:
                self._check_set(each, str(rest[0]), result)
        shared = self._scope(before, item or nothing(*_NO_ITEM))
        for each in (each for where in _shared_by(step) for each in self._owned[where]):
            assert each.tree
            self._uses[each].append(References(each.tree, shared))
        return inner

    def _check(self, written: _Written, scope: Known) -> Known:
        assert written.tree
        found = References(written.tree, scope)
        key, is_data = (
            str(written.where[-1]),
            {"set", "input", "outputs", "with"} & {*written.where},
        )
        kind = None if is_data else _MUST_GIVE.get(key)
        if kind and not found.result.may_be(kind):
            message = f'"{key}" must be of type {kind}, but this is {found.result}'
            found.problems.append((message, "compare it" if kind == "boolean" else None))
        self._report(written, found.problems)
        return found.result

    def _check_set(self, written: _Written, name: str, result: Known) -> None:
        field, (_, node) = self._state.field(name), result.options[0]
        constant = node.get("const") if len(result.options) == 1 else None
        if field and isinstance(constant, str) and (hint := field.why_never(constant)):
            self._source.error(written.where, f"state.{name} can never be {constant!r}", hint)

    def _report(self, written: _Written, problems: Iterable[Why]) -> None:
        for message, hint in problems:
            if message.startswith("unknown name") and not str(hint).startswith("did you"):
                if isinstance(written, Expression):
                    hint = "this is an expression, so a text needs its own quotes: \"'text'\""
            elif hint and "-" in (meant := hint.removeprefix('did you mean "')) and meant != hint:
                hint += f" A name with a hyphen is written ['{meant[:-2]}']"
            self._source.error(written.where, message, hint)

    def _scope(self, steps: _Steps, item: Known | None, **more: Any) -> Known:
        given = {name: step for name, step in steps.items() if isinstance(step, Known)}
        absent = {name: why for name, why in steps.items() if not isinstance(why, Known)}
        names: dict[str, Any] = {"inputs": self._inputs, "state": self._state, "error": _ERROR}
        names |= {
            "steps": record(given, absent),
            "run": record({"id": _TEXT, "diff": _DIFF, "proof": _PROOF}),
        }
        names |= {"workflow_dir": _TEXT, **more} | ({"item": item} if item else {})
        return record(names, _NOT_HERE)

    def _result(self, step: Step) -> Known:
        lanes = nothing(f'the step "{step.id}" has no lanes')
        if isinstance(step.work, Lanes) and step.work.items is None:
            lanes = record({each.id: _lane((each,)) for each in step.work.steps})
        elif isinstance(step.work, Lanes):
            lanes = list_of(_lane(step.work.steps))
        return record({"output": _output(step), "lanes": lanes, **_ANY_STEP})


def _output(step: Step) -> Known:
    if step.output:
        return Known.of(step.output.document, step.output)
    if isinstance(step.work, UsesWork):
        return record(dict.fromkeys(step.work.workflow.outputs, ANYTHING))
    if isinstance(step.work, AgentWork):
        return ANYTHING
    if isinstance(step.work, Lanes) and step.work.pick:  # that of the lane which it kept
        return Known(tuple(each for inner in step.work.steps for each in _output(inner).options))
    lanes = isinstance(step.work, Lanes)
    hint = f"read steps.{step.id}.lanes" if lanes else 'declare its fields under "output"'
    return nothing(f'the step "{step.id}" has no output', hint)


def _lane(steps: tuple[Step, ...]) -> Known:
    """Its output is that of whichever step ran last."""
    output = Known(tuple(option for step in steps for option in _output(step).options))
    fields = {"key": _TEXT, "item": ANYTHING, "status": _STATUS, "error": _ERROR}
    return record({**fields, "output": output, "diff": _DIFF, "proof": _PROOF})


def _shared_by(step: Step) -> Iterable[Where]:
    """Its roles, agents and MCP servers: their templates are rendered for each step anew."""
    for each in (step, *judges_of(step)):
        if isinstance(each.work, AgentWork):
            role = each.work.role
            yield ("roles", role.name or "")
            yield from (("agents", a.spec.name.partition(":")[0]) for a in role.agents if a.command)
            yield from (("mcp", name) for name in role.mcp)


def _pending(name: str) -> Known:
    null = nothing(f'the step "{name}" has not run the first time round', "add | default('')")
    return record({"output": null, "lanes": null, **_ANY_STEP})


def _not_yet(name: str) -> Why:
    return f'the step "{name}" cannot have run yet', "only earlier steps can be read"
