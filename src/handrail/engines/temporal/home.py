"""A worker's own disk. All of it is a cache of what the store and the remote hold."""

import hashlib
import os
import shutil
import time
from functools import lru_cache
from pathlib import Path
from threading import Event, Lock

from msgspec import structs

from handrail.effects.context import Done, RunContext
from handrail.effects.executor import Executor
from handrail.effects.kept_answers import rescue_files
from handrail.effects.perform import perform
from handrail.engines.journal import stored_context
from handrail.records.effects import Effect
from handrail.records.events import ENDED
from handrail.records.failures import Failure, HandrailError, failure
from handrail.records.inputs import Broke, Lost
from handrail.records.settings import Settings
from handrail.store.base import Store, StoreError
from handrail.system.process import end_orphans
from handrail.workspace import collect_garbage


class Home:
    def __init__(self, settings: Settings, store: Store) -> None:
        # Apart from this machine's own runs, and from those of other stores, which `tidy` spares.
        folder = settings.home / "workers" / str(store.meta("id"))
        for each in (settings.home, folder):
            each.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._settings, self._store = structs.replace(settings, home=folder), store
        self._context, self._opening = lru_cache(64)(self._open), Lock()
        # Of the disk and not of the process, so that a worker that is restarted finds its files.
        place = os.fsencode(f"{os.uname().nodename}:{folder.resolve()}")
        self.name = hashlib.sha256(place).hexdigest()[:12]

    def perform(self, run: str, effect: Effect, stop: Event) -> Done:
        try:
            with self._opening:
                context = self._context(run)
            self._settings.scratch(run).mkdir(mode=0o700, parents=True, exist_ok=True)
        except StoreError:
            return Done(Lost(effect.id), {})
        except (HandrailError, OSError) as error:
            hint = "check each worker's disk, and that all have one version of Handrail"
            cause = failure("environment_error", "worker_unfit", hint=hint, cause=str(error))
            return Done(Broke(effect.id, cause), {})
        if lack := self._lack(context):
            return Done(Broke(effect.id, lack), {})
        return perform(context, Executor(), effect, stop)

    def tidy(self, age: float) -> None:
        """Drop what is kept of the runs that ended more than `age` seconds ago."""
        home, dropped = self._settings.home, False
        for run in [folder.name for folder in home.glob("runs/*")]:
            rows = self._store.runs(id=run)
            if all(r.status in ENDED and r.settled and r.updated < time.time() - age for r in rows):
                end_orphans(self._settings.scratch(run))
                pins = home.glob(f"workspaces/*/git/refs/handrail/{run}")
                for folder in (*pins, self._settings.folder(run)):
                    shutil.rmtree(folder, ignore_errors=True)
                dropped = True
        if dropped:
            collect_garbage(home)

    def _open(self, run: str) -> RunContext:
        rescue_files(self._settings.folder(run))
        return stored_context(self._settings, self._store, run)

    def _lack(self, context: RunContext) -> Failure | None:
        """A gate that cannot find its files might pass, so it is not tried."""
        if context.start.snapshot and not self._settings.remote:
            hint = "start every worker with --remote GIT_URL"
            return failure("environment_error", "no_remote", hint=hint)
        folder = context.start.workflow_dir
        named = (each.uses("workflow_dir") for each in context.workflow.expressions)
        if not Path(folder).is_dir() and any(named):
            hint = "put it at this path on every worker, or keep its files in the repository"
            return failure("environment_error", "no_workflow_dir", hint=hint, path=folder)
        return None
