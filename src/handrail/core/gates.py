"""What a candidate must pass after the format eval: tool, policy, task, and the state's schema."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from handrail.contract import model
from handrail.contract.datatypes.schemas import field_name
from handrail.contract.model import Gate
from handrail.contract.templates.expressions import evaluate
from handrail.core.kernel import Task
from handrail.core.visit import Candidate, Visit, printed
from handrail.evals.role import misreported_files, role_violation
from handrail.records.effects import Scan
from handrail.records.events import Eval, EvalType
from handrail.records.facts import Hit, ToolUse
from handrail.records.failures import Failed, Failure, failure
from handrail.records.inputs import CommandFinished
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
    cause = role_violation(agent, role, tools, diff, snapshot.submodules if snapshot else ())
    note_eval(visit, "tool", cause or misreported_files(claimed, diff))


def policy_eval(visit: Visit, secret: str | None, hits: Sequence[Hit]) -> None:
    cause = _broken_policy(hits)
    if secret and visit.run.workflow.policy.secrets == "fail":
        hint = "leave secrets out of the answer"
        cause = failure("policy_error", "no-secret", hint=hint, where="answer", type=secret)
    note_eval(visit, "policy", cause)


def task_eval(
    visit: Visit, candidate: Candidate, gates: Sequence[Gate], judge: Judge
) -> Task[None]:
    """Each gate in order, then `set`. Raises Failed at the first that does not hold."""
    if visit.run.uses_diff:
        yield from visit.learn_run_diff(candidate.tree)
    for gate in gates:
        seen: dict[str, Any] = {}
        try:
            yield from _check(visit, gate, candidate, judge, seen)
        except Failed:
            visit.evals.append(Eval("task", False, gate.name, **seen))
            raise
        visit.evals.append(Eval("task", True, gate.name, **seen))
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
            if size < gate.limit if gate.measure == "min_files" else size > gate.limit:
                raise fail(found=size)
        case model.RunGate():
            done = yield from _run(visit, gate, candidate, seen)
            if done.exit_code not in gate.exit:
                hint = f"it exited with {done.exit_code}, not {' or '.join(map(str, gate.exit))}"
                raise fail(hint=hint, detail=printed(visit.run, done.effect))
            if gate.matches and not gate.matches.search(
                printed(visit.run, done.effect, whole=True)
            ):
                hint = f"its output must match {gate.matches.pattern}"
                raise fail(hint=hint, detail=printed(visit.run, done.effect))
        case model.ScoreGate():
            done = yield from _run(visit, gate, candidate, seen)
            score = _last_number(visit.run.fetch(done.effect, "stdout"))
            if done.exit_code != 0 or score is None:
                hint = "it must exit with 0, and its last line must be a number"
                raise fail(hint=hint, detail=printed(visit.run, done.effect), score=None)
            seen["score"] = score
            if score < gate.min:
                raise fail(detail=printed(visit.run, done.effect), score=score, min=gate.min)
        case model.JudgeGate():
            verdict = yield from judge(visit, gate, candidate)
            seen["score"] = verdict["score"]
            if verdict["score"] < gate.min:
                raise fail(detail=verdict.get("reason"), score=verdict["score"], min=gate.min)
        case model.DeprecationGate():
            globs, tree = gate.globs.render(visit.scope(candidate)), candidate.tree
            scan = tree and (
                yield from visit.carry_out(lambda: Scan(**visit.header(), tree=tree, globs=globs))
            )
            if not scan or not scan.files:
                raise fail(hint=f"no file that a rule covers matches {', '.join(globs)}", files=0)
            if cause := _broken_policy(scan.hits):
                raise Failed(cause)


def _run(
    visit: Visit, gate: model.RunGate | model.ScoreGate, candidate: Candidate, seen: dict[str, Any]
) -> Task[CommandFinished]:
    command = gate.command.render(visit.scope(candidate))
    done: CommandFinished = yield from visit.carry_out(
        lambda: visit.command(
            "gate", gate.name, command, candidate.tree, timeout=visit.timeout(gate.command.timeout)
        )
    )
    seen["effect"] = done.effect
    if done.failure:  # the candidate's own code may be what hangs, so this is its failure
        detail, reason = printed(visit.run, done.effect), done.failure.code
        raise Failed(
            failure("eval_error", "gate_failed", detail=detail, gate=gate.name, reason=reason)
        )
    return done


def _last_number(text: str) -> float | None:
    try:
        number = float(text.strip().rpartition("\n")[2])
    except ValueError:
        return None
    return number if math.isfinite(number) else None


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
    state: dict[str, Any] = visit.run.state | evaluate(visit.step.set, visit.scope(candidate))
    if misfits := visit.run.workflow.state.misfits(state):
        detail, field = "\n".join(map(str, misfits)), field_name(misfits[0].where)
        raise Failed(failure("contract_error", "invalid_state", detail=detail, field=field))
    return state
