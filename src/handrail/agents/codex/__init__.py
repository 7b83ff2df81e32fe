"""OpenAI's Codex CLI."""

from typing import TYPE_CHECKING

from handrail.records.providers import Level, Login, Program, ProviderFacts
from handrail.records.specs import AgentSpec, Permissions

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


def _login(agent: AgentSpec, repo: str) -> Login:
    from handrail.agents.codex.login import describe

    return describe(agent)


PROGRAM = Program(
    "codex",
    "npm install -g @openai/codex",
    oldest="0.145.0",  # before it, the setting that turns sub-agents off is an error
    sandbox_check=("sandbox", "--", "/bin/sh", "-c", ":"),
    bundled=_from_python_package,
)
FACTS = ProviderFacts(
    keys=("run", "args"),
    variables=(
        *("CODEX_HOME", "CODEX_SQLITE_HOME", "CODEX_CA_CERTIFICATE", "CODEX_OSS_*"),
        *("CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_ORGANIZATION", "OPENAI_PROJECT"),
        *("OPENAI_BASE_URL", "OPENAI_FEDERATION_*", "OPENAI_IDENTITY_*", "OPENAI_WORKLOAD_*"),
        *("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"),  # for a login in the keyring
    ),
    enforcement=_enforcement,
    login=_login,
    programs=(PROGRAM,),
)


def call(request: "AgentRequest") -> "AgentResult":
    from handrail.agents.codex import session

    return session.call(request)
