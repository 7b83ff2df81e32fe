"""`handrail revise`: go on with anyone's branch."""

from argparse import Namespace
from functools import partial

from handrail.api import branches
from handrail.api.client import connect
from handrail.cli.flags import AGENT, Flags
from handrail.cli.outcome import carry_out
from handrail.cli.run_flags import options_of
from handrail.records.failures import HandrailError


def flags(add: Flags) -> None:
    add("name", metavar="BRANCH")
    add("-m", "--note", metavar="NOTE", help="what is to change (default: whatever is red)")
    add("--onto", metavar="REV", help="merge this first, and prove the branch against it")
    add("--base", metavar="REV", help="what the branch was made on (default: the default branch)")
    add("--agent", help=AGENT)
    add.kind("auto")
    add.allow()
    add.tests(runners=False)
    add.budget()
    add("--key", help="a second run with this key joins or reports the first")
    add.switch("--apply", "if it succeeds, add its commit to the branch")
    add.driving()
    add.many_machines()


def main(args: Namespace) -> int:
    if args.apply and args.detach:
        raise HandrailError("--apply cannot stand beside --detach")
    with connect(options := options_of(args)) as client:
        return carry_out(args, client, partial(branches.revise, client, args.name, options))
