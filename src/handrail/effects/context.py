"""Where one run's effects are carried out, and what the handlers share."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import msgspec

from handrail.contract.model import Workflow
from handrail.effects.command_locks import CommandLocks
from handrail.records.checkouts import CheckoutFacts
from handrail.records.inputs import AnyOutcome, RunStarted
from handrail.records.settings import Settings
from handrail.relay.advice import Relay
from handrail.store.base import Store
from handrail.system.environment import layered, passed_variables
from handrail.system.process import Launcher
from handrail.system.redaction import Redactor
from handrail.system.text import storable

if TYPE_CHECKING:
    from handrail.workspace import Checkout, Workspace

R = TypeVar("R")


class Done(NamedTuple):
    outcome: AnyOutcome
    evidence: dict[str, str]  # redacted, by name


@dataclass(frozen=True, slots=True)
class Workdir:
    """Where one program runs. With no checkout, that is an empty folder."""

    checkout: "Checkout | None"
    launcher: Launcher
    env: dict[str, str]
    locks: CommandLocks

    @property
    def facts(self) -> CheckoutFacts | None:
        """What the checkout has and lacks. `facts.statement()` says it in words, for a prompt."""
        return self.checkout.facts if self.checkout else None

    @property
    def path(self) -> Path | None:
        return self.checkout.path if self.checkout else None

    @property
    def readable(self) -> tuple[Path, ...]:
        return self.checkout.readable if self.checkout else ()


class RunContext:
    def __init__(
        self, settings: Settings, store: Store, run: str, start: RunStarted, workflow: Workflow
    ) -> None:
        self.settings, self.store, self.run = settings, store, run
        self.start, self.workflow = start, workflow
        self.relay = Relay(store, start.contract.name, run)
        self.folder, self._scratch = settings.folder(run), settings.scratch(run)
        self._opening = threading.Lock()
        self.redactor = self._redactor({})

    @property
    def workspace(self) -> "Workspace":
        with self._opening:  # a candidate is known only to the workspace that froze it
            return self._workspace

    @cached_property
    def _workspace(self) -> "Workspace":
        from handrail.workspace import Workspace

        spec, settings = self.workflow.workspace, self.settings
        assert spec, "only a run with a workspace has trees"
        return Workspace(
            settings.home,
            Path(self.start.repo),
            run=self.run,
            spec=spec,
            remote=settings.remote,
            head=self.start.snapshot.head if self.start.snapshot else None,
            tree=self.start.snapshot.tree if self.start.snapshot else None,
            pass_env=self.start.pass_env,
            # Installing runs what the manifests say, and a confined agent may have written those.
            sandboxed=b'"sandbox":true' in msgspec.json.encode(self.start.document),
        )

    @contextmanager
    def workdir(
        self,
        tree: str | None,
        key: str,
        stop: threading.Event,
        *,
        only: tuple[str, ...] | None = None,
        supplies: bool = True,
        base: str | None = None,
        staged: bool = False,
        numbered: bool = True,
    ) -> Iterator[Workdir]:
        """A checkout of `tree`, which is a candidate on the checkpoint `base` if one is given.

        Git shows such a candidate committed on the checkpoint, or else `staged` on it.
        Only what is `numbered` gets HANDRAIL_SLOT, which takes a lock file.
        """
        locks = CommandLocks(self.settings.home, stop)
        env = passed_variables(self.start.pass_env) | {
            "HANDRAIL_RUN": self.run,
            "HANDRAIL_REPO": self.start.repo,
            "HANDRAIL_IDEMPOTENCY_KEY": key,
        }
        if tree is None and not numbered:
            yield Workdir(None, Launcher(self._scratch, stop), env, locks)
            return
        with locks.number() as (number, lock):
            launcher = Launcher(self._scratch, stop, (lock,))
            env["HANDRAIL_SLOT"] = str(number)
            if tree is None:
                yield Workdir(None, launcher, env, locks)
                return
            with self.workspace.checkout(
                tree, launcher, only=only, supplies=supplies, base=base, staged=staged
            ) as checkout:
                yield Workdir(checkout, checkout.launcher, layered(env, checkout.env), locks)

    def redactor_with(self, env: dict[str, str]) -> Redactor:
        """Also knows the secrets among the variables that the contract gives a program."""
        return self._redactor(env) if env else self.redactor

    def _redactor(self, env: dict[str, str]) -> Redactor:
        snapshot = self.start.snapshot
        return Redactor.from_environment(
            self.workflow.policy.redact,
            env,
            files=snapshot.private_files(self.start.repo) if snapshot else (),
            is_committed=lambda text: bool(snapshot) and self.workspace.is_committed(text),
        )

    def answer(self, text: str, redactor: Redactor) -> tuple[str, str | None]:
        """As it may be stored, and the kind of secret that was masked in it."""
        text = storable(text)
        secret = None if self.workflow.policy.secrets == "off" else redactor.find(text)
        return redactor.redact(text) if secret else text, secret


def redacted_texts(redactor: Redactor, **texts: str) -> dict[str, str]:
    return {name: redactor.redact(storable(text)) for name, text in texts.items() if text}


def redacted_record(redactor: Redactor, record: R) -> R:
    def clean(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: clean(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [clean(item) for item in value]
        return redactor.redact(storable(value)) if isinstance(value, str) else value

    return msgspec.convert(clean(msgspec.to_builtins(record)), type(record))
