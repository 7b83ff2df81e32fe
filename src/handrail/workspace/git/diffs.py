"""What changed between two trees, as facts and as text."""

from collections.abc import Iterator

from handrail.records import limits
from handrail.records.facts import Diff
from handrail.records.failures import Failed, failure
from handrail.system.patches import FilePatch, files_of
from handrail.system.text import decode, encode, readable
from handrail.workspace.git.process import Git
from handrail.workspace.git.trees import ABSENT, LINK, TreeChange, parse_changes

_NOT_TEXT = bytes([*range(7), *range(14, 27), *range(28, 32)])
_BINARY_SHARE = 0.05  # of control bytes. One NUL, git's own test, would hide a source file.


def diff(git: Git, old: str, new: str) -> tuple[Diff, str]:
    added, modified, deleted, patch, lines = [], [], [], [], 0
    for change, files in _patches(git, old, new, context=3):
        if change.old_mode == ABSENT:
            added.append(readable(change.path))
        elif change.mode == ABSENT:
            deleted.append(readable(change.path))
        else:
            modified.append(readable(change.path))
        for file in files:
            hunks = encode(file.hunks)
            control = len(hunks) - len(hunks.translate(None, _NOT_TEXT))
            if b"\0" in hunks and control > _BINARY_SHARE * len(hunks):
                patch.append(file.header.partition("\n--- ")[0] + "\nBinary files differ\n")
            else:
                patch.append(file.text)
                lines += file.added + file.removed
    facts = Diff(tuple(added), tuple(modified), tuple(deleted), lines)
    return facts, readable(encode("".join(patch)))


def added_lines(git: Git, old: str, new: str) -> dict[str, list[tuple[int, str]]]:
    """Binary files are included, since they can hold a secret too."""
    found: dict[str, list[tuple[int, str]]] = {}
    for change, files in _patches(git, old, new, context=0):
        for line in files[-1].lines():
            if line.style == "add" and line.new:
                text = readable(encode(line.text[1:].removesuffix("\r")))
                found.setdefault(readable(change.path), []).append((line.new, text))
    return found


def _patches(
    git: Git, old: str, new: str, context: int
) -> Iterator[tuple[TreeChange, list[FilePatch]]]:
    flags = ("-r", "-z", "--raw", "--text", f"--unified={context}")
    quoting = git.using("core.quotePath=false")
    output = quoting.start_of(limits.DIFF_BYTES + 1, "diff-tree", *flags, old, new)
    if len(output) > limits.DIFF_BYTES:
        hint = "leave generated and downloaded files out of the change"
        raise Failed(
            failure("contract_error", "diff_too_large", hint=hint, limit=limits.DIFF_BYTES)
        )
    raw, _, patch = output.partition(b"\0\0")
    files = iter(files_of(decode(patch)))
    for change in parse_changes(raw + b"\0") if raw else ():
        modes = (change.old_mode, change.mode)
        retyped = ABSENT not in modes and modes.count(LINK) == 1  # git shows it as two patches
        yield change, [next(files) for _ in range(1 + retyped)]
