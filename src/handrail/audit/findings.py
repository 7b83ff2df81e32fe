"""Findings, with the places that they cite looked up in the run's snapshot."""

import posixpath
from contextlib import suppress
from typing import Any

from msgspec import Struct

from handrail.records.failures import HandrailError
from handrail.records.settings import Settings
from handrail.report.view import RunView
from handrail.runs.results import workspace_of
from handrail.workspace.pool import from_checkout


class Finding(Struct):
    kind: str
    text: str
    path: str | None
    line: int | None
    verified: bool | None = None  # None if it cites nothing

    @property
    def place(self) -> str:
        if self.line is None:
            return self.path or ""
        return f"{self.path}:{self.line}" if self.path else f"line {self.line}"

    def __str__(self) -> str:
        doubt = ", unverified" if self.verified is False else ""
        return f"{self.kind}: {self.text}" + (f" ({self.place}{doubt})" if self.place else "")


def checked(
    settings: Settings, view: RunView, scopes: list[str], answers: list[list[Any]]
) -> list[list[Finding | str]]:
    """Each scope's findings. One that is only a string cites nothing."""
    found = [[each if isinstance(each, str) else _finding(each) for each in a] for a in answers]
    citing = [
        (scope, finding)
        for scope, findings in zip(scopes, found, strict=True)
        for finding in findings
        if isinstance(finding, Finding) and finding.place
    ]
    wanted = {path for scope, finding in citing for path in _readings(scope, finding)}
    lengths = _lengths(settings, view, wanted) if wanted else {}
    for scope, finding in citing:
        path = next((path for path in _readings(scope, finding) if path in lengths), None)
        finding.path, line = path or finding.path, finding.line
        finding.verified = path is not None and (line is None or 1 <= line <= lengths[path])
    return found


def _finding(given: dict[str, Any]) -> Finding:
    line = given.get("line")  # to JSON Schema, 3.0 is an integer
    line = None if line is None else int(line)
    path = from_checkout(given.get("path") or "")
    return Finding(given["kind"], given["text"], path or None, line)


def _readings(scope: str, finding: Finding) -> list[str]:
    """Agents also give paths from their own folder. A reading inside it comes first."""
    if not finding.path:
        return []
    paths = [posixpath.normpath(posixpath.join(start, finding.path)) for start in (".", scope)]
    return sorted(paths, key=lambda path: not f"{path}/".startswith(f"{scope}/"))


def _lengths(settings: Settings, view: RunView, paths: set[str]) -> dict[str, int]:
    """The number of lines of each path that exists. A folder has none."""
    assert view.start.snapshot
    workspace, tree = workspace_of(settings, view.id, view.start.repo), view.start.snapshot.tree
    with suppress(HandrailError):  # with no snapshot on this machine, nothing is verified
        files = set(workspace.files(tree))
        folders, level = {"."}, files
        while level := {path.rpartition("/")[0] for path in level} - {""}:
            folders |= level
        contents = workspace.read(tree, paths & files)
        lengths = {path: len(data.splitlines()) for path, data in contents.items()}
        return dict.fromkeys(paths & folders, 0) | lengths
    return {}
