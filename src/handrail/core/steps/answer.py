"""The evals of an agent's answer that need no command: format, tool and policy."""

from typing import Any

from handrail.core.gates.evals import note_eval, policy_eval, tool_eval
from handrail.core.steps.brief import Brief
from handrail.core.steps.repair import AnswerRepair
from handrail.core.visit import Visit
from handrail.evals.answer import Answer, is_closed, read_answer
from handrail.evals.meaning import changed_meaning, claims_more
from handrail.evals.role import judge_conduct
from handrail.records.facts import Diff
from handrail.records.failures import Failed, Failure, failure
from handrail.records.inputs import CallFinished

# Only files are delivered, so the other side's tests would "prove" a branch that still conflicts.
_NO_MERGE = "do not merge or rebase; a person does that with: handrail revise BRANCH --onto REV"


def check_answer(
    visit: Visit,
    brief: Brief,
    outcome: CallFinished,
    *,
    agent: str,
    repairing: AnswerRepair | None,
    inherited: Diff | None,
) -> Answer:
    """Sets the visit's candidate, and raises Failed. `inherited` is the work that it mended.

    A repair only gives the answer again, so the files are those of the call that it repairs.
    """
    role, worked = brief.permissions, repairing.original if repairing else outcome
    candidate = visit.candidate = visit.candidate_of(worked.change, worked.effect)
    candidate.agent, candidate.tools, candidate.terms = agent, worked.tools, brief.terms
    if outcome.failure:
        _fail_as_the_provider_said(visit, outcome.failure, agent)
    try:
        answer = read_answer(outcome.text or "", brief.work.answer)
        if repairing:
            _refuse_changed_meaning(brief, repairing, answer)
    except Failed as failed:
        note_eval(visit, "format", failed.failure)
    summary = answer.whole.get("summary")
    candidate.summary = summary if isinstance(summary, str) else None
    visit.repairs = tuple(answer.repairs)
    note_eval(visit, "format", None)
    if repairing:
        diff = visit.candidate_of(outcome.change, outcome.effect).diff.facts
        limits = repairing.permissions(role)
        cause, visit.warnings = judge_conduct(agent, limits, outcome.tools, diff, ())
        if cause:
            note_eval(visit, "tool", cause)
    claimed = (
        answer.whole.get("files_modified") if answer.status in ("success", "partial") else None
    )
    if inherited and isinstance(claimed, list):
        claimed = _with_inherited(claimed, inherited, candidate.diff.facts)
    hits = candidate.hits = worked.change.hits if worked.change else ()
    if visit.step.challenge:  # its files are scratch, and the tests that are taken are judged then
        claimed, hits = None, tuple(hit for hit in hits if hit.policy == "no-secret")
    tool_eval(visit, agent, role, worked.tools, claimed)
    copied = worked.secret if repairing and repairing.strategy == "reformat" else None
    if worked.change and (commit := worked.change.merged):
        note_eval(
            visit, "policy", failure("policy_error", "no-merge", hint=_NO_MERGE, commit=commit)
        )
    policy_eval(visit, outcome.secret or copied, hits)
    return answer


def _fail_as_the_provider_said(visit: Visit, cause: Failure, agent: str) -> None:
    if cause.code == "role_violation":  # the provider stopped it, and knows no role's name
        fields = {"agent": agent, **{k: v for k, v in cause.fields.items() if k != "agent"}}
        cause = failure(cause.kind, cause.code, hint=cause.hint, **fields)
    if cause.class_ == "tool":
        raise Failed(cause)
    note_eval(visit, "format" if cause.class_ == "format" else "tool", cause)


def _refuse_changed_meaning(brief: Brief, repairing: AnswerRepair, answer: Answer) -> None:
    shape, original = brief.work.answer, repairing.repair.text
    if repairing.strategy == "reformat":
        why = changed_meaning(original, answer.whole, lambda path: is_closed(shape, path))
    else:
        why = claims_more(original, answer.status)
    if why:
        raise Failed(failure("validation_error", "repair_changed_meaning", detail=why))


def _with_inherited(claimed: list[Any], inherited: Diff, now: Diff) -> list[Any]:
    """An agent that mends may list its own edits or the whole change. Both are honest."""
    own = [path for path in claimed if path not in inherited.paths]
    return [*own, *(path for path in inherited.paths if path in now.paths)]
