"""`handrail diff`: print a run's changes."""

import sys
from argparse import Namespace

from handrail.cli.applied import capitalised, which_work
from handrail.cli.common import opened
from handrail.cli.flags import Flags
from handrail.report.model.view import RunView
from handrail.report.terminal.colour import painted_patch
from handrail.runs import results
from handrail.runs.selection import choose
from handrail.system.text import printable, readable, say


def flags(add: Flags) -> None:
    add.which_work()
    add.switch("--stat", "list the files, with counts of their changed lines")
    add.switch("--rejected", "print the work that a person rejected")
    add.many_machines()


def main(args: Namespace) -> int:
    with opened(args) as (settings, store):
        view = RunView.of(store, args.run)
        work = choose(view, **which_work(args))
        patch = results.changes(
            settings, view, stat=args.stat, rejected=args.rejected, **which_work(args)
        )
    if args.rejected:
        say(f"This is the rejected work of {work.name}.")
    elif work.attempt is not None:
        say(f"This is {work.name} ({work.status}).")
    elif not work.place.parts and not patch and results.has_unmerged_lanes(view):
        say(f"Each lane is a result of its own: handrail diff {view.id} --lane KEY")
    elif not work.passed:
        name = capitalised(work.name)
        say(f"{name} has not succeeded ({work.status}); this is its last checkpoint.")
        if work.place in view.rejected:
            say("For the work that was rejected, add --rejected.")
    if sys.stdout.isatty():
        text = printable(view.redactor.redact(readable(patch)))
        print(painted_patch(text, sys.stdout), end="")
    else:  # byte for byte, so that git can apply it
        sys.stdout.buffer.write(patch)
    return 0
