"""One scenario's verdict, and the story of its run."""

import os
import time
from dataclasses import dataclass, field

from handrail.contract.problems import Problem
from handrail.records import events, limits
from handrail.records.events import Entry
from handrail.records.failures import Failed, HandrailError
from handrail.system.redaction import Redactor
from handrail.system.text import one_line, printable
from handrail.testing.expectations import unmet
from handrail.testing.player import play
from handrail.testing.scenario import Scenario
from handrail.testing.scripted import INSIDE, NO_SCRIPT, ScriptedExecutor


@dataclass
class Verdict:
    scenario: Scenario
    problems: list[Problem] = field(default_factory=list)
    log: list[Entry] = field(default_factory=list)
    seconds: float = 0

    def explanation(self) -> str:
        """The run's own home is gone, so this has to hold the evidence."""
        lines, evidence = [one_line(str(problem)) for problem in self.problems], None
        story = []
        for entry in self.log:
            event = entry.event
            cause = getattr(event, "failure", None) or getattr(event, "error", None)
            if (words := told(entry)) and not (cause and cause.code == NO_SCRIPT):
                story.append(f"  {one_line(words)}")
                evidence = cause if cause and (cause.detail or cause.hint) else evidence
        lines += ["What happened:", *story] if story else []
        if evidence:
            said = limits.trim("\n".join(filter(None, (evidence.hint, evidence.detail))), 2000)
            lines.append(f"Evidence for {one_line(evidence.message)}")
            lines += [f"  {printable(line)}" for line in said.splitlines()]
        return Redactor.from_environment(self.scenario.workflow.policy.redact).redact(
            "\n".join(lines)
        )


def run(scenario: Scenario) -> Verdict:
    if INSIDE in os.environ:
        raise HandrailError("a scenario's own commands cannot run scenarios")
    verdict, executor, began = Verdict(scenario), ScriptedExecutor(scenario), time.monotonic()
    try:
        with play(executor) as (settings, view):
            verdict.log = list(view.store.entries(view.id))
            found = [scenario.problem(*each) for each in unmet(settings, view, executor)]
            verdict.problems = found + executor.problems
    except (HandrailError, Failed) as error:
        verdict.problems = [scenario.problem((), str(error))]
    verdict.seconds = time.monotonic() - began
    return verdict


def told(entry: Entry) -> str | None:
    """A transition in a line that is the same in every run that makes it."""
    match event := entry.event:
        case events.AttemptFinished():
            how = event.failure.message if event.failure else "asked" if event.asked else "accepted"
            return f"{entry.step}, attempt {entry.attempt}: {how}"
        case events.StepFinished() if event.status in ("skipped", "failed", "cancelled"):
            return f"{entry.step}: {event.status}"
        case events.Routed():
            return f"{entry.step}: {event.by} -> {event.to}"
        case events.Compensated():
            return f"{entry.step}: {'compensation failed' if event.failure else 'compensated'}"
        case events.RunChanged() if event.status != "running":
            return f"the run: {event.status}" + (f", {event.error.message}" if event.error else "")
    return None
