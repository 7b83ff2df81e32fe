"""All that can be asked of runs. Each request gives the view of the run as it then stands."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handrail.api.options import checked_limits, flags_from
from handrail.contract.datatypes.types import ticket_lists
from handrail.contract.loading import ContractSource
from handrail.contract.model import Workflow
from handrail.contract.settings import load_with_settings, repo_settings
from handrail.engines.fingerprint import core_fingerprint
from handrail.engines.journal import Journal, LogDiffers, stored_context
from handrail.engines.options import Options
from handrail.records.events import ENDED
from handrail.records.failures import HandrailError
from handrail.records.inputs import Reuse
from handrail.records.settings import Settings
from handrail.relay.advice import warnings
from handrail.report.model.view import RunView
from handrail.runs import requests
from handrail.runs.driver import drive
from handrail.runs.first_lines import first_lines
from handrail.runs.settings import settings_from
from handrail.runs.start import create_run
from handrail.store import open_store
from handrail.store.base import RunRow, Store
from handrail.store.dismissals import dismiss
from handrail.system.text import one_line, say

if TYPE_CHECKING:
    from handrail.runs.branch_jobs import BranchJob


@contextmanager
def connect(options: Mapping[str, Any]) -> Iterator["Client"]:
    settings = settings_from(options.get("store"), options.get("engine"), options.get("remote"))
    with closing(open_store(settings)) as store:
        yield Client(settings, store, options)


def load_to_run(contract: Workflow | ContractSource, options: Mapping[str, Any]) -> Workflow:
    """With the settings of the repository that it is to run on, and the run's flags."""
    repo, agent = Path(options.get("repo", ".")), options.get("agent")
    load = partial(load_with_settings, repo=repo_settings(repo), flags=flags_from(options))
    if isinstance(contract, Workflow):
        again = load(contract.document, agent=agent or contract.agent)
        return replace(again, source=contract.source, folder=contract.folder)
    return load(contract, agent=agent, root=repo)


class Client:
    def __init__(self, settings: Settings, store: Store, options: Mapping[str, Any]) -> None:
        """`options` are those of `api.options`."""
        self.settings, self.store = settings, store
        self._options = options
        self.interrupt = threading.Event()  # set it to stop as Ctrl-C does

    def run(self, workflow: Workflow, inputs: Mapping[str, Any]) -> RunView:
        options = self._options
        repo = Path(options.get("repo", "."))
        news = self.before_start(workflow, repo)
        run = create_run(
            self.settings,
            self.store,
            workflow,
            inputs,
            repo,
            key=options.get("key"),
            reuse=Reuse() if options.get("reuse") else None,
            again=options.get("again", ()),
        )
        news += self._of_tickets(workflow, run)
        self._tell(f"Run {run} of {workflow.id.name}", *news)
        return self.drive(run)

    def run_job(self, job: "BranchJob") -> RunView:
        repo, key = Path(self._options.get("repo", ".")), self._options.get("key")
        news = self.before_start(job.workflow, repo)
        run = create_run(self.settings, self.store, job.workflow, job.inputs, repo, key=key)
        first = one_line(f"Run {run} of {job.workflow.id.name}: {job.what}")
        self._tell(first, *map(one_line, job.remarks), *news)
        return self.drive(run)

    def before_start(self, workflow: Workflow, repo: Path) -> list[str]:
        """Raises if it cannot run here. Gives what a person should know before the first call."""
        if self._options.get("detach") and not self.settings.engine:
            raise HandrailError("--detach needs --engine temporal://HOST:PORT")
        # On Temporal it is the workers' programs and logins that count.
        lines = [] if self.settings.engine else first_lines(workflow, repo)
        return [*lines, *warnings(self.store, workflow)] if self._options.get("progress") else []

    def contract_for_rerun(self, run: str, contract: ContractSource | None) -> Workflow:
        from handrail.runs.reuse import contract_now

        start = self.store.start(self.store.find(run).id)[0]
        return contract_now(
            start, contract, agent=self._options.get("agent"), flags=flags_from(self._options)
        )

    def rerun(
        self, run: str, workflow: Workflow, inputs: Mapping[str, Any], again: Sequence[str]
    ) -> RunView:
        from handrail.runs import reuse

        old = self.store.find(run).id
        start = self.store.start(old)[0]
        news = self.before_start(workflow, Path(start.repo))
        new = reuse.create_rerun(
            self.settings,
            self.store,
            reuse.reuse_of(old, workflow, again),
            workflow=workflow,
            inputs=reuse.inputs_now(start, workflow, inputs),
        )
        dismiss(self.store, old, f"Run {new} has taken its place.")
        news += reuse.patches_left_behind(self.store, old, new) + self._of_tickets(workflow, new)
        self._tell(f"Run {new} of {workflow.id.name}, reusing run {old}", *news)
        return self.drive(new)

    def resume(self, run: str) -> RunView:
        row, budget = self.store.find(run), self._budget()
        if (row.settled and row.status in ENDED) or (self._only_waits(row) and not budget):
            return self.drive(row.id)
        journal = self._checked(row)
        requests.resume(self.store, row, budget)
        return self.drive(row.id, journal)

    def answer(
        self,
        run: str,
        reply: str,
        step: str | None,
        note: str | None = None,
        who: str | None = None,
    ) -> RunView:
        view = RunView.of(self.store, run)
        journal = self._checked(self.store.find(view.id))
        if not requests.answer(view, reply, step, note, who):
            self._tell("That reply was given already.")
        return self.drive(view.id, journal)

    def retry(
        self, run: str, patch: Path | None, step: str | None, *, lane: str | None, note: str | None
    ) -> RunView:
        from handrail.runs.reuse import has_changed

        if step and not patch:
            raise HandrailError("--step says which step a --patch is for")
        row, budget = self.store.find(run), self._budget()
        journal = self._checked(row)
        context = journal.context if journal else stored_context(self.settings, self.store, row.id)
        change = None
        if patch:
            from handrail.runs.persons_patch import persons_patch

            view = RunView.of(self.store, row.id)
            change = partial(persons_patch, context, view, patch, step)
        requests.retry(self.store, row, budget, change, lane=lane, note=note)
        if has_changed(context.start):
            self._tell(
                "warning: the contract or its settings have changed, and `retry` keeps the "
                f"run's own; to take the edit: handrail rerun {row.id}"
            )
        return self.drive(row.id, journal)

    def cancel(self, run: str) -> RunView:
        row = self.store.find(run)
        journal = self._checked(row)
        requests.cancel(self.store, row)
        view = self.drive(row.id, journal)
        if row.status in ENDED and row.status != "cancelled":
            dismiss(self.store, row.id, "It was dismissed with `cancel`.")
        return view

    def drive(self, run: str, journal: Journal | None = None) -> RunView:
        """Until it ends or waits. Raises Interrupted."""
        options = self._options
        how = Options(
            wait=options.get("wait", False),
            detach=options.get("detach", False),
            interrupt=self.interrupt,
            journal=journal if journal and not journal.is_new else None,
        )
        return drive(self.settings, self.store, run, how, progress=options.get("progress", False))

    def _of_tickets(self, workflow: Workflow, run: str) -> list[str]:
        if not (self._options.get("progress") and ticket_lists(workflow.inputs)):
            return []
        from handrail.runs.ticket_lines import ticket_lines

        return ticket_lines(workflow, self.store.start(run)[0])

    def _checked(self, row: RunRow) -> Journal | None:
        """Raises, before any request is stored, if it cannot go on. None if it is to be adopted."""
        try:
            return Journal(self.settings, self.store, row.id)
        except LogDiffers as differs:
            from handrail.engines.adoption.switch import refuse_unadoptable

            refuse_unadoptable(self.store, row.id, differs)
            return None

    def _only_waits(self, row: RunRow) -> bool:
        """A run that waits for a reply has nothing to resume, and its own core needs no check."""
        is_waiting = row.settled and row.status == "needs_input"
        return bool(is_waiting) and self.store.start(row.id)[0].core == core_fingerprint()

    def _budget(self) -> dict[str, float | None]:
        return checked_limits(self._options.get("budget") or {})

    def _tell(self, *lines: str) -> None:
        if self._options.get("progress"):
            say("\n".join(lines))
