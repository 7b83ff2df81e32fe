"""`prove`: the `tests` gate on a change that is already there, as a run of its own.

It calls no agent unless it is asked for a challenge.
"""

from typing import Any, NamedTuple

from handrail.contract.loading import BUILT_IN_FOLDER
from handrail.contract.reading.yaml_file import read_yaml
from handrail.records.failures import HandrailError
from handrail.records.proof import Proof
from handrail.records.revisions import WORKING_TREE
from handrail.report.model.result import exit_code
from handrail.report.model.view import RunView
from handrail.report.words import counted
from handrail.runs.branch_jobs import BranchJob, Request
from handrail.workspace.git.user_branches import UserBranches

STEP, _VERIFY = "change", "verify"
_EXIT_CODES = {"proved": 0, "passed": 0, "refused": 1, "doubtful": 3}


class Judgement(NamedTuple):
    proof: (
        Proof | None
    )  # None if the run paused, conflicts or broke a policy, or its verifier failed
    feedback: str | None
    exit_code: int


def judgement_of(view: RunView) -> Judgement:
    step, verify = view.steps.get(STEP), view.steps.get(_VERIFY)
    if verify and (verify.proof or verify.status != "succeeded"):  # it did not simply approve
        step = verify
    proof, error = (step.proof, step.error) if step else (None, None)
    feedback = error.detail if error else None
    if error and (not proof or proof.verdict == "refused"):  # then the hint is the reason
        feedback = f"{error.hint or error.message}\n\n{feedback or ''}".strip()
    if proof:
        return Judgement(proof, feedback, _EXIT_CODES[proof.verdict])
    blames_nobody = view.status == "paused" or (view.status == "failed" and _VERIFY in view.steps)
    return Judgement(None, feedback, 2 if blames_nobody else exit_code(view.status))


def prove_job(request: Request) -> BranchJob:
    """The run starts from the base, and its step brings in the files as they are now."""
    other, onto = request.options.get("base"), request.options.get("onto")
    if not request.options.get("challenge") and request.options.get("agent"):
        raise HandrailError("--agent needs --challenge, without which no agent is called")
    allow, branches, remarks = request.allowed_doubts(), UserBranches(request.repo), []
    if onto:
        base, what = branches.commit(onto), f"the change merged onto {onto}"
    else:
        base = branches.branch_point("HEAD", other)
        what, target = f"the change since {base[:12]}", other or branches.default("--base")
        if behind := branches.ahead(branches.commit(target), of=branches.commit("HEAD")):
            remarks.append(
                f"{target} has moved on by {counted(behind, 'commit')}, which this proof does not "
                f"see. To judge the merged tree, add --onto {target}"
            )
    workflow, inputs = request.load(_contract(request), base)
    head = branches.commit("HEAD")
    task = request.options.get("task") or branches.purpose(head, since=base)
    if request.options.get("challenge") and not task.strip():
        raise HandrailError("--challenge needs --task, since no commit says what the change is for")
    inputs |= request.kind("fix", branches.messages(head, since=base))
    inputs |= {"change": WORKING_TREE, "allow": allow, "task": task}
    return BranchJob(workflow, inputs, f"`{inputs['test']}` on {what}", remarks)


def _contract(request: Request) -> dict[str, Any]:
    gate = request.tests_gate() | {
        "kind": "{{ inputs.kind }}",
        "claimed": "{{ inputs.claimed }}",
        "allow": ["{{ inputs.allow }}"],
        "on_doubt": "fail",  # the exit code asks the question
    }
    contract: dict[str, Any] = {
        "name": "prove",
        "inputs": {
            "change": "revision",
            "task": "string",
            "kind": "string",
            "claimed": "string",
            "test": "string",
            "allow": "list(string)",
            "known_failures": "list(string)",
        },
        "workspace": {"copy": "auto"},
        "steps": {STEP: {"bring": "inputs.change", "done": [gate]}},
    }
    if request.options.get("challenge"):
        _add_verifier(contract)
    return contract


def _add_verifier(contract: dict[str, Any]) -> None:
    """That of `fix`, with no plan to read and nobody to send the work back to."""
    fix, _ = read_yaml(BUILT_IN_FOLDER / "fix.yaml")
    step = fix["steps"][_VERIFY]
    contract["roles"] = {step["role"]: fix["roles"][step["role"]]}
    contract["steps"][_VERIFY] = step | {
        "artifacts": ["run.diff.review", "run.proof"],
        "challenge": step["challenge"] | {"of": STEP, "max": 0},
    }
