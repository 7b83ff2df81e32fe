"""`handrail resume`: go on with a run that was interrupted or paused."""

from argparse import Namespace
from functools import partial

from handrail.api.client import connect
from handrail.cli.flags import Flags
from handrail.cli.outcome import carry_out
from handrail.cli.run_flags import options_of


def flags(add: Flags) -> None:
    add.run()
    add.budget()
    add.driving()
    add.many_machines()


def main(args: Namespace) -> int:
    with connect(options_of(args)) as client:
        return carry_out(args, client, partial(client.resume, args.run))
