"""`retry --patch`: a person's change as an agent step's next attempt, under the same gates."""

from handrail.core.candidate import Candidate
from handrail.core.gates.evals import Judge, policy_eval, task_eval, tool_eval
from handrail.core.kernel import Task
from handrail.core.steps.brief import Brief
from handrail.core.visit import Visit
from handrail.records.failures import Failed, failure
from handrail.records.inputs import PersonsPatch


def try_patch(visit: Visit, brief: Brief, patch: PersonsPatch, judge: Judge) -> Task[Candidate]:
    """If it fails, so does the step: they asked for their patch, not for more calls."""
    with visit.one_attempt():
        candidate = visit.candidate = visit.candidate_of(patch.change, patch.evidence)
        candidate.agent, candidate.status = brief.work.role.name, "success"
        candidate.summary, candidate.terms = "A person's patch.", brief.terms
        # A patch has no answer, so later steps get the one that went with the rejected work.
        candidate.output = visit.history.rejected_output
        if patch.change.base != visit.tree:
            hint = "earlier steps were done again and left other files; retry with the patch again"
            raise Failed(failure("contract_error", "patch_outdated", hint=hint))
        if visit.step.output and visit.step.output.misfits(candidate.output):
            hint = "this step must give an output, and no attempt has; retry without a patch"
            raise Failed(failure("contract_error", "patch_has_no_output", hint=hint))
        tool_eval(visit, "patch", brief.permissions, ())
        policy_eval(visit, None, patch.change.hits)
        yield from task_eval(visit, candidate, visit.step.gates, judge)
    return candidate
