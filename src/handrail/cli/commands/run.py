"""`handrail run`: run a contract."""

from argparse import Namespace
from functools import partial
from pathlib import Path

from handrail.api.client import connect, load_to_run
from handrail.cli.flags import AGENT, Flags
from handrail.cli.outcome import carry_out, with_warnings
from handrail.cli.run_flags import options_of
from handrail.contract.reading.run_inputs import read_inputs
from handrail.records.failures import HandrailError


def flags(add: Flags) -> None:
    add(
        "workflow",
        metavar="WORKFLOW",
        help="a file, .handrail/NAME.yaml by its name, or a built-in",
    )
    add.inputs()
    add("--repo", type=Path, default=Path(), help="the folder to work on (default: this one)")
    add("--agent", help=AGENT)
    add("--key", help="a second run with this key joins or reports the first")
    add("--again", action="append", default=[], metavar="ID", help="do a ticket that was done")
    add.run_flags()
    add.switch("--apply", "if it succeeds, bring its diff into the working tree")
    add.driving()
    add.many_machines()


def main(args: Namespace) -> int:
    options = options_of(args)
    workflow = with_warnings(load_to_run(args.workflow, options))
    if args.apply and args.detach:
        raise HandrailError("--apply cannot stand beside --detach")
    inputs = read_inputs(workflow, args.inputs, args.input)
    with connect(options) as client:
        return carry_out(args, client, partial(client.run, workflow, inputs))
