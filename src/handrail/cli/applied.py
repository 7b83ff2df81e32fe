"""Applying a result and saying what was done, for `apply` and `run --apply`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from handrail.records.settings import Settings
from handrail.records.words import a_few
from handrail.report.model.view import RunView
from handrail.report.words import counted
from handrail.runs import results
from handrail.runs.selection import choose
from handrail.system.text import one_line, say

_NAMED_FILES = 5


def applied(settings: Settings, view: RunView, **how: Any) -> str:
    """Apply it, and say what was done."""
    done = results.apply(settings, view, **how)
    work = choose(view, lane=how.get("lane"), step=how.get("step"), attempt=how.get("attempt"))
    if done.existed:
        return one_line(f"The branch {done.branch} has the commit of run {view.id} already.")
    if not (done.diff.paths or done.commit):
        said = f"{capitalised(work.name)} changed no file."
        if not work.place.parts and results.has_unmerged_lanes(view):
            said += f" Its lanes are unmerged: handrail apply {view.id} --branches PREFIX"
        return said
    if work.attempt is not None and not work.passed:
        say(f"warning: {work.name} was not accepted ({work.status})")
    tell_of_uncommitted([done])
    where = folder_written(view, how.get("repo"))
    if done.branch:
        where = f"the branch {done.branch} of {where}"
    marks = (("A", done.diff.added), ("M", done.diff.modified), ("D", done.diff.deleted))
    lines = [f"  {mark} {one_line(path)}" for mark, paths in marks for path in paths]
    if not lines:
        return f"Added a merge commit to {one_line(where)}. It changes no file."
    return "\n".join([f"Applied {counted(len(lines), 'file')} to {one_line(where)}:", *lines])


def folder_written(view: RunView, named: Path | None) -> str:
    return one_line(str(named.resolve()) if named else view.start.repo)


def tell_of_uncommitted(outcomes: list[results.Applied]) -> None:
    if paths := max((each.taken_along for each in outcomes), default=()):
        say("Your uncommitted changes to these are committed too:")
        say("\n".join(f"  {one_line(path)}" for path in paths))
    if paths := max((each.left_out for each in outcomes), default=()):
        say(
            "warning: the result was tested with uncommitted changes that its branch lacks: "
            f"{one_line(a_few(paths, _NAMED_FILES))}\n"
            "To take them along, delete the branch and apply again with --include-uncommitted."
        )


def which_work(args: Namespace) -> dict[str, Any]:
    return {"lane": args.lane, "step": args.step, "attempt": args.attempt}


def capitalised(words: str) -> str:
    return words[0].upper() + words[1:]
