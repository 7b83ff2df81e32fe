"""What is observed about an attempt: its tool calls, its usage and its diff."""

from typing import Literal

from msgspec import Struct

ToolKind = Literal["read", "write", "shell", "web", "mcp", "subagent", "other"]


class ToolUse(Struct, frozen=True, omit_defaults=True):
    """One tool call, in the terms of a role. A call that was denied is listed too."""

    kind: ToolKind
    name: str  # the provider's own; for mcp, SERVER/TOOL
    command: str | None = None  # shell: the script, without the provider's `bash -c`
    paths: tuple[str, ...] = ()  # normalised; relative to the checkout, or absolute outside it
    denied: bool = False
    temporary: bool = False  # what it names outside the checkout is in a temporary folder
    creates: bool = False  # a denied write, to paths that did not exist
    failed: bool = False  # it ran and gave an error, such as a command that did not exit with 0


class Usage(Struct, frozen=True, omit_defaults=True):
    """None is unknown, never zero. Input tokens include the cached ones."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    usd: float | None = None

    @property
    def tokens(self) -> int | None:
        if self.input_tokens is None or self.output_tokens is None:
            return None
        return self.input_tokens + self.output_tokens


class Diff(Struct, frozen=True, omit_defaults=True):
    """A rename is a deletion and an addition, so that both paths meet the role."""

    added: tuple[str, ...] = ()
    modified: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()
    lines: int = 0  # added plus removed

    @property
    def paths(self) -> tuple[str, ...]:
        return (*self.added, *self.modified, *self.deleted)


class Hit(Struct, frozen=True, omit_defaults=True):
    """A line that breaks a policy."""

    policy: Literal["no-secret", "no-depr-api"]
    file: str
    line: int
    hint: str
