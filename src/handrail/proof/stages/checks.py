"""Refuse a change that makes one of the further checks fail, such as a linter."""

from handrail.proof.lab import Lab, Seen
from handrail.proof.runners.printed import plain
from handrail.proof.trial import Refused, Trial
from handrail.proof.verdict import listed
from handrail.records.proof import Doubt
from handrail.records.same_failure import says_nothing_new


def check(trial: Trial) -> None:
    lab, settings = trial.lab, trial.change.settings
    for command in trial.demands.checks if lab.is_real else ():
        seen = lab.check(trial.tree, command)
        if is_new_failure(lab, command, seen, trial.base):
            raise Refused(f"the check `{command}` fails", seen)
        if seen.run.exit_code != 0:
            how = "cannot start" if seen.run.missing_on_machine else "fails"
            trial.notes.append(f"the check `{command}` {how}, as it did before the change")
        elif settings and _needs_the_new_settings(trial, command):
            detail = f"without the edits to {listed(settings)}, the check `{command}` fails"
            trial.doubts.append(Doubt("changed_tests", detail, settings[0]))


def is_new_failure(lab: Lab, command: str, seen: Seen, base: str) -> bool:
    if seen.run.exit_code == 0:
        return False
    before = lab.check(base, command)
    is_same_code = before.run.exit_code == seen.run.exit_code
    return not (is_same_code and says_nothing_new(_printed(seen), _printed(before)))


def _needs_the_new_settings(trial: Trial, command: str) -> bool:
    old_settings = dict.fromkeys(trial.change.settings)
    tree = trial.lab.trees.graft(trial.tree, trial.base, old_settings)
    return is_new_failure(trial.lab, command, trial.lab.check(tree, command), trial.base)


def _printed(seen: Seen) -> str:
    return plain("\n".join(seen.evidence.get(name, "") for name in ("stdout", "stderr")))
