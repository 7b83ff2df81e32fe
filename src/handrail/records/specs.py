"""What a contract says about agents, roles and commands.

In a loaded contract the strings may hold templates; in an effect they are rendered.
"""

import shlex

from msgspec import Struct


class Command(Struct, frozen=True):
    run: str | tuple[str, ...]  # a string goes to the shell; a tuple is an argv
    env: dict[str, str] = {}
    pass_env: tuple[str, ...] = ()
    sandbox: bool = False

    @property
    def argv(self) -> list[str]:
        return ["/bin/sh", "-c", self.run] if isinstance(self.run, str) else list(self.run)

    @property
    def line(self) -> str:
        """As a person would type it. `[sh, -c, SCRIPT]` is its script."""
        argv = self.argv
        is_script = len(argv) == 3 and argv[0].endswith("sh") and argv[1] == "-c"
        return argv[2] if is_script else shlex.join(argv)


class AgentSpec(Struct, frozen=True):
    name: str
    provider: str
    model: str | None = None
    run: str | tuple[str, ...] | None = None  # command, acp; for codex and claude, the program
    args: tuple[str, ...] = ()  # more arguments for the program
    call: str | None = None  # python: module:function
    base_url: str | None = None
    preset: str | None = None  # for acp
    env: dict[str, str] = {}
    pass_env: tuple[str, ...] = ()

    @property
    def short_name(self) -> str:
        """For messages: `command` for `command:./agent.sh`, and otherwise the name."""
        is_unnamed = self.name == f"{self.provider}:{self.call or self.run}"
        return self.provider if is_unnamed else self.name


class McpServer(Struct, frozen=True):
    """Either a program that speaks MCP on stdio, or a streamable HTTP address."""

    command: Command | None = None
    url: str | None = None
    headers: dict[str, str] = {}  # for `url`; a value may hold ${VARIABLE}


class Permissions(Struct, frozen=True):
    """A role's limits. Globs have .gitignore syntax; None means that no limit was set."""

    tools: tuple[str, ...] = ("read",)  # read, write, shell, web, mcp:SERVER, mcp:SERVER/TOOL
    read: tuple[str, ...] | None = None
    write: tuple[str, ...] | None = None
    create: tuple[str, ...] | None = None
    protect: tuple[str, ...] = ()
    commands: tuple[str, ...] | None = None
    max_tool_calls: int | None = None
    sandbox: bool = False
    strict: bool = False  # a call outside the role fails even if it did no harm


class DeprecationRule(Struct, frozen=True):
    use: str
    pattern: str | None = None  # ast-grep; needs a language
    regex: str | None = None
    language: str | None = None
    files: tuple[str, ...] | None = None
