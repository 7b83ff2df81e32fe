"""What changed between two trees, as facts and as text."""

import re
from collections.abc import Iterator

from handrail.records import limits
from handrail.records.facts import Diff
from handrail.records.failures import Failed, failure
from handrail.system.text import readable
from handrail.workspace.git.process import Git
from handrail.workspace.git.trees import ABSENT, LINK, TreeChange, parse_changes

_NOT_TEXT = bytes([*range(7), *range(14, 27), *range(28, 32)])
_BINARY_SHARE = 0.05  # of control bytes. One NUL, git's own test, would hide a source file.


def diff(git: Git, old: str, new: str) -> tuple[Diff, str]:
    added, modified, deleted, patch, lines = [], [], [], [], 0
    for change, sections in _patches(git, old, new, context=3):
        if change.old_mode == ABSENT:
            added.append(readable(change.path))
        elif change.mode == ABSENT:
            deleted.append(readable(change.path))
        else:
            modified.append(readable(change.path))
        for section in sections:
            header, _, hunks = section.partition(b"\n@@")
            control = len(hunks) - len(hunks.translate(None, _NOT_TEXT))
            if b"\0" in hunks and control > _BINARY_SHARE * len(hunks):
                patch.append(header.partition(b"\n--- ")[0] + b"\nBinary files differ\n")
            else:
                patch.append(section)
                lines += hunks.count(b"\n+") + hunks.count(b"\n-")
    return Diff(tuple(added), tuple(modified), tuple(deleted), lines), readable(b"".join(patch))


def added_lines(git: Git, old: str, new: str) -> dict[str, list[tuple[int, str]]]:
    """Binary files are included, since they can hold a secret too."""
    found: dict[str, list[tuple[int, str]]] = {}
    for change, sections in _patches(git, old, new, context=0):
        number = 0
        for line in sections[-1].split(b"\n"):
            if line.startswith(b"@@"):
                number = int(line.split()[2].partition(b",")[0])
            elif number and line.startswith(b"+"):
                text = readable(line[1:].removesuffix(b"\r"))
                found.setdefault(readable(change.path), []).append((number, text))
                number += 1
    return found


def _patches(
    git: Git, old: str, new: str, context: int
) -> Iterator[tuple[TreeChange, list[bytes]]]:
    flags = ("-r", "-z", "--raw", "--text", f"--unified={context}")
    quoting = git.using("core.quotePath=false")
    output = quoting.start_of(limits.DIFF_BYTES + 1, "diff-tree", *flags, old, new)
    if len(output) > limits.DIFF_BYTES:
        hint = "leave generated and downloaded files out of the change"
        raise Failed(
            failure("contract_error", "diff_too_large", hint=hint, limit=limits.DIFF_BYTES)
        )
    raw, _, patch = output.partition(b"\0\0")
    sections = (b"diff --git " + text for text in re.split(rb"(?m)^diff --git ", patch)[1:])
    for change in parse_changes(raw + b"\0") if raw else ():
        modes = (change.old_mode, change.mode)
        retyped = ABSENT not in modes and modes.count(LINK) == 1  # git shows it as two patches
        yield change, [next(sections) for _ in range(1 + retyped)]
