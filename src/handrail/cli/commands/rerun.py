"""`handrail rerun`: run it again as edited, and pay only for what changed."""

from argparse import Namespace
from functools import partial

from handrail.api.client import connect
from handrail.cli.flags import Flags
from handrail.cli.outcome import carry_out, with_warnings
from handrail.cli.run_flags import options_of
from handrail.contract.reading.run_inputs import read_inputs


def flags(add: Flags) -> None:
    add.run()
    add("--contract", metavar="FILE", help="(default: the run's own file, read again)")
    add.inputs()
    add("--again", action="append", default=[], metavar="STEP", help="reuse nothing for this step")
    # Under another name, since $HANDRAIL_AGENT must not replace the agent that the run had.
    add("--agent", dest="other_agent", metavar="AGENT", help="(default: the run's own)")
    add.run_flags(for_rerun=True)
    add.switch("--dry-run", "say which calls would be reused, and run nothing")
    add.driving()
    add.many_machines()


def main(args: Namespace) -> int:
    with connect(options_of(args) | {"agent": args.other_agent}) as client:
        old = client.store.find(args.run).id
        workflow = with_warnings(client.contract_for_rerun(old, args.contract))
        inputs = read_inputs(workflow, args.inputs, args.input)
        if args.dry_run:
            from handrail.cli.dry_run import print_forecast

            return print_forecast(args, client, workflow, inputs)
        return carry_out(args, client, partial(client.rerun, old, workflow, inputs, args.again))
