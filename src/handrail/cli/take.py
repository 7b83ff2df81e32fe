"""The commands that touch a run's files: diff, apply and gc."""

import sys
from argparse import Namespace
from typing import Any

from handrail.cli.common import opened
from handrail.contract.building.values import seconds
from handrail.records.failures import HandrailError
from handrail.records.settings import Settings
from handrail.report.view import RunView
from handrail.report.words import counted
from handrail.runs import cleanup, results
from handrail.runs.settings import settings_from
from handrail.system.text import one_line, printable, say


def diff(args: Namespace) -> int:
    with opened(args) as (settings, store):
        view = RunView.of(store, args.run)
        patch = results.changes(settings, view)
    if view.status != "succeeded":
        say(f"Run {view.id} has not succeeded ({view.status}); this is its last checkpoint.")
    if sys.stdout.isatty():
        print(printable(view.redactor.redact(patch.decode(errors="replace"))), end="")
    else:  # byte for byte, so that git can apply it
        sys.stdout.buffer.write(patch)
    return 0


def apply(args: Namespace) -> int:
    with opened(args) as (settings, store):
        view = RunView.of(store, args.run)
        print(applied(settings, view, repo=args.repo, branch=args.branch, partial=args.partial))
    return 0


def applied(settings: Settings, view: RunView, **how: Any) -> str:
    """Apply it, and say what was done."""
    changed = results.apply(settings, view, **how)
    if not changed.paths:
        return f"Run {view.id} changed no file."
    where = f"the branch {how['branch']}" if how.get("branch") else "the working tree"
    marks = (("A", changed.added), ("M", changed.modified), ("D", changed.deleted))
    lines = [f"  {mark} {one_line(path)}" for mark, paths in marks for path in paths]
    return "\n".join([f"Applied {counted(len(lines), 'file')} to {one_line(where)}:", *lines])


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
