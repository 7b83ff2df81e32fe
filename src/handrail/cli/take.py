"""The commands that touch a run's files: diff, apply and gc."""

import sys
from argparse import Namespace
from typing import Any

from handrail.cli.common import opened
from handrail.contract.building.values import seconds
from handrail.records.failures import HandrailError
from handrail.records.settings import Settings
from handrail.report.model.view import RunView
from handrail.report.terminal.colour import painted_patch
from handrail.report.words import counted
from handrail.runs import cleanup, results
from handrail.runs.selection import choose
from handrail.runs.settings import settings_from
from handrail.system.text import one_line, printable, say

_NAMED_FILES = 5


def diff(args: Namespace) -> int:
    with opened(args) as (settings, store):
        view = RunView.of(store, args.run)
        work = choose(view, **_which(args))
        patch = results.changes(settings, view, stat=args.stat, **_which(args))
    if work.attempt is not None:
        say(f"This is {work.name} ({work.status}).")
    elif not work.place.parts and not patch and results.has_unmerged_lanes(view):
        say(f"Each lane is a result of its own: handrail diff {view.id} --lane KEY")
    elif not work.passed:
        name = _sentence(work.name)
        say(f"{name} has not succeeded ({work.status}); this is its last checkpoint.")
    if sys.stdout.isatty():
        text = printable(view.redactor.redact(patch.decode(errors="replace")))
        print(painted_patch(text, sys.stdout), end="")
    else:  # byte for byte, so that git can apply it
        sys.stdout.buffer.write(patch)
    return 0


def apply(args: Namespace) -> int:
    how = {name: getattr(args, name) for name in ("repo", "message", "include_uncommitted")}
    one = {"branch": args.branch, "partial": args.partial or None, **_which(args)}
    if args.branches is not None and (given := [n for n in one if one[n] is not None]):
        raise HandrailError(f"--branches cannot stand beside --{given[0]}")
    with opened(args) as (settings, store):
        view = RunView.of(store, args.run)
        if args.branches is not None:
            return _report_branches(
                view, results.apply_branches(settings, view, args.branches, **how)
            )
        print(applied(settings, view, **how, **one))
    return 0


def applied(settings: Settings, view: RunView, **how: Any) -> str:
    """Apply it, and say what was done."""
    done = results.apply(settings, view, **how)
    work = choose(view, lane=how.get("lane"), step=how.get("step"), attempt=how.get("attempt"))
    if not done.diff.paths:
        said = f"{_sentence(work.name)} changed no file."
        if not work.place.parts and results.has_unmerged_lanes(view):
            said += f" Its lanes are unmerged: handrail apply {view.id} --branches PREFIX"
        return said
    if work.attempt is not None and not work.passed:
        say(f"warning: {work.name} was not accepted ({work.status})")
    _warn_of_left_out(done.left_out)
    where = f"the branch {done.branch}" if done.branch else "the working tree"
    marks = (("A", done.diff.added), ("M", done.diff.modified), ("D", done.diff.deleted))
    lines = [f"  {mark} {one_line(path)}" for mark, paths in marks for path in paths]
    return "\n".join([f"Applied {counted(len(lines), 'file')} to {one_line(where)}:", *lines])


def _report_branches(view: RunView, outcomes: list[results.Applied]) -> int:
    """Each line of stdout that starts with `new` names a branch that was just made."""
    for each in outcomes:
        files = counted(len(each.diff.paths), "file")
        if each.error:
            say(view.redactor.redact(f"error: {one_line(each.branch or '')}: {each.error}"))
        elif each.branch:
            print(f"{'exists' if each.existed else 'new':<6}  {one_line(each.branch)}  {files}")
        else:
            say(f"Lane {one_line(each.lane or '')} changed no file, so it has no branch.")
    lanes = [lane for lane in view.lanes() if view.steps[lane.step].separate]
    if rest := len(lanes) - len(outcomes):
        say(f"No branch for {counted(rest, 'lane')} without success; see: handrail show {view.id}")
    _warn_of_left_out(next((each.left_out for each in outcomes if each.left_out), ()))
    return int(any(each.error for each in outcomes))


def _warn_of_left_out(paths: tuple[str, ...]) -> None:
    if paths:
        more = f" and {len(paths) - _NAMED_FILES:,} more" if len(paths) > _NAMED_FILES else ""
        say(
            "warning: the result was tested with uncommitted changes that its branch lacks: "
            f"{one_line(', '.join(paths[:_NAMED_FILES]))}{more}\n"
            "To take them along, delete the branch and apply again with --include-uncommitted."
        )


def _which(args: Namespace) -> dict[str, Any]:
    return {"lane": args.lane, "step": args.step, "attempt": args.attempt}


def _sentence(words: str) -> str:
    return words[0].upper() + words[1:]


def gc(args: Namespace) -> int:
    try:
        age = seconds(args.older_than)
    except ValueError as error:
        raise HandrailError(f"--older-than: {error}") from None
    if not args.dry_run:
        cleanup.make_room(settings_from(args.store, args.engine, args.remote))
    with opened(args) as (settings, store):
        removed = cleanup.collect(settings, store, age, dry_run=args.dry_run)
    print(f"{'Would remove' if args.dry_run else 'Removed'} {counted(len(removed), 'run')}.")
    for run in removed if args.dry_run else ():
        print(f"  {run}")
    return 0
