"""What is said of a run's tickets before its first call."""

from pathlib import Path

from handrail.contract.checking import worst_case
from handrail.contract.datatypes.types import ticket_lists
from handrail.contract.model import Workflow
from handrail.records.inputs import RunStarted
from handrail.records.words import a_few
from handrail.report.model.causes import shortened
from handrail.report.terminal.skipped import skipped_lines
from handrail.report.words import counted
from handrail.runs.ticket_ledger import starting_point
from handrail.system.text import one_line
from handrail.workspace.git.ticket_commits import TicketCommits

_MOST_LISTED, _TITLE_CHARS = 30, 70


def ticket_lines(workflow: Workflow, start: RunStarted) -> list[str]:
    if not (names := ticket_lists(workflow.inputs)):
        return []
    tickets = [ticket for name in names for ticket in start.inputs.get(name) or ()]
    if not tickets:
        return ["No ticket to work on."]  # the summary comes at once, and says what was skipped
    most = worst_case.calls(workflow, start.inputs)
    cost = "" if most is None else f", in at most {counted(most, 'call')}"
    lines = [f"Working on {counted(len(tickets), 'ticket')}{cost}:"]
    for ticket in tickets[:_MOST_LISTED]:
        title = shortened(ticket["task"].partition("\n")[0], _TITLE_CHARS)
        needs = a_few([*ticket["depends_on"], *ticket["stacked_on"]])
        notes = ", ".join(filter(None, [ticket["kind"], needs and f"after {needs}"]))
        lines.append(f"  {ticket['id']}: {title}" + (f" ({notes})" if notes else ""))
    if len(tickets) > _MOST_LISTED:
        lines.append(f"  ... and {len(tickets) - _MOST_LISTED:,} more")
    history = TicketCommits(Path(start.repo), starting_point(workflow))
    return list(map(one_line, [*lines, *skipped_lines(start.skipped), *_standing(history)]))


def _standing(history: TicketCommits) -> list[str]:
    lines = []
    if (distance := history.distance()) and distance.behind:
        lines.append(
            f"warning: {distance.name} is {counted(distance.behind, 'commit')} behind "
            f"{distance.upstream}; pull first, or add --from {distance.upstream}"
        )
    if distance and distance.ahead:
        lines.append(
            f"warning: {distance.name} is {counted(distance.ahead, 'commit')} ahead of "
            f"{distance.upstream}, which every ticket's branch will carry"
        )
    if distance and not lines:
        lines.append(f"{distance.name} is level with {distance.upstream}, as last fetched.")
    if history.is_shallow():
        lines.append("warning: this clone is shallow, so it may not show which tickets are done")
    return lines
