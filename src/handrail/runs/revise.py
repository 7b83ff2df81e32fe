"""`revise`: going on with anyone's branch, under the built-in contract of that name."""

from typing import Any

from handrail.contract import loading
from handrail.contract.model import Workflow, without_agent
from handrail.proof.change.parts import is_source
from handrail.records.failures import HandrailError
from handrail.records.work_kinds import AUTO, claimed_kind
from handrail.runs.branch_jobs import BranchJob, Request
from handrail.workspace.git.user_branches import UserBranches


def revise_job(request: Request, name: str) -> BranchJob:
    """The run starts from the branch's base, so that all of the branch is proved and shown."""
    options, branches = request.options, UserBranches(request.repo)
    onto, other, note = options.get("onto"), options.get("base"), options.get("note")
    if note is not None and not note.strip():
        raise HandrailError("the note is empty; leave -m out to mend whatever is red")
    branch = branches.local_name(name)
    tip = branches.commit(branch)
    base = branches.commit(onto) if onto else branches.branch_point(branch, other)
    if not branches.ahead(tip, of=base):
        raise HandrailError(
            f"{branch} has no commit of its own; to start new work: handrail run fix"
        )
    workflow, inputs = request.load(loading.find("revise", request.repo), base)
    remarks = [branches.staleness(branch), branches.unseen_edits(branch)]
    if not note and any(without_agent(workflow.steps)) and (check := _check_alone(workflow)):
        workflow = request.load(check, base)[0]
        remarks.append("No agent is named, so nothing can be mended. For that, add --agent NAME")
    claims = branches.messages(tip, since=base) + [note or ""] * bool(claimed_kind(note or ""))
    inputs |= {
        "branch": branch,
        "task": branches.purpose(tip, since=base),
        "allow": request.allowed_doubts(),
        "has_source": any(is_source(*edit) for edit in branches.edits(tip, since=base)),
        **request.kind(AUTO, claims),
    }
    optional = {"note": note, "onto": onto, "accepted": request.allowed_doubts("accepted")}
    inputs |= {key: value for key, value in optional.items() if value}
    what = f"{branch} merged with {onto}" if onto else f"{branch} since {base[:12]}"
    return BranchJob(workflow, inputs, what, list(filter(None, remarks)))


def _check_alone(workflow: Workflow) -> dict[str, Any] | None:
    """A sound branch needs no agent, so the first step is enough to bring it up to date."""
    document = workflow.document
    if not (check := document["steps"].get("check")):
        return None
    check = {key: value for key, value in check.items() if key not in ("next", "on_failure")}
    return {**document, "steps": {"check": check}, "outputs": {}}
