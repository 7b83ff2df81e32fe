"""What every provider is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from handrail.records.envelope import Envelope
from handrail.records.facts import ToolUse, Usage
from handrail.records.failures import Failure
from handrail.records.specs import AgentSpec, McpServer, Permissions
from handrail.system.process import Launcher

REJECTED_PATCH = "rejected.patch"  # its name in the scratch folder


@dataclass(frozen=True, slots=True)
class ToolCall:
    use: ToolUse
    input: Any = None
    output: str | None = None


@dataclass(frozen=True, slots=True)
class AgentRequest:
    envelope: Envelope
    agent: AgentSpec
    permissions: Permissions
    mcp: dict[str, McpServer]  # only the servers that the role names
    checkout: Path | None  # None for a role with no tools, and under `workspace: none`
    env: dict[str, str]  # HANDRAIL_* and the checkout's variables; providers add their own
    timeout: float
    launcher: Launcher
    import_paths: tuple[str, ...] = ()  # the contract's folder, then the user's repository
    readable: tuple[Path, ...] = ()  # what a sandbox must show for the checkout to work
    checkout_notes: str = ""  # what the checkout has and lacks, for the prompt
    holds_rejected: bool = False  # the checkout starts from the last attempt's files
    rejected_patch: str | None = None  # the last attempt's patch, if it was rolled back
    scratch: Path | None = None  # a folder for the agent's own use; `call_agent` makes it
    # As each starts, and under the same number when more is known. They count from 1. Not redacted.
    on_tool_call: Callable[[int, ToolCall], None] = lambda number, call: None

    @property
    def repo(self) -> str | None:
        """The user's own repository."""
        return self.import_paths[-1] if self.import_paths else None

    @property
    def tool_env(self) -> dict[str, str]:
        """`env`, for an agent whose tools should keep temporary files in the scratch folder."""
        if self.scratch is None:
            return self.env
        # zsh keeps here-documents under TMPPREFIX, whatever TMPDIR says.
        return {**self.env, "TMPDIR": str(self.scratch), "TMPPREFIX": str(self.scratch / "zsh")}


@dataclass(slots=True)
class AgentResult:
    """Has the final answer's `text` or a `failure`. Nothing in it is redacted yet."""

    text: str | None = None
    failure: Failure | None = None
    tool_calls: list[ToolCall] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    model: str | None = None
    version: str | None = None  # of the provider's program or library
    exit_code: int | None = None
    command: list[str] = field(default_factory=list)
    prompt: str = ""  # as sent; empty where the agent gets the envelope itself
    stdout: str = ""
    stderr: str = ""
    is_free: bool = False  # it came too fast to have cost anything, so it is not worth keeping
