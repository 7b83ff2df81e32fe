"""Running work on the terminal, for `watch` and `show`."""

import time

from handrail.records.words import a_few, and_more
from handrail.report.model.running_work import RunningWork, running_work
from handrail.report.model.view import RunView
from handrail.report.words import counted, duration
from handrail.system.text import one_line

_MOST_SHOWN, _CALLS, _FILES = 10, 5, 5


def running_text(view: RunView) -> list[str]:
    """A paragraph for each piece of work."""
    shown = ["\n".join(map(one_line, _lines(work))) for work in running_work(view)[:_MOST_SHOWN]]
    return shown and shown + and_more(len(view.in_flight) - len(shown), form="{} running")


def _lines(work: RunningWork) -> list[str]:
    now = time.time()
    where = f"{work.step}, attempt {work.attempt}" if work.attempt else work.step or "the run"
    lines = [f"Running: {where}: {work.what}, for {duration(now - work.started)}"]
    if not (activity := work.activity):
        return lines
    if work.progress:
        lines.append(f"  Proof: {work.progress}")
    if activity.checkout:
        lines.append(f"  Checkout: {activity.checkout} on {activity.host}")
        names = f": {a_few(activity.files, _FILES, of=activity.changed)}" if activity.files else ""
        lines.append(f"  {counted(activity.changed, 'file')} changed so far{names}")
    if activity.calls:
        lines.append(f"  {counted(activity.calls, 'tool call')}, the latest last:")
    for call in activity.latest[-_CALLS:]:
        name = f"{call.name} (denied)" if call.denied else call.name
        lines.append(f"  | {duration(max(0, now - call.time)):>6} ago  {name}  {call.target}")
    return lines
