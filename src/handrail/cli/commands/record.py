"""`handrail record`: turn a run into a scenario."""

from argparse import Namespace
from pathlib import Path

from handrail.cli.common import opened
from handrail.cli.files import write_file
from handrail.cli.flags import Flags
from handrail.records.failures import HandrailError
from handrail.report.model.view import RunView
from handrail.system.text import say
from handrail.testing.scenario_text import scenario_text
from handrail.testing.script_from_log import Recording


def flags(add: Flags) -> None:
    add.run()
    add("--out", type=Path, metavar="FILE", help="(default: stdout)")
    add.many_machines()


def main(args: Namespace) -> int:
    with opened(args) as (settings, store):
        recording = Recording(settings, RunView.of(store, args.run))
        text = scenario_text(recording, (args.out.parent if args.out else Path()).resolve())
    if not args.out:
        print(text, end="")
    elif args.out.exists():
        raise HandrailError(f"{args.out} exists already; remove it, or name another file")
    else:
        write_file(args.out, text)
        say(f"Wrote {args.out}. Read it before you commit it, and run: handrail test {args.out}")
    return 0
