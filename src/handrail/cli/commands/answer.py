"""`handrail answer`: reply to a run's question, and go on."""

from argparse import Namespace
from functools import partial

from handrail.api.client import connect
from handrail.cli.flags import Flags
from handrail.cli.outcome import carry_out
from handrail.cli.run_flags import options_of
from handrail.report.model.view import RunView
from handrail.runs.requests import require_asker


def flags(add: Flags) -> None:
    add.run()
    add("value", metavar="VALUE", help="text, or JSON for a reply of several fields")
    add("--step", metavar="ID", help="the step that asks, if several do")
    add("--attempt", type=int, metavar="N", help="only if this attempt of that step asks")
    add("-m", "--note", metavar="WHY", help="tell every later agent of that lane, as after reject")
    add.driving()
    add.many_machines()


def main(args: Namespace) -> int:
    with connect(options_of(args)) as client:
        if args.attempt is not None:
            require_asker(RunView.of(client.store, args.run), args.step, args.attempt)
        answer = partial(client.answer, args.run, args.value, args.step, args.note)
        return carry_out(args, client, answer)
