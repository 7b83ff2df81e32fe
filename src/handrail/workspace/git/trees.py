"""Reading, building and merging trees."""

import io
from collections.abc import Collection, Iterable
from typing import NamedTuple

from handrail.system.text import native, readable
from handrail.workspace.git.process import Git, join, split

ABSENT = b"000000"
LINK = b"120000"
SUBMODULE = b"160000"
_MANY = 200  # files: from here on, one pack and one fsync beat a loose object each
_PACK = 10_000  # git's time to fill a pack grows with the square of its size


class TreeChange(NamedTuple):
    path: bytes
    old_mode: bytes
    mode: bytes
    oid: bytes


def parse_changes(raw: bytes) -> list[TreeChange]:
    records = split(raw)
    facts = (record[1:].split() for record in records[::2])
    return [
        TreeChange(path, f[0], f[1], f[3]) for f, path in zip(facts, records[1::2], strict=True)
    ]


def changes(git: Git, old: str, new: str, *flags: str) -> list[TreeChange]:
    return parse_changes(git("diff-tree", "-r", "-z", *flags, old, new))


def stage(git: Git, changed: Iterable[TreeChange]) -> None:
    """Set entries of the index, without reading any file."""
    ordered = sorted(changed, key=lambda change: change.mode != ABSENT)
    lines = (b"%s %s\t%s" % (change.mode, change.oid, change.path) for change in ordered)
    git("update-index", "-z", "--index-info", stdin=join(lines))


def record(git: Git, present: Collection[bytes], gone: Collection[bytes], pack: bool) -> str:
    """Bring these paths of the index up to date with the files, and give its tree."""
    if gone:
        git("update-index", "-z", "--force-remove", "--stdin", stdin=join(sorted(gone)))
    ordered = sorted(present)
    adder = git.using("core.bigFileThreshold=1") if pack and len(ordered) > _MANY else git
    for start in range(0, len(ordered), _PACK):
        batch = join(ordered[start : start + _PACK])
        adder("update-index", "-z", "--add", "--remove", "--replace", "--stdin", stdin=batch)
    return git.line("write-tree")


def blobs(git: Git, ids: Collection[bytes]) -> list[bytes]:
    if not ids:
        return []
    stream = io.BytesIO(git("cat-file", "--batch", stdin=b"\n".join(ids) + b"\n"))
    return [stream.read(int(stream.readline().split()[2]) + 1)[:-1] for _ in ids]


def names(git: Git, tree: str) -> list[bytes]:
    return split(git("ls-tree", "-r", "-z", "--name-only", tree))


def read(git: Git, tree: str, paths: Collection[str]) -> dict[bytes, bytes]:
    wanted = set(paths)
    plain = all("\\" not in p and not {"", ".", ".."} & set(p.split("/")) for p in wanted)
    narrowed = wanted if plain and len(wanted) < _MANY and "".join(wanted).isprintable() else ()
    ids = {}
    for entry in (
        split(git("ls-tree", "-r", "-z", tree, "--", *map(native, narrowed))) if wanted else ()
    ):
        facts, _, path = entry.partition(b"\t")
        if readable(path) in wanted:
            ids[path] = facts.split()[2]
    return dict(zip(ids, blobs(git, ids.values()), strict=True))
