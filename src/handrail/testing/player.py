"""Taking a scenario through the real engine, in a home of its own."""

import json
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from msgspec import structs

from handrail.contract.datatypes.schemas import Schema
from handrail.engines import local
from handrail.engines.options import Options
from handrail.records import inputs
from handrail.records.checkouts import Snapshot
from handrail.records.failures import HandrailError
from handrail.records.revisions import Revision
from handrail.records.settings import Settings
from handrail.report.model.view import RunView
from handrail.runs import requests
from handrail.runs.results import workspace_of
from handrail.runs.start import create_run
from handrail.store.sqlite import SqliteStore
from handrail.system.process import Launcher
from handrail.testing import files
from handrail.testing.document import ActionDoc, Files, ScenarioDoc
from handrail.testing.replay import replay
from handrail.testing.scripted import ScriptedExecutor
from handrail.workspace import Workspace
from handrail.workspace.files import remove


class Crash(Exception):
    """Ends the engine between two writes, as a kill would. A new one takes over from the log."""


@contextmanager
def play(
    executor: ScriptedExecutor,
    home: Path | None = None,
    start_from: Callable[[Workspace], Snapshot] | None = None,
) -> Iterator[tuple[Settings, RunView]]:
    """The log is always new, so no `once` key or relay outcome comes in or goes out.

    Only the files are kept in `home`, if one is given.
    """
    scenario = executor.scenario
    with (
        tempfile.TemporaryDirectory(prefix="handrail-") as folder,
        closing(SqliteStore(Path(folder, "home"))) as store,
    ):
        settings, repo = Settings(home or Path(folder, "home")), scenario.repo
        if not repo:
            (repo := Path(folder, "repo")).mkdir()
            files.change(repo, scenario.doc.files, scenario.doc.patch)
        if not start_from:
            start_from = partial(_start, scenario.doc, Path(folder), overlay=bool(scenario.repo))
        given = scenario.doc.inputs
        run = create_run(settings, store, scenario.workflow, given, repo, start_from=start_from)
        view = RunView.of(store, run)
        try:
            _drive(settings, view, executor)
            if difference := replay(store, run):
                raise RuntimeError(f"a bug in Handrail: the run does not replay: {difference}")
            yield settings, view
        finally:
            if home:
                remove(settings.folder(run))
            if home and view.start.snapshot:
                workspace_of(settings, run, repo).forget()


def _start(doc: ScenarioDoc, scratch: Path, workspace: Workspace, *, overlay: bool) -> Snapshot:
    """The scenario's files, over its repository's if it names one, and its branches on those."""

    def changed(tree: str, content: Files, patch: str = "") -> str:
        launcher = Launcher(scratch, threading.Event())
        with workspace.checkout(tree, launcher, supplies=False) as checkout:
            files.change(checkout.path, content, patch)
            workspace.pin(tree := checkout.freeze())
        return tree

    start = workspace.snapshot()
    if overlay and (doc.files or doc.patch):
        start = structs.replace(start, tree=changed(start.tree, doc.files, doc.patch))
    if not doc.branches:
        return start
    head = start.head or start.tree
    history = {name: Revision(changed(start.tree, c), (head,)) for name, c in doc.branches.items()}
    return structs.replace(
        start,
        head=head,
        revisions={name: name for name in history},
        history={head: Revision(start.tree), **history},
    )


def _drive(settings: Settings, view: RunView, executor: ScriptedExecutor) -> None:
    """Whenever the run waits, do what the scenario's person does next."""
    executor.cancel = partial(view.store.send, view.id, inputs.CancelRequested("scenario"))
    options = Options(watch=executor.watch, executor=executor, clock=executor, threads=1)
    actions, replied = iter(enumerate(executor.scenario.doc.then)), set[tuple[str, int]]()
    while True:
        with suppress(Crash):
            local.drive(settings, view.store, view.id, options)
            for _ in view.follow():
                pass
            if executor.problems:
                return
            if not (_reply(view, executor, replied) or _act(view, executor, next(actions, None))):
                return


def _reply(view: RunView, executor: ScriptedExecutor, replied: set[tuple[str, int]]) -> bool:
    """To the first open question that has a reply, or else let the first expire that is to."""
    waiting = []
    for step, asked in view.questions.values():
        attempt = (step, view.steps[step].attempts)
        entry = executor.entry(*attempt)
        is_due = entry and not asked.doubts and attempt not in replied
        if entry and is_due and (entry.doc.reply is not None or entry.doc.expires):
            waiting.append((entry, asked, attempt))
    for (doc, where), asked, attempt in sorted(waiting, key=lambda each: each[0].doc.expires):
        where = (*where, "expires" if doc.expires else "reply")
        replied.add(attempt)
        executor.used.add(where)
        try:
            if not doc.expires:
                text = doc.reply if isinstance(doc.reply, str) else json.dumps(doc.reply)
                value = requests.reply(text, Schema(asked.schema))
                view.store.send(view.id, inputs.Answered(asked.id, value, "scenario"))
            elif asked.expires:
                executor.skip_to(asked.expires)
                view.store.send(view.id, inputs.Tick())
            else:
                raise HandrailError("this question has no timeout, so it never expires")
        except HandrailError as error:
            executor.problems.append(executor.scenario.problem(where, str(error)))
        return True
    return False


def _act(
    view: RunView, executor: ScriptedExecutor, numbered: tuple[int, ActionDoc | str] | None
) -> bool:
    if not numbered:
        return False
    index, action = numbered
    verb, budget = (action, {}) if isinstance(action, str) else (action.do, action.budget)
    row = view.store.find(view.id)
    whose = None if isinstance(action, str) else action.step
    doubts = [
        asked for step, asked in view.questions.values() if asked.doubts and whose in (None, step)
    ]
    possible = {
        "resume": row.status == "paused",
        "retry": row.status in ("failed", "cancelled") or (row.status == "succeeded" and row.dead),
        "cancel": row.status in ("paused", "needs_input") or row.dead,
        "accept": doubts,
        "reject": doubts,
    }
    if not possible[verb]:
        message = f"there is nothing to {verb}: the run's status is {row.status}"
        executor.problems.append(executor.scenario.problem(("then", index), message))
    elif verb in ("accept", "reject"):
        view.store.send(view.id, inputs.Answered(doubts[0].id, verb, "scenario"))
    elif verb == "cancel":
        executor.cancel()
    elif verb == "resume":
        requests.resume(view.store, row, budget)
    else:
        lane = None if isinstance(action, str) else action.lane
        requests.retry(view.store, row, budget, lane=lane)
    return True
