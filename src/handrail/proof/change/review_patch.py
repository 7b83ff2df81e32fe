"""A patch that fits in a reviewer's context."""

import re

from handrail.records import limits
from handrail.records.globs import matches
from handrail.records.words import a_few
from handrail.system.patches import files_of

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
    for file in files_of(patch):
        generated = matches(tuple(_GENERATED.split()), file.path) or _MARK.search(file.text[:1_000])
        if generated and len(file.text) > _LEAST_OF_A_FILE:
            left_out.append(f"{file.path} (generated)")
        else:
            files.append(file)
    room = _PATCH_CHARS // _LEAST_OF_A_FILE
    if sum(len(file.text) for file in files) > _PATCH_CHARS:
        left_out += [f"{file.path} (no room)" for file in files[room:]]
        files = files[:room]
    share = _share(sorted(len(file.text) for file in files))
    text = "".join(limits.trim(file.text, share) for file in files)
    if not left_out:
        return text
    names = a_few(left_out, _MOST_NAMED)
    return (
        f"These files changed too, and are left out. Read them if they matter:\n{names}\n\n{text}"
    )


def _share(sizes: list[int]) -> int:
    """The most that a file may take, where the shorter ones leave what they do not need."""
    room = _PATCH_CHARS
    for index, size in enumerate(sizes):
        if size > (share := room // (len(sizes) - index)):
            return share
        room -= size
    return _PATCH_CHARS
