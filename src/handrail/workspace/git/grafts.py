"""Building a tree from parts of two others, and searching one."""

from collections.abc import Collection, Mapping
from pathlib import Path

from handrail.system.text import native, readable
from handrail.workspace.git import trees
from handrail.workspace.git.process import Git, split


def graft(
    git: Git, scratch: Path, *, onto: str, donor: str, parts: Mapping[str, bytes | None]
) -> str:
    """`onto` with some of the files that differ in `donor`: as they are there, or with these bytes.

    A part whose bytes are None is taken as it is, and so is deleted if the donor lacks it.
    """
    git = git.using(index_file=scratch / "index")
    taken = []
    for change in trees.changes(git, onto, donor):
        if (path := readable(change.path)) not in parts:
            continue
        if (content := parts[path]) is not None:
            oid = git("hash-object", "-w", "--stdin", stdin=content).strip()
            mode = change.old_mode if change.mode == trees.ABSENT else change.mode
            change = change._replace(mode=mode, oid=oid)
        taken.append(change)
    git("read-tree", onto)
    trees.stage(git, taken)
    return git.line("write-tree")


def mentioning(git: Git, tree: str, words: Collection[str]) -> list[str]:
    """The text files that hold any of these words."""
    patterns = [part for word in words for part in ("-e", native(word))]
    found = git("grep", "-z", "-l", "-I", "-F", *patterns, tree, ok=(0, 1)) if words else b""
    return [readable(name.partition(b":")[2]) for name in split(found)]
