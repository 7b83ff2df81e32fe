"""`land`: merging branches onto the default one, as a run with no agent."""

from collections.abc import Sequence
from typing import Any

from handrail.records import limits
from handrail.records.failures import HandrailError
from handrail.records.revisions import WORKING_TREE
from handrail.records.words import a_few
from handrail.runs.branch_jobs import BranchJob, Request
from handrail.workspace.git.user_branches import UserBranches

STEP = "land"


def land_job(request: Request, names: Sequence[str]) -> BranchJob:
    names, branches = list(dict.fromkeys(names)), UserBranches(request.repo)
    if not 0 < len(names) <= limits.REVISIONS or WORKING_TREE in names:
        raise HandrailError(f"land takes from 1 to {limits.REVISIONS} branches")
    if (new := request.options.get("branch")) is not None:
        branches.refuse_as_new(new)
    onto = request.options.get("onto") or branches.default("--onto")
    workflow, inputs = request.load(_contract(request), branches.commit(onto))
    what = f"`{inputs['test']}` on {onto} with {a_few(names)}"
    remarks = [remark for name in names if (remark := branches.staleness(name))]
    if new is None:
        remarks += filter(None, (branches.false_conflict(name, onto) for name in names))
    return BranchJob(workflow, inputs | {"branches": names, "onto": onto}, what, remarks)


def _contract(request: Request) -> dict[str, Any]:
    return {
        "name": "land",
        "inputs": {
            "branches": "list(revision)",
            "onto": "string",
            "test": "string",
            "known_failures": "list(string)",
        },
        "workspace": {"copy": "auto"},
        "steps": {STEP: {"bring": "inputs.branches", "together": request.tests_gate()}},
        "commit": "Merge {{ steps.land.output.landed[-1:] | join }}",
    }
