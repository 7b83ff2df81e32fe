"""Settle `auto`, and doubt a kind of work that is not the one which a person claimed."""

from msgspec import structs

from handrail.proof.change import paths
from handrail.proof.stages.new_tests import written_tests
from handrail.proof.trial import Trial
from handrail.records.proof import Doubt
from handrail.records.work_kinds import AUTO

_SHOWN_BY_NO_DIFF = ("refactor", "flaky")  # so only a person can claim them


def settle(trial: Trial, *, has_agent: bool) -> None:
    demands, no_source = trial.demands, ("", "docs", "tests")
    if demands.claimed == AUTO and demands.kind not in _SHOWN_BY_NO_DIFF:
        demands = trial.demands = structs.replace(demands, kind=AUTO, claimed="")
    trial.mends_nothing = demands.kind in no_source
    if demands.kind == AUTO:
        kind = _by_the_change(trial, has_agent=has_agent)
        trial.mends_nothing = kind in no_source and demands.claimed in no_source
        if demands.prove and not kind:
            trial.notes.append("it changes nothing that a test could show, so no proof was asked")
        trial.demands = structs.replace(
            demands, kind=kind or "fix", prove=demands.prove and bool(kind)
        )
    elif demands.claimed not in ("", demands.kind) and "unproved" not in demands.allow:
        detail = f"it was done and judged as `{demands.kind}`, but was given as `{demands.claimed}`"
        trial.doubts.append(Doubt("kind", detail))


def _by_the_change(trial: Trial, *, has_agent: bool) -> str:
    """No diff shows a refactoring, since a fix that lacks its test looks just like one.

    Empty if there is nothing to prove.
    """
    parts, claimed = trial.parts, trial.demands.claimed
    if claimed == "flaky" and (parts.source or parts.tests or parts.comments):
        return "flaky"
    new, edited = written_tests(trial)
    is_aside = all(_is_aside(path, trial) for path in parts.source)
    if parts.source and (not is_aside or has_agent or claimed == "fix" or new or edited):
        is_bump = claimed == "deps" and parts.manifests
        return claimed if claimed == "refactor" or is_bump else "fix"
    if parts.manifests:
        return "deps"
    if parts.tests and (new or edited):
        return "tests"
    if parts.source or parts.tests or parts.upkeep or not (parts.comments or parts.documents):
        return ""
    # A comment mends no bug, and an agent may not choose the kind that is easiest for it.
    return claimed if claimed and (has_agent or (claimed == "fix" and parts.comments)) else "docs"


def _is_aside(path: str, trial: Trial) -> bool:
    """Nobody writes a test for a release's number, nor as a rule for a script or an example."""
    file = next((file for file in trial.code.files if file.path == path), None)
    if paths.is_a_tool(path) or not file or file.functions or file.lost_functions:
        return paths.is_a_tool(path)
    names = {each.name.strip("_").lower() for each in (*file.added, *file.removed)}
    return names == {"version"}
