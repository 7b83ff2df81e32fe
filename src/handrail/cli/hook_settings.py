"""Adding the stop hook to an agent's settings in a repository."""

import json
import re
from pathlib import Path
from typing import Any

from handrail.records.failures import HandrailError
from handrail.system.text import decode, is_utf8

HOOK_FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "copilot": ".github/hooks/handrail.json",
}
# All three take Claude Code's form. Their own time limits, from 30 s, are too short for tests.
_HOOK = {"type": "command", "command": "handrail prove --hook", "timeout": 3600}
_OURS = re.compile(r"\bprove\b[^\"]* --hook\b")  # also with another path, or more flags
_BOM = "\ufeff"


def with_hook(repo: Path, agent: str) -> str | None:
    """The new text of the agent's file, laid out as it was. None if it has the hook already."""
    path = repo / HOOK_FILES[agent]
    if not path.resolve().is_relative_to(repo.resolve()):
        raise HandrailError(f"{path} is a link out of the repository, so nothing was written")
    text = decode(path.read_bytes()) if path.exists() else ""
    settings = _parsed(path, text.removeprefix(_BOM))
    if agent == "copilot":
        settings.setdefault("version", 1)
    hooks = settings.setdefault("hooks", {})
    if not isinstance(hooks, dict) or not isinstance(hooks.setdefault("Stop", []), list):
        raise HandrailError(f"{path}: `hooks` must be an object, and its `Stop` a list")
    if _OURS.search(json.dumps(hooks["Stop"]).replace('\\"', "")):
        return None
    hooks["Stop"].append({"hooks": [_HOOK]})
    indent = re.search(r'(?m)^([ \t]+)"', text)
    written = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    if "\r\n" in text:
        written = written.replace("\n", "\r\n")
    return (_BOM if text.startswith(_BOM) else "") + written


def _parsed(path: Path, text: str) -> dict[str, Any]:
    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        keys = [key for key, _ in pairs]
        if twice := [key for key in keys if keys.count(key) > 1]:
            raise HandrailError(f'{path} has "{twice[0]}" twice; merge them, or one would be lost')
        return dict(pairs)

    if not is_utf8(text) or "\0" in text:
        raise HandrailError(f"{path} is not UTF-8; save it as that")
    try:
        settings = json.loads(text if text.strip() else "{}", object_pairs_hook=once_each)
    except json.JSONDecodeError as error:
        cause = f"{error.msg}. It must be plain JSON, with no comment or trailing comma"
        raise HandrailError(f"{path}:{error.lineno}:{error.colno}: {cause}") from None
    except (ValueError, RecursionError) as error:
        raise HandrailError(f"{path} cannot be read: {error}") from None
    if not isinstance(settings, dict):
        raise HandrailError(f"{path} must hold a JSON object")
    return settings
