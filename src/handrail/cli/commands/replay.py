"""`handrail replay`: confirm that a log gives the same transitions."""

from argparse import Namespace
from pathlib import Path

import msgspec

from handrail.cli.common import opened
from handrail.cli.flags import Flags
from handrail.engines.fingerprint import core_fingerprint
from handrail.report.model.view import RunView
from handrail.system.text import one_line, printable
from handrail.testing import scenario
from handrail.testing.against import against
from handrail.testing.replay import replay as replay_log
from handrail.testing.script_from_log import Recording


def flags(add: Flags) -> None:
    add.run()
    add("--against", metavar="FILE", help="use its answers and patches under an edited contract")
    add.many_machines()


def main(args: Namespace) -> int:
    with opened(args) as (settings, store):
        if args.against:
            return _against(Recording(settings, RunView.of(store, args.run)), args.against)
        run = store.find(args.run).id
        if not (difference := replay_log(store, run)):
            print(f"Run {run} replays: all {store.last_seq(run):,} entries are the same.")
            return 0
        view = RunView(store, run)
    if not (difference.logged or difference.replayed):
        print(f"The log of run {run} has lost its end: entry {difference.seq} is missing.")
        return 1
    print(f"Run {run} differs at entry {difference.seq}.")
    for label, entry in (("logged:  ", difference.logged), ("replayed:", difference.replayed)):
        print(f"  {label} {printable(view.redactor.redact(msgspec.json.encode(entry).decode()))}")
    if view.start.core != core_fingerprint():
        print("It began under older rules. To go on with it is to adopt it under today's.")
    return 1


def _against(recording: Recording, contract: str) -> int:
    view = recording.view
    workflow = scenario.load(contract, view.start.agent, Path(view.start.repo))
    divergence, stopped, status = against(recording, workflow)
    lines = [f"Run {view.id} under {contract}:"]
    if divergence:
        lines += ["It first diverges here:", f"  recorded: {divergence.recorded}"]
        lines.append(f"  now:      {divergence.now}")
    if stopped:
        lines.append(f"It cannot go on: {stopped}.")
    elif divergence or status != view.status:
        lines.append(f"Its status would be {status}, where it was {view.status}.")
    same = len(lines) == 1
    for line in [*lines, "Every transition is the same."] if same else lines:
        print(one_line(view.redactor.redact(line)))
    return 0 if same else 1
