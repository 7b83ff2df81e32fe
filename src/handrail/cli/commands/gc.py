"""`handrail gc`: remove old runs that have ended, and idle checkouts."""

from argparse import Namespace

from handrail.cli.common import opened
from handrail.cli.flags import Flags
from handrail.contract.building.values import seconds
from handrail.records.failures import HandrailError
from handrail.report.words import counted
from handrail.runs import cleanup
from handrail.runs.settings import settings_from


def flags(add: Flags) -> None:
    add("--older-than", default="30d", metavar="AGE", help="(default: 30d)")
    add.switch("--dry-run", "say what would go")
    add.many_machines()


def main(args: Namespace) -> int:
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
