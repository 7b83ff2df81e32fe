"""`handrail retry`: give a run's dead letters new retries."""

from argparse import Namespace
from functools import partial
from pathlib import Path

from handrail.api.client import connect
from handrail.cli.flags import Flags
from handrail.cli.outcome import carry_out
from handrail.cli.run_flags import options_of


def flags(add: Flags) -> None:
    add.run()
    add("--lane", metavar="KEY", help="only this lane, by its key or as STEP[KEY]")
    add("-m", "--note", metavar="NOTE", help="tell every later agent of that lane, or of the run")
    add("--patch", type=Path, metavar="FILE", help="your own patch, as the next attempt")
    add("--step", metavar="ID", help="the step that the patch is for, if several failed")
    add.budget()
    add.driving()
    add.many_machines()


def main(args: Namespace) -> int:
    with connect(options_of(args)) as client:
        retry = partial(
            client.retry, args.run, args.patch, args.step, lane=args.lane, note=args.note
        )
        return carry_out(args, client, retry)
