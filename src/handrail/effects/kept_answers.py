"""Answers that have arrived, and that the log may not have yet.

Between an agent's answer and its entry in the log, git, the remote, the store or this very process
can fail. The core then asks for the call again. So each answer is written to the run's folder
first, and the same request gets it from there instead of from the agent.

    answers/STEP.json    the step's last answer; STEP is a hash of its address
    answers/STEP.files   the agent's checkout, if that could not be frozen

Keeping is a second line of defence, so a failure to keep never fails a call.
"""

import hashlib
import os
import shutil
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from handrail.effects.context import Done, RunContext
from handrail.records.effects import Call
from handrail.records.facts import Usage
from handrail.records.inputs import CallFinished
from handrail.system.text import storable

_RESERVED_BYTES = 64 * 1024


class _Kept(Struct, frozen=True):
    request: str  # a hash of what was asked
    attempt: int
    outcome: CallFinished  # redacted, as is the evidence
    evidence: dict[str, str]
    checkout: str | None = None  # where its files were, until they have been frozen


class KeptAnswer:
    """The place of one step's answer."""

    def __init__(self, context: RunContext, effect: Call) -> None:
        self._context, self._effect = context, effect

    @cached_property
    def _path(self) -> Path:
        name = hashlib.sha256(storable(str(self._effect.step)).encode()).hexdigest()[:24]
        return self._context.folder / f"answers/{name}.json"

    @property
    def mark(self) -> str:
        return _mark(self._path)

    @property
    def files(self) -> Path:
        return self._path.with_suffix(".files")

    def find(self) -> tuple[Done, bool] | None:
        """The answer to this request, unless it was judged; and whether it is yet to be frozen."""
        kept = _read(self._path)
        if not kept or kept.request != self._request():
            return None
        if kept.checkout and not self.files.exists():
            return None
        store, run = self._context.store, self._context.run
        entries = store.entries(run, step=self._effect.step, types=("call_finished",))
        logged = [
            entry.event
            for entry in entries
            if isinstance(entry.event, CallFinished) and (entry.attempt or 0) >= kept.attempt
        ]
        if any(not each.failure or each.failure.class_ != "blocked" for each in logged):
            return None
        outcome = structs.replace(kept.outcome, effect=self._effect.id)
        if logged:  # with its cost
            outcome = structs.replace(outcome, usage=Usage(), reused_from=run)
        return Done(outcome, kept.evidence), bool(kept.checkout)

    def reserve(self) -> None:
        """Take room for the answer now, since the disk may be full by the time that it comes."""
        shutil.rmtree(self.files, ignore_errors=True)  # an earlier answer's
        with suppress(OSError):
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            self._path.with_suffix(".draft").write_bytes(bytes(_RESERVED_BYTES))

    def keep(self, done: Done, checkout: Path | None = None) -> bool:
        assert isinstance(done.outcome, CallFinished)
        request, attempt = self._request(), self._effect.attempt or 0
        place = str(checkout) if checkout else None
        for evidence in (done.evidence, {}):  # the answer alone may still fit
            kept = _Kept(request, attempt, done.outcome, evidence, place)
            with suppress(OSError, UnicodeError):
                self._write(msgspec.json.encode(kept))
                return True
        return False

    def _write(self, data: bytes) -> None:
        """Not synced: what is in the log outlasts a power cut, and this is there a moment later."""
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        draft = self._path.with_suffix(".draft")
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(data)  # over what was reserved
            file.truncate()
        draft.replace(self._path)

    def _request(self) -> str:
        """Without the agent: after a block, the core turns to the next one in a role's list."""
        effect = self._effect
        envelope = structs.replace(
            effect.envelope, handoff_id="", attempt=0, state_version=0, to_agent=""
        )
        asked = (effect.idempotency_key, effect.tree, effect.start_from, envelope)
        return hashlib.sha256(msgspec.json.encode(asked)).hexdigest()


def rescue_files(run_folder: Path) -> None:
    """After a kill, and before any effect starts: one could take the checkout that has them."""
    for path in run_folder.glob("answers/*.json"):
        files = path.with_suffix(".files")
        if (kept := _read(path)) and kept.checkout and not files.exists():
            from handrail.workspace.checkouts import salvage

            with suppress(OSError):
                salvage.rescue(Path(kept.checkout), _mark(path), files)


def forget_logged(run_folder: Path) -> None:
    """Only once every outcome is in the log. What waits to be frozen stays."""
    for path in list(run_folder.glob("answers/*")):
        if not path.with_suffix(".files").exists():
            with suppress(OSError):
                path.unlink()


def _mark(path: Path) -> str:
    run = path.parents[1].name
    return f"answered-{run}-{path.stem}"


def _read(path: Path) -> _Kept | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=_Kept)
    return None
