"""Findings, with the places that they cite looked up in the run's snapshot."""

import posixpath
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal

from msgspec import Struct

from handrail.audit.fingerprints import Fingerprints
from handrail.audit.folders import holders
from handrail.records.failures import HandrailError
from handrail.records.settings import Settings
from handrail.report.model.view import RunView
from handrail.runs.results import workspace_of
from handrail.workspace.checkouts.pool import from_checkout


class Finding(Struct, omit_defaults=True):
    kind: str | None  # None where the agent gave only a string
    text: str
    path: str | None
    line: int | None
    verified: bool | None  # None if it cites nothing
    fingerprint: str = ""
    quote: str | None = None
    work: str | None = None  # the kind of work that mends it
    baseline: Literal["new", "unchanged"] | None = None
    verifier: str | None = None  # a second agent's reason to uphold or refute it
    unlisted: bool = False  # not among its scope's weightiest, and kept only for comparing

    @staticmethod
    def of_text(text: str) -> "Finding":
        return Finding(kind=None, text=text, path=None, line=None, verified=None)

    @property
    def place(self) -> str:
        if self.line is None:
            return self.path or ""
        return f"{self.path}:{self.line}" if self.path else f"line {self.line}"

    def __str__(self) -> str:
        if self.kind is None:
            return self.text
        doubt = ", unverified" if self.verified is False else ""
        return f"{self.kind}: {self.text}" + (f" ({self.place}{doubt})" if self.place else "")


class AuditedFiles:
    """The run's snapshot. Where this machine lacks it there are none, so nothing is verified."""

    def __init__(self, settings: Settings, view: RunView) -> None:
        assert view.start.snapshot
        self._workspace = workspace_of(settings, view.id, view.start.repo)
        self._tree = view.start.snapshot.tree

    @cached_property
    def names(self) -> set[str]:
        with suppress(HandrailError):
            return set(self._workspace.files(self._tree))
        return set()

    def lines(self, paths: Collection[str]) -> dict[str, list[str]]:
        """Of each path that exists. A folder has none."""
        if not paths or not self.names:
            return {}
        contents = self.read(self.names.intersection(paths))
        folders: dict[str, list[str]] = {path: [] for path in holders(self.names) & set(paths)}
        return folders | {  # a stray byte is U+FFFD, as in agents' quotes and stored fingerprints
            path: [line.decode("utf-8-sig", "replace") for line in data.splitlines()]
            for path, data in contents.items()
        }

    def read(self, paths: Collection[str]) -> dict[str, bytes]:
        return self._workspace.read(self._tree, paths) if paths else {}


def checked(
    files: AuditedFiles, folders: list[str], answers: list[list[Any]]
) -> list[list[Finding]]:
    """The findings of each scope, whose folder is given."""
    found = [[_finding(each) for each in answer] for answer in answers]
    pairs = [(folder, each) for folder, own in zip(folders, found, strict=True) for each in own]
    lines = files.lines({path for pair in pairs for path in _readings(*pair)})
    fingerprints = Fingerprints()
    for folder, finding in pairs:
        path = next((path for path in _readings(folder, finding) if path in lines), None)
        if finding.place:
            finding.path = path or finding.path
            finding.verified = path is not None and _locate(finding, lines[path])
        if path and finding.verified and lines[path]:
            finding.fingerprint = fingerprints.of_code(
                finding.kind, path, lines[path], finding.line
            )
        else:
            finding.fingerprint = fingerprints.of_words(folder, finding.text)
    return found


def _finding(given: dict[str, Any] | str) -> Finding:
    if isinstance(given, str):
        return Finding.of_text(given)
    line = given.get("line")  # to JSON Schema, 3.0 is an integer
    return Finding(
        kind=given["kind"],
        text=given["text"],
        path=from_checkout(given.get("path") or "") or None,
        line=None if line is None else int(line),
        verified=None,
        quote=(given.get("quote") or "").strip() or None,
        work=given.get("work"),
    )


def _readings(folder: str, finding: Finding) -> list[str]:
    """Agents also give paths from their own folder. A reading inside it comes first."""
    if not finding.path:
        return []
    paths = [posixpath.normpath(posixpath.join(start, finding.path)) for start in (".", folder)]
    return sorted(paths, key=lambda path: not f"{path}/".startswith(f"{folder}/"))


def _locate(finding: Finding, lines: list[str]) -> bool:
    """Agents miscount lines, so a quote that is in the file moves its finding to where it is."""
    if not finding.quote:
        return finding.line is None or 1 <= finding.line <= len(lines)
    quoted = ["".join(line.split()) for line in finding.quote.split("\n")]
    bare = ["".join(line.split()) for line in lines]
    starts = [
        start
        for start in range(len(bare) - len(quoted) + 1)
        if all(words in bare[start + n] for n, words in enumerate(quoted))
    ]
    cited = (finding.line or 1) - 1
    if starts and not any(start <= cited < start + len(quoted) for start in starts):
        cited = min(starts, key=lambda start: abs(start - cited))
    if starts:
        finding.line = cited + 1
    return bool(starts)
