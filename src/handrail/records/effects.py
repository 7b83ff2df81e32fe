"""What the core asks the world to do. Each effect gets one outcome (see `inputs`).

Effects are never stored: feeding the log to the core gives them again.
"""

import hashlib
from typing import Literal

from msgspec import Struct

from handrail.records.envelope import Envelope
from handrail.records.failures import Failure
from handrail.records.revisions import History
from handrail.records.specs import AgentSpec, Command, McpServer, Permissions

Purpose = Literal["step", "gate", "compensate", "finally"]


class Effect(Struct, frozen=True, kw_only=True):
    id: str
    step: str | None
    attempt: int | None


def idempotency_key(run: str, step: str, visit: str, times_compensated: int) -> str:
    name = f"{run}\0{step}\0{visit}\0{times_compensated}"
    return hashlib.sha256(name.encode()).hexdigest()[:32]


class CallKey(Struct, frozen=True, omit_defaults=True):
    """What makes two calls the same, in this run or another."""

    request: str  # a digest of the agent, the role and the envelope
    tree: str | None = None  # the files that it starts from
    repeat: int = 0  # how often this step has had an answer to the very same call


class Call(Effect, frozen=True, kw_only=True):
    """One agent call in a checkout of `tree`, or with no checkout."""

    envelope: Envelope
    agent: AgentSpec
    permissions: Permissions
    mcp: dict[str, McpServer]
    tree: str | None
    timeout: float
    idempotency_key: str
    start_from: str | None = None  # under `mend`: rejected files, uncommitted on top of `tree`
    rejected: str | None = None  # under `redo`: the effect whose patch was rejected last
    key: CallKey | None = None
    unfunded: Failure | None = None  # the budget is spent: it is reused, or else fails with this


# The failures after which nobody can tell whether a `once` command took effect.
UNKNOWN_OUTCOMES = ("outcome_unknown", "command_timeout", "output_limit")


class Once(Struct, frozen=True):
    key: str
    after_failure: bool = False  # it may run again if it is known to have failed
    rerun: bool = False  # a person said that it did not happen
    done_with: str | None = None  # a person said that it did happen, with this output
    visit: str | None = None  # names this visit to its step, in any run
    request: str | None = None  # a hash of the command and its `env`, as they were rendered

    @property
    def is_named(self) -> bool:
        """By the contract, so that all runs of the store share its record."""
        return self.key.startswith("named:")


class RunCommand(Effect, frozen=True, kw_only=True):
    """Only a `step` keeps its file changes. A `finally` gets the run's JSON on stdin."""

    purpose: Purpose
    name: str
    command: Command
    tree: str | None
    timeout: float
    idempotency_key: str
    wants_answer: bool = False  # its stdout is the step's output
    once: Once | None = None  # for a compensation, the record to release
    base: str | None = None  # for a gate, the checkpoint that `tree` is a candidate on
    staged: bool = False  # the candidate is staged on the checkpoint, not committed
    exclusive: bool = False  # no other exclusive command runs on the machine meanwhile
    alone: bool = False  # no other command of Handrail's does
    scored: bool = False  # the verdict of this gate is a number that it prints
    matches: str | None = None  # a pattern to seek in all of its output, of which less is kept


class Scan(Effect, frozen=True, kw_only=True):
    """Look for deprecated calls in whole files."""

    tree: str
    globs: tuple[str, ...]


class Merge(Effect, frozen=True, kw_only=True):
    base: str
    ours: str
    theirs: str


class Bring(Effect, frozen=True, kw_only=True):
    """Merge these revisions, in order, into the history's `CHECKPOINT`."""

    history: History
    wanted: dict[str, str]  # the id of each name


class Describe(Effect, frozen=True, kw_only=True):
    old: str
    new: str


class Subject(Struct, frozen=True):
    """What the relay files a step's outcomes under, beside the contract, agent and model."""

    step: str  # without lane keys: each.fix
    template_hash: str
    schema_hash: str


class Choose(Effect, frozen=True, kw_only=True):
    """Ask the relay to order agents or, for the validation error `code`, repair strategies."""

    subject: Subject
    agents: tuple[AgentSpec, ...]
    strategies: tuple[str, ...] = ()
    code: str | None = None
