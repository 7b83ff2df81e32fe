"""A patch that fits in a reviewer's context."""

import re

from handrail.records import limits
from handrail.records.globs import matches
from handrail.records.words import a_few

_PATCH_CHARS = 120_000  # about 30,000 tokens
_LEAST_OF_A_FILE = 2_000
_MOST_NAMED = 200
_GENERATED = """
    *.lock *-lock.json *-lock.yaml go.sum *.min.js *.min.css *.map *.gen *.gen.* *.generated.*
    *_generated.* *_pb2.py *_pb2_grpc.py *.pb.go *.pb.cc *.pb.h generated/ __generated__/
"""
# Only a line that was there before counts, or any change could hide behind a new one.
_MARK = re.compile(r"(?m)^[ -].{0,20}(?:@generated|Code generated .{0,200}DO NOT EDIT)")


def for_review(patch: str) -> str:
    """Generated files are named and left out. If it is still too long, the longest are cut."""
    files, left_out = [], []
    for section in re.split(r"(?m)^(?=diff --git )", patch):
        generated = matches(tuple(_GENERATED.split()), _path(section) or "_")
        if len(section) > _LEAST_OF_A_FILE and (generated or _MARK.search(section[:1_000])):
            left_out.append(f"{_path(section)} (generated)")
        elif section:
            files.append(section)
    room = _PATCH_CHARS // _LEAST_OF_A_FILE
    if sum(map(len, files)) > _PATCH_CHARS:
        left_out += [f"{_path(section)} (no room)" for section in files[room:]]
        files = files[:room]
    share = _share(sorted(map(len, files)))
    text = "".join(limits.trim(section, share) for section in files)
    if not left_out:
        return text
    names = a_few(left_out, _MOST_NAMED)
    return (
        f"These files changed too, and are left out. Read them if they matter:\n{names}\n\n{text}"
    )


def _path(section: str) -> str:
    return section.partition("\n")[0].rpartition(" b/")[2]


def _share(sizes: list[int]) -> int:
    """The most that a file may take, where the shorter ones leave what they do not need."""
    room = _PATCH_CHARS
    for index, size in enumerate(sizes):
        if size > (share := room // (len(sizes) - index)):
            return share
        room -= size
    return _PATCH_CHARS
