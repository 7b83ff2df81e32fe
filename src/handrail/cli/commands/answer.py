"""`handrail answer`: reply to a run's question, and go on."""

from argparse import Namespace
from functools import partial

from handrail.api.client import connect
from handrail.cli.flags import Flags
from handrail.cli.outcome import carry_out
from handrail.cli.run_flags import options_of


def flags(add: Flags) -> None:
    add.run()
    add("value", metavar="VALUE", help="text, or JSON for a reply of several fields")
    add("--step", metavar="ID", help="the step that asks, if several do")
    add("-m", "--note", metavar="WHY", help="tell every later agent of that lane, as after reject")
    add.driving()
    add.many_machines()


def main(args: Namespace) -> int:
    with connect(options_of(args)) as client:
        answer = partial(client.answer, args.run, args.value, args.step, args.note)
        return carry_out(args, client, answer)
