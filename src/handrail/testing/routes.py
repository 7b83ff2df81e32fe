"""The ways through a contract that no run took."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from handrail.contract.loading import built_in
from handrail.contract.model import Workflow
from handrail.contract.problems import Source, Where
from handrail.contract.reading.yaml_file import read_yaml
from handrail.records import events
from handrail.records.events import Entry
from handrail.testing.addresses import Addresses


def untaken(workflow: Workflow, logs: Iterable[list[Entry]]) -> tuple[int, list[str]]:
    """How many routes there are, and a line for each that no log has."""
    addresses = Addresses(workflow)
    taken = {(addresses.general(step), way) for log in logs for step, way in _taken(log)}
    file = workflow.source and (built_in(workflow.source) or Path(workflow.source))
    source = read_yaml(file)[1] if file else Source(workflow.id.name)
    routes = list(_routes(addresses))
    return len(routes), [
        f"line {source.line(where)}: {step} {words}" if source.lines else f"{step} {words}"
        for step, way, where, words in routes
        if (step, way) not in taken
    ]


def _routes(addresses: Addresses) -> Iterator[tuple[str, object, Where, str]]:
    for name, step, is_borrowed in addresses.targets:
        if is_borrowed:
            continue
        yield name, "started", step.where, "runs"
        if step.when:
            yield name, "skipped", (*step.where, "when"), "is skipped"
        for by in ("next", "on_failure"):
            for index, route in enumerate(getattr(step, by)):
                when = f" when {route.when.source}" if route.when else ""
                yield name, (by, index), route.where, f"{by} -> {route.to}{when}"
        if step.next and all(route.when for route in step.next):
            yield name, "unrouted", (*step.where, "next"), "goes on, with no route matched"


def _taken(log: list[Entry]) -> Iterator[tuple[str, object]]:
    for entry, following in zip(log, chain(log[1:], [None]), strict=True):
        step = entry.step or ""
        match event := entry.event:
            case events.StepStarted():
                yield step, "started"
            case events.Routed():
                yield step, (event.by, event.index)
            case events.StepFinished("skipped"):
                yield step, "skipped"
            case events.StepFinished("succeeded"):
                # A route, or the failure of its condition, is logged next.
                after = following and following.step == step and following.event
                if not isinstance(after, events.Routed | events.DeadLetter):
                    yield step, "unrouted"
