"""Doubt a proof whose tests go from red to green for another reason than what the code now does."""

from handrail.proof.languages.rewrites import with_old_bodies
from handrail.proof.reach import Reach
from handrail.proof.trial import Trial
from handrail.proof.verdict import COMMAND, failures, listed, passes
from handrail.records.proof import Doubt


def check(trial: Trial) -> None:
    if not trial.proved:
        return
    code = trial.code
    if code.files and code.only_comments and not _mends_the_build(trial):
        detail = f"only comments changed, so {listed(trial.fixed)} cannot be about what runs"
        trial.doubts.append(Doubt("hollow", detail, code.files[0].path))
    if not trial.reach or not code.only_bodies:
        return
    if why := _enters_nothing(trial, trial.reach) or _needs_only_names(trial):
        first = code.functions[0].new
        trial.doubts.append(Doubt("hollow", why, first.code.path, first.line))


def _enters_nothing(trial: Trial, reach: Reach) -> str | None:
    functions = [each.new for each in trial.code.functions]
    all_probed = all(each.code.can_probe(each.node) for each in functions)
    if reach.entered or not all_probed or _mends_the_build(trial):
        return None
    titles = listed({each.title for each in functions})
    return f"the proof never enters the code that changed: {listed(trial.fixed)} skips {titles}"


def _needs_only_names(trial: Trial) -> str | None:
    """Tests that failed for want of a name or a parameter may be content with just that."""
    code = trial.code
    if not any(not each.old or each.gains_parameters() for each in code.functions):
        return None
    if not any(each.statements() or not each.new.statements for each in code.functions):
        return None
    edits = {file.path: with_old_bodies(file) for file in code.files if file.functions}
    seen = trial.lab.run(trial.tree, trial.fixed, edits=edits, may_hang=True)
    if not passes(seen.run) >= trial.fixed:
        return None
    return (
        f"the proof needs only the new names: {listed(trial.fixed)} still passes with the old "
        "bodies put back and the new functions emptied"
    )


def _mends_the_build(trial: Trial) -> bool:
    """Mending a syntax error or a linter's complaint turns tests green that run none of it."""
    before, after = trial.runs.checkpoint, trial.runs.candidate
    return bool(before.unloaded.keys() - after.unloaded.keys()) or COMMAND in failures(before)
