"""The tickets that a run was given and does not work on."""

from collections.abc import Sequence

from handrail.records.tickets import Skipped
from handrail.records.words import a_few
from handrail.report.words import counted
from handrail.system.text import one_line

_REASONS = {  # a label, and how each one's `where` is introduced
    "finished": ("finished", ""),
    "committed": ("already committed", "on"),
    "waiting": ("waiting for you", "in run"),
    "blocked": ("held up", "by"),
}


def skipped_lines(skipped: Sequence[Skipped]) -> list[str]:
    if not skipped:
        return []
    redo = any(each.reason != "finished" for each in skipped)
    lines = [f"Skipped {counted(len(skipped), 'ticket')}{' (--again ID redoes one)' * redo}:"]
    for reason, (label, word) in _REASONS.items():
        found = (each for each in skipped if each.reason == reason)
        if names := [f"{s.id} ({word} {s.where})" if s.where else s.id for s in found]:
            lines.append(one_line(f"  {len(names):,} {label}: {a_few(names)}"))
    return lines
