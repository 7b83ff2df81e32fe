"""What a provider says about itself. Checking a contract reads these, so they load nothing."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from handrail.records.specs import AgentSpec, Permissions

# prevented      the agent cannot do it
# detected       it can, and the tool log or the git diff then fails the attempt
# trusted        it is up to the agent or to a program that it runs, and nothing fails the attempt
# unenforceable  the contract is refused
Level = Literal["prevented", "detected", "trusted", "unenforceable"]

# What Handrail holds by itself, around any program: it chooses the files that are checked out,
# and it reads the diff. The rest needs a provider's help.
BASELINE: dict[str, Level] = {
    "no read": "trusted",
    "no write": "detected",
    "no shell": "trusted",
    "no web": "trusted",
    "no sub-agents": "trusted",
    "read": "prevented",
    "write": "detected",
    "create": "detected",
    "protect": "detected",
    "commands": "unenforceable",
    "mcp": "unenforceable",
    "max_tool_calls": "unenforceable",
    "sandbox": "unenforceable",
}
# A shell goes round the agent's other tools, so these fall back to the baseline.
_OPEN_TO_A_SHELL = ("no write", "write", "create", "protect", "no web")


def unless_shell(role: Permissions, levels: Mapping[str, Level]) -> dict[str, Level]:
    """The levels of a provider that guards its own tools, but not what a command does."""
    lost = _OPEN_TO_A_SHELL if "shell" in role.tools else ()
    return {limit: level for limit, level in levels.items() if limit not in lost}


class Program(NamedTuple):
    """A program that `doctor` looks for."""

    name: str
    install: str  # the command that installs or upgrades it
    oldest: str | None = None  # the oldest version that works
    sandbox_check: tuple[str, ...] = ()  # arguments with which it exits 0 if its sandbox works
    bundled: Callable[[], str | None] | None = None  # where it is, if it is not on PATH


class Extra(NamedTuple):
    """An optional part of Handrail's own installation."""

    name: str
    package: str  # whose version `doctor` shows
    modules: tuple[str, ...]


class Login(NamedTuple):
    """Whose account a call will use. It holds no secret."""

    kind: str
    model: str | None = None  # None where the program chooses


class ProviderFacts(NamedTuple):
    keys: tuple[str, ...] = ()  # of run, args, call, base_url and preset, those that it takes
    needs: str | None = None  # the key that it cannot do without; `NAME:VALUE` sets it
    presets: tuple[str, ...] = ()  # each is also an agent's name
    variables: tuple[str, ...] = ()  # globs of the variables that it inherits, such as its key
    # How it holds a role's limits, where that differs from the baseline.
    enforcement: Callable[[Permissions], Mapping[str, Level]] = lambda role: {}
    programs: tuple[Program, ...] = ()
    extra: Extra | None = None
    # From the agent and the user's repository. It reads settings and starts nothing.
    # It is asked before each call too, and pauses the run by raising Failed.
    login: Callable[[AgentSpec, str], Login] | None = None
