"""Anthropic's Claude Code, through `claude -p`.

Claude Code reads no settings file, the user's or the repository's, so no hook, plugin or MCP server
of theirs runs and no rule of theirs widens the role. `login` carries over what is safe.
"""

import json
import re
import uuid
from pathlib import Path
from typing import Any

from handrail.agents.attachments import mcp_config, project_instructions
from handrail.agents.base import AgentRequest, AgentResult
from handrail.agents.claude.events import ANSWER_TOOL, TOOLS, ClaudeReader, mcp_name
from handrail.agents.claude.login import user_setup
from handrail.agents.prompt import render_prompt
from handrail.agents.stream import run_cli
from handrail.records.specs import Permissions

_SWITCHES = {
    "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1",  # or after a `cd`, `./**` means another folder
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # `@file` in a prompt would be read with no tool call
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # it would outlive a rollback
    "DISABLE_AUTOUPDATER": "1",
    "ENABLE_TOOL_SEARCH": "false",
}
_FLAGS = """
    -p --output-format stream-json --verbose --strict-mcp-config --disable-slash-commands
    --permission-mode dontAsk --no-session-persistence
"""
_DELIVERY = f"Give your answer, one JSON object, by calling the {ANSWER_TOOL} tool."
_DENIALS = "If a tool call is denied, go on in another way that these limits allow."
_PROTECTED = (
    "Claude Code protects some configuration, such as `.vscode/`, `.husky/` and "
    "`.pre-commit-config.yaml`, even where your role allows a change. If the goal needs one that "
    "is refused, describe it in `summary`."
)


def call(request: AgentRequest) -> AgentResult:
    agent, role, session = request.agent, request.permissions, str(uuid.uuid4())
    given = {**_SWITCHES, **request.tool_env}
    user = user_setup(agent, given)
    program = [agent.run] if isinstance(agent.run, str) else list(agent.run or ["claude"])
    projects = user.folder / "projects"  # where it saves output that is too long to show
    reader = ClaudeReader(request, [projects])
    rules = [*_role_rules(role), *_folder_rules(request, f"{_glob(projects)}/*/{session}")]
    files = {  # not arguments, since anyone on the machine can read a command line
        "--settings": json.dumps({**user.settings, "permissions": {"allow": rules}}),
        "--append-system-prompt-file": project_instructions(request.checkout) or _DELIVERY,
    }
    with request.launcher.temp_dir() as folder:
        files["--mcp-config"] = mcp_config(request, request.checkout or folder)
        argv = [*program, *_FLAGS.split(), "--setting-sources", "", "--session-id", session]
        argv += ["--tools", ",".join(name for name, kind in TOOLS.items() if kind in role.tools)]
        for flag, text in files.items():
            (path := folder / flag.lstrip("-")).write_text(text, encoding="utf-8")
            argv += [flag, str(path)]
        argv += ["--json-schema", json.dumps(_outline(request.envelope.output_schema))]
        argv += ["--model", agent.model] if agent.model else []
        result = run_cli(reader, [*argv, *agent.args], user.env, prompt(request))
    result.version = reader.version
    return result


def prompt(request: AgentRequest) -> str:
    role = request.permissions
    notes = [_DENIALS] if role.tools and not role.strict else []
    notes += [_PROTECTED] if "write" in role.tools else []
    return render_prompt(request, tool_notes=notes, delivery=_DELIVERY)


def _role_rules(role: Permissions) -> list[str]:
    """What no rule allows is denied, except for reading inside the checkout."""
    rules = [name for name, kind in TOOLS.items() if kind == "web" and kind in role.tools]
    rules += ["Edit(./**)"] if "write" in role.tools else []
    if "shell" in role.tools and role.commands is None:
        rules += ["Bash", "Read"]  # it could read any file through the shell
    elif "shell" in role.tools:
        commands = [re.sub(r"([\\()*])", r"\\\1", command) for command in role.commands or ()]
        rules += [f"Bash({command}{rest})" for command in commands for rest in ("", " *")]
    for tool in role.tools:
        if tool.startswith("mcp:"):
            rules.append(mcp_name(*tool.removeprefix("mcp:").split("/", 1)))
    return rules


def _folder_rules(request: AgentRequest, own_output: str) -> list[str]:
    rules = [f"Read({own_output}/**)"]
    if request.scratch:
        tools = ("Read", "Edit") if "write" in request.permissions.tools else ("Read",)
        rules += [f"{tool}({_glob(request.scratch)}/**)" for tool in tools]
    return rules


def _glob(folder: Path) -> str:
    """In a rule, an absolute path starts with two slashes."""
    return "/" + re.sub(r"([][*?\\()])", r"\\\1", str(folder.absolute()))


def _outline(schema: dict[str, Any]) -> dict[str, Any]:
    """The answer's fields and their plain types, of which only `status` is required.

    Claude Code refuses some valid schemas, and pays for retries of its own on answers that miss
    one. The prompt shows the real schema, and the core validates against it.
    """
    types: dict[str, list[Any]] = {}
    for branch in (schema, *schema.get("oneOf", ()), *schema.get("anyOf", ())):
        for name, field in _resolved(branch, schema).get("properties", {}).items():
            types.setdefault(name, []).append(_resolved(field, schema).get("type"))
    fields = {
        name: {"type": first} if first and all(other == first for other in others) else {}
        for name, (first, *others) in types.items()
    }
    return {"type": "object", "properties": {"status": {}, **fields}, "required": ["status"]}


def _resolved(node: Any, root: dict[str, Any]) -> dict[str, Any]:
    if isinstance(node, dict) and "$ref" in node:
        node = root.get("$defs", {}).get(str(node["$ref"]).removeprefix("#/$defs/"))
    return node if isinstance(node, dict) else {}
