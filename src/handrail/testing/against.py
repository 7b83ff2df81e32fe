"""A recorded run's answers and patches under an edited contract, whose gates really run."""

import json
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from handrail.contract.building.build import workflow_of
from handrail.contract.model import CommandWork, Workflow
from handrail.contract.problems import Source
from handrail.records import events
from handrail.records.address import Address
from handrail.records.checkouts import Snapshot
from handrail.records.events import Entry
from handrail.records.failures import HandrailError
from handrail.system.text import decode
from handrail.testing.addresses import Addresses
from handrail.testing.document import ScenarioDoc
from handrail.testing.player import play
from handrail.testing.runner import told
from handrail.testing.scenario import Scenario
from handrail.testing.scenario_text import edits
from handrail.testing.script_from_log import Recording, broke_its_role
from handrail.testing.scripted import NO_SCRIPT, ScriptedExecutor
from handrail.workspace import Workspace


class Divergence(NamedTuple):
    recorded: str
    now: str


class Comparison(NamedTuple):
    divergence: Divergence | None
    stopped: str | None  # why the recording could not take the run to its end
    status: str


def against(recording: Recording, workflow: Workflow) -> Comparison:
    old, start = recording.view, recording.view.start
    for script, first, last in recording.changes:
        if broke_its_role(script):
            script |= edits(recording, first, last, "write", whole=True)
        else:
            script["patch"] = decode(recording.workspace.binary_patch(first, last))
    before, after = Addresses(workflow_of(start)), Addresses(workflow)
    script = {k: v for k, v in recording.script.items() if _work(before, k) == _work(after, k)}
    given = {"inputs": start.inputs, "script": script, "then": recording.then}
    doc = msgspec.convert(given | {"expect": {"status": old.status}}, ScenarioDoc)
    executor = ScriptedExecutor(Scenario(old.id, doc, workflow, Source(""), Path(start.repo)))

    def same_files(workspace: Workspace) -> Snapshot:
        if not start.snapshot:
            raise HandrailError(f"run {old.id} had no workspace, and this contract needs one")
        recording.workspace.files(start.snapshot.tree)  # fetches it, if it is on the remote
        workspace.pin(start.snapshot.tree)
        return start.snapshot

    with play(executor, recording.home, same_files) as (_, new):
        logs = (_transitions(view.store.entries(view.id), view.id) for view in (old, new))
        stopped = next((p.message.replace("script", "recording") for p in executor.problems), None)
        divergence = _first_divergence(*logs, whole=not stopped)
        if not (divergence or stopped) and old.tree and new.tree and new.tree != old.tree:
            paths = recording.workspace.diff(old.tree, new.tree)[0].paths
            divergence = Divergence("the files at the end", f"other content in {', '.join(paths)}")
        return Comparison(divergence, stopped, new.status)


def _work(addresses: Addresses, address: str) -> Any:
    """What a recording of it holds for. A command that was edited has none."""
    target = addresses.find(address)
    if target and isinstance(work := target.step.work, CommandWork):
        return str(work.command), {name: value.source for name, value in work.command.env.items()}
    return target and type(target.step.work)


def _transitions(log: Iterable[Entry], run: str) -> Iterator[tuple[str, str]]:
    for entry in log:
        event, words = entry.event, told(entry)
        cause = getattr(event, "failure", None) or getattr(event, "error", None)
        if cause and cause.code == NO_SCRIPT:
            return
        if isinstance(event, events.RunChanged) and event.status not in events.ENDED:
            continue  # when a run waits depends on its lanes' pace
        if isinstance(event, events.RunChanged) and event.outputs:
            words = f"{words}, outputs {json.dumps(event.outputs, ensure_ascii=False)}"
        elif isinstance(event, events.Committed) and (event.state or event.changes):
            state = event.state or msgspec.to_builtins(event.changes)
            words = f"the state: {json.dumps(state, ensure_ascii=False)}"
        if words:
            lane = str(Address.parse(entry.step or "").lane)
            yield lane, words.replace(run, "RUN")


def _first_divergence(
    old: Iterable[tuple[str, str]], new: Iterable[tuple[str, str]], *, whole: bool
) -> Divergence | None:
    """Lane by lane, since lanes interleave differently each time."""
    recorded: defaultdict[str, deque[str]] = defaultdict(deque)
    for lane, words in old:
        recorded[lane].append(words)
    for lane, words in new:
        if (then := recorded[lane].popleft() if recorded[lane] else "nothing") != words:
            return Divergence(then, words)
    left = [each[0] for each in recorded.values() if each]
    return Divergence(left[0], "nothing") if left and whole else None
