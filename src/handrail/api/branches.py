"""The requests that start from the user's branches, for the library and the command line alike."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from handrail.api.client import Client, connect
from handrail.api.options import flags_from
from handrail.records.failures import HandrailError
from handrail.records.revisions import Landing
from handrail.report.model.causes import in_words
from handrail.report.model.view import RunView
from handrail.runs.branch_jobs import Request
from handrail.runs.prove import Judgement, judgement_of, prove_job


def prove(client: Client, options: Mapping[str, Any]) -> RunView:
    return client.run_job(prove_job(_request(options)))


def judge(options: Mapping[str, Any]) -> Judgement:
    """Raises unless the change itself is to blame for a failure."""
    with connect(options) as client:
        judgement = judgement_of(view := prove(client, options))
    if judgement.exit_code == 2 or (judgement.exit_code and view.status != "failed"):
        raise no_verdict(view)
    return judgement


def revise(client: Client, branch: str, options: Mapping[str, Any]) -> RunView:
    from handrail.runs.revise import revise_job

    return client.run_job(revise_job(_request(options), branch))


def land(branches: Sequence[str], options: Mapping[str, Any]) -> tuple[RunView, Landing]:
    from handrail.runs import results
    from handrail.runs.land import STEP, land_job

    request = _request(options)
    job = land_job(request, branches)
    with connect(options) as client:
        view = client.run_job(job)
        if view.status != "succeeded" or not (landing := view.steps[STEP].landing):
            raise no_verdict(view)
        if (branch := options.get("branch")) is not None and landing.landed:
            results.apply(client.settings, view, repo=request.repo, branch=branch)
    return view, landing


def no_verdict(view: RunView) -> HandrailError:
    cause = view.announced.error
    why = in_words(cause, view.redactor) if cause else f"it is {view.status}"
    return HandrailError(f"there is no verdict: {why}\nSee: handrail show {view.id}")


def _request(options: Mapping[str, Any]) -> Request:
    if options.get("base") and options.get("onto"):
        raise HandrailError("--onto cannot stand beside --base")
    return Request(Path(options.get("repo", ".")).resolve(), options, flags_from(options))
