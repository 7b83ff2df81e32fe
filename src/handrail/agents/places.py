"""Where a tool call's paths lie: in the checkout, in a temporary folder, or elsewhere."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from handrail.agents.base import AgentRequest
from handrail.records.facts import ToolUse

_TEMPORARY = ("/tmp", "/var/tmp")


class Places:
    """`own` are the folders in which the agent's program keeps long output and its own notes."""

    def __init__(self, request: AgentRequest, own: Iterable[Path] = ()) -> None:
        self._request = request
        self.own = [Path(os.path.realpath(folder)) for folder in own]

    def placed(self, use: ToolUse) -> ToolUse:
        """The use with the facts that its judge cannot know.

        The scratch folder is the agent's to use, so paths in it are left out.
        """
        checkout, scratch = self._request.checkout, self._request.scratch
        if use.command and scratch:
            use = replace(use, command=use.command.replace(str(scratch), "$TMPDIR"))
        inside = [path for path in use.paths if not os.path.isabs(path)]
        outside = [path for path in use.paths if os.path.isabs(path)]
        is_new = (checkout and not os.path.lexists(checkout / path) for path in inside)
        return replace(
            use,
            paths=tuple(path for path in use.paths if not self.in_scratch(path)),
            temporary=all(map(self._is_temporary, outside)) if outside else use.temporary,
            creates=use.kind == "write" and use.denied and bool(inside) and all(is_new),
        )

    def in_scratch(self, path: str) -> bool:
        return bool(self._request.scratch) and _within(path, [self._request.scratch])

    def is_own(self, path: str) -> bool:
        return _within(path, self.own)

    def _is_temporary(self, path: str) -> bool:
        if self.in_scratch(path) or self.is_own(path):
            return True
        roots = {Path(name).resolve() for name in (*_TEMPORARY, tempfile.gettempdir())}
        # A repository, a home or other runs' checkouts may themselves lie in /tmp.
        request = self._request
        runs = str(request.launcher.folder.parent)
        folders = (*request.import_paths, os.path.expanduser("~"), runs)
        precious = {Path(folder).resolve() for folder in folders}
        precious -= {above for root in roots for above in (root, *root.parents)}
        return _within(path, roots) and not _within(path, precious)


def _within(path: str, folders: Iterable[Path | None]) -> bool:
    if not os.path.isabs(path) or "\0" in path:
        return False
    real = Path(os.path.realpath(path))
    return any(folder and real.is_relative_to(folder) for folder in folders)
