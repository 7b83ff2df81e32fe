"""What a candidate must pass after the format eval: tool, policy, task, and the state's schema."""

from collections.abc import Callable, Sequence
from typing import Any

from handrail.contract import model
from handrail.contract.datatypes.schemas import field_name
from handrail.contract.model import Gate
from handrail.contract.templates.expressions import evaluate
from handrail.core.candidate import Candidate
from handrail.core.gates.command import check_run, check_score
from handrail.core.gates.tests import check_tests
from handrail.core.kernel import Task
from handrail.core.visit import Visit
from handrail.evals.role import judge_conduct, misreported_files
from handrail.records.effects import Scan
from handrail.records.events import Eval, EvalType
from handrail.records.facts import Hit, ToolUse
from handrail.records.failures import Failed, Failure, failure
from handrail.records.specs import Permissions

# Runs a judge's step on a candidate, and gives its verdict. A judge is an agent step itself.
Judge = Callable[[Visit, model.JudgeGate, Candidate], Task[dict[str, Any]]]
_PASSED = {kind: Eval(kind, True) for kind in ("format", "tool", "policy")}


def note_eval(visit: Visit, kind: EvalType, cause: Failure | None) -> None:
    visit.evals.append(Eval(kind, False) if cause else _PASSED[kind])
    if cause:
        raise Failed(cause)


def tool_eval(
    visit: Visit, agent: str, role: Permissions, tools: Sequence[ToolUse], claimed: Any = None
) -> None:
    assert visit.candidate
    diff, snapshot = visit.candidate.diff.facts, visit.run.start.snapshot
    submodules = snapshot.submodules if snapshot else ()
    cause, warnings = judge_conduct(agent, role, tools, diff, submodules)
    visit.warnings += warnings
    note_eval(visit, "tool", cause or misreported_files(claimed, diff))


def policy_eval(visit: Visit, secret: str | None, hits: Sequence[Hit]) -> None:
    cause = _broken_policy(hits)
    if secret and visit.lane.frame.workflow.policy.secrets == "fail":
        hint = "leave secrets out of the answer"
        cause = failure("policy_error", "no-secret", hint=hint, where="answer", type=secret)
    note_eval(visit, "policy", cause)


def task_eval(
    visit: Visit, candidate: Candidate, gates: Sequence[Gate], judge: Judge
) -> Task[None]:
    """Each gate in order, then `set`. Raises Failed at the first that does not hold."""
    yield from visit.learn_run_diff(candidate.tree)
    for gate in gates:
        seen: dict[str, Any] = {}
        try:
            yield from _check(visit, gate, candidate, judge, seen)
        except Failed:
            visit.evals.append(Eval("task", False, gate.name, **seen))
            raise
        visit.evals.append(Eval("task", True, gate.name, **seen))
        if isinstance(gate, model.CommandGate) and gate.always:
            candidate.lasting += (gate.carried_on(visit.scope(candidate)),)
    if visit.step.set:
        try:
            candidate.state = _next_state(visit, candidate)
        finally:
            visit.evals.append(Eval("task", candidate.state is not None, "state is valid"))


def _check(
    visit: Visit, gate: Gate, candidate: Candidate, judge: Judge, seen: dict[str, Any]
) -> Task[None]:
    def fail(**more: Any) -> Failed:
        return Failed(failure("eval_error", "gate_failed", gate=gate.name, **more))

    match gate:
        case model.AssertGate():
            if not gate.condition.is_true(visit.scope(candidate)):
                raise fail(hint=f"this must hold: {gate.condition.source}")
        case model.SizeGate():
            diff = candidate.diff.facts
            size = diff.lines if gate.measure == "max_lines" else len(diff.paths)
            if gate.measure == "min_files":  # keeping such a file is a change that no diff shows
                size = len({*diff.paths, *visit.lane.at.unsettled})
            if size < gate.limit if gate.measure == "min_files" else size > gate.limit:
                raise fail(found=size)
        case model.RunGate():
            yield from check_run(visit, gate, candidate, seen)
        case model.ScoreGate():
            yield from check_score(visit, gate, candidate, seen)
        case model.TestsGate():
            yield from check_tests(visit, gate, candidate, seen)
        case model.JudgeGate():
            verdict = yield from judge(visit, gate, candidate)
            seen["score"] = verdict["score"]
            if verdict["score"] < gate.min:
                raise fail(detail=verdict.get("reason"), score=verdict["score"], min=gate.min)
        case model.DeprecationGate() if not gate.globs.are_left_out(visit.scope(candidate)):
            globs, tree = gate.globs.render(visit.scope(candidate)), candidate.tree
            scan = tree and (
                yield from visit.carry_out(lambda: Scan(**visit.header(), tree=tree, globs=globs))
            )
            if not scan or not scan.files:
                raise fail(hint=f"no file that a rule covers matches {', '.join(globs)}", files=0)
            if cause := _broken_policy(scan.hits):
                raise Failed(cause)


def _broken_policy(hits: Sequence[Hit]) -> Failure | None:
    if not hits:
        return None
    first = min(hits, key=lambda hit: hit.policy != "no-secret")
    detail = "\n".join(f"{hit.file}:{hit.line}: {hit.hint}" for hit in hits)
    return failure(
        "policy_error",
        first.policy,
        hint=first.hint,
        detail=detail,
        file=first.file,
        line=first.line,
    )


def _next_state(visit: Visit, candidate: Candidate) -> dict[str, Any]:
    state: dict[str, Any] = visit.lane.frame.state | evaluate(
        visit.step.set, visit.scope(candidate)
    )
    if misfits := visit.lane.frame.workflow.state.misfits(state):
        detail, field = "\n".join(map(str, misfits)), field_name(misfits[0].where)
        raise Failed(failure("contract_error", "invalid_state", detail=detail, field=field))
    return state
