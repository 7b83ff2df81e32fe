"""Whether a tool call may run, for the providers that ask before they run one.

This only prevents. What did happen is judged afterwards, from the tool log and the diff.
"""

import os
from pathlib import Path

from handrail.agents.places import Places
from handrail.evals.read_only import harmful_command
from handrail.evals.role import has_tool
from handrail.evals.shell import disallowed_command
from handrail.evals.shell_forms import SCRATCH_PATH
from handrail.records.facts import ToolUse
from handrail.records.globs import matches
from handrail.records.specs import Permissions


def locate(root: Path, path: str) -> str:
    """Where a path really leads: relative to the resolved root, or absolute if it may leave it."""
    real = Path(os.path.realpath(root / path))
    # Before Python 3.13, realpath gives up at a loop of links, and leaves later links in place.
    inside = real.is_relative_to(root) and os.path.realpath(real) == str(real)
    return str(real.relative_to(root) if inside else real)


class Permit:
    def __init__(self, role: Permissions, root: Path, places: Places) -> None:
        self.role = role
        self._places = places
        self.root = root.resolve()
        self._created: set[str] = set()  # may be written again under `create`

    def allows(self, use: ToolUse) -> bool:
        """The use's paths must come from `locate`, and the use from `Places.placed`."""
        tools = self.role.tools
        paths = [path for path in use.paths if not self._places.is_own(path)]
        inside = not any(os.path.isabs(p) or ".git" in p.lower().split("/") for p in paths)
        match use.kind:
            case "read":
                return "read" in tools and inside
            case "write":
                return "write" in tools and inside and all(map(self._writable, paths))
            case "shell" if "shell" in tools:
                return self._runnable(use.command or "?")
            case "mcp":
                return has_tool(self.role, use)
        return use.kind == "web" and "web" in tools

    def _runnable(self, script: str) -> bool:
        role = self.role
        if role.commands is None:
            return True
        if role.strict or role.read is not None:  # a reading command could find what is hidden
            return not disallowed_command(script, role.commands)
        return not harmful_command(script, role.commands, SCRATCH_PATH)

    def _writable(self, path: str) -> bool:
        role = self.role
        if matches(role.protect, path):
            return False
        if (role.write is None and role.create is None) or matches(role.write or (), path):
            return True
        if matches(role.create or (), path) and not os.path.lexists(self.root / path):
            self._created.add(path)
        return path in self._created
