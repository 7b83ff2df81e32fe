"""OpenAI's Codex CLI."""

from typing import TYPE_CHECKING

from handrail.records.providers import Level, Program, ProviderFacts
from handrail.records.specs import Permissions

if TYPE_CHECKING:
    from handrail.agents.base import AgentRequest, AgentResult


def _enforcement(role: Permissions) -> dict[str, Level]:
    """Every command runs in Codex's own sandbox, so a shell weakens nothing."""
    levels: dict[str, Level] = {
        **dict.fromkeys(("no read", "no write", "no web", "no sub-agents", "mcp"), "prevented"),
        **dict.fromkeys(("no shell", "commands", "max_tool_calls"), "detected"),
    }
    if "write" not in role.tools:
        # It reads through its shell, so a reader may run any program that its sandbox lets run.
        levels["no shell"] = "trusted" if "read" in role.tools else "prevented"
    return levels


def _from_python_package() -> str | None:
    try:
        import codex_cli_bin  # type: ignore[import-untyped,import-not-found,unused-ignore]

        return str(codex_cli_bin.bundled_codex_path())
    except (ImportError, FileNotFoundError):
        return None


PROGRAM = Program(
    "codex",
    "npm install -g @openai/codex",
    sandbox_check=("sandbox", "--", "/bin/sh", "-c", ":"),
    bundled=_from_python_package,
)
FACTS = ProviderFacts(
    keys=("run", "args"),
    variables=(
        *("CODEX_HOME", "CODEX_API_KEY", "CODEX_CA_CERTIFICATE"),
        *("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"),  # for a login in the keyring
    ),
    enforcement=_enforcement,
    programs=(PROGRAM,),
)


def call(request: "AgentRequest") -> "AgentResult":
    from handrail.agents.codex import session

    return session.call(request)
