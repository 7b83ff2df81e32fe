"""`handrail apply`: bring a run's changes into the working tree."""

from argparse import Namespace
from pathlib import Path

from handrail.cli.applied import applied, folder_written, tell_of_uncommitted, which_work
from handrail.cli.common import opened
from handrail.cli.flags import Flags
from handrail.records.failures import HandrailError
from handrail.report.model.next_steps import command
from handrail.report.model.view import RunView
from handrail.report.words import counted
from handrail.runs import results
from handrail.system.text import one_line, say


def flags(add: Flags) -> None:
    add.which_work()
    add("--branch", metavar="NAME", help="commit them onto the starting HEAD instead")
    add(
        "--branches", metavar="PREFIX", help="make PREFIX/KEY for each unmerged lane that succeeded"
    )
    add("-m", "--message", metavar="TEXT", help="the commit's (default: task, summary and proof)")
    add.switch("--include-uncommitted", "also commit the uncommitted files that the run had")
    add("--repo", type=Path, help="the repository's path, if it is not where the run started")
    add.switch("--partial", "take the last checkpoint of a run or lane that has not succeeded")
    add.many_machines()


def main(args: Namespace) -> int:
    how = {name: getattr(args, name) for name in ("repo", "message", "include_uncommitted")}
    one = {"branch": args.branch, "partial": args.partial or None, **which_work(args)}
    if args.branches is not None and (given := [n for n in one if one[n] is not None]):
        raise HandrailError(f"--branches cannot stand beside --{given[0]}")
    with opened(args) as (settings, store):
        view = RunView.of(store, store.find(args.run, args.repo).id)
        if args.branches is not None:
            outcomes = results.apply_branches(settings, view, args.branches, **how)
            say(f"Branches of {folder_written(view, args.repo)}:")
            return _report_branches(view, outcomes)
        print(applied(settings, view, **how, **one))
    return 0


def _report_branches(view: RunView, outcomes: list[results.Applied]) -> int:
    """Each line of stdout that starts with `new` names a branch that was just made."""
    for each in outcomes:
        files = counted(len(each.diff.paths), "file")
        if each.error:
            say(view.redactor.redact(f"error: {one_line(each.branch or '')}: {each.error}"))
        elif each.branch:
            below = f"  on {' '.join(each.stacked_on)}" if each.stacked_on else ""
            state = "exists" if each.existed else "new"
            print(f"{state:<6}  {one_line(each.branch)}  {files}{below}")
            if each.differs:
                take = command(view, "apply", "--lane", each.lane or "", "--branch", "NAME")
                say(one_line(f"{each.branch} has another run's result. For this one's: {take}"))
        else:
            say(f"Lane {one_line(each.lane or '')} changed no file, so it has no branch.")
    lanes = [lane for lane in view.lanes() if view.steps[lane.step].separate]
    if rest := len(lanes) - len(outcomes):
        say(f"No branch for {counted(rest, 'lane')} without success; see: handrail show {view.id}")
    tell_of_uncommitted(outcomes)
    return int(any(each.error for each in outcomes))
