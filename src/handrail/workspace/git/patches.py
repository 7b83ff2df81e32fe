"""Applying a patch that a person or a scenario wrote."""

import codecs
import os
from pathlib import Path

from handrail.records.failures import HandrailError
from handrail.workspace.git.process import Git, GitError


def apply_patch(folder: Path, patch: bytes) -> None:
    patch = patch.removeprefix(codecs.BOM_UTF8)
    if patch.partition(b"\n")[0].endswith(b"\r"):  # an editor has given every line a CR
        patch = patch.replace(b"\r\n", b"\n")
    patch = patch.removesuffix(b"\n") + b"\n"  # an editor may have dropped it
    # Counts that an edit or a mask has made wrong can be redone only where files are set apart.
    recount = ["--recount"] if patch.startswith(b"diff --git") else []
    git = Git(Git.sealed(folder / ".git").env | {"GIT_WORK_TREE": os.curdir}, folder)
    # Blank lines at the end may be context, or the end of binary data, or only an editor's.
    for reading in dict.fromkeys([patch, _without_blank_end(patch)]):
        try:
            git("apply", "--whitespace=nowarn", *recount, stdin=reading)
            return
        except GitError as error:
            said = error.said.strip().splitlines()[0].removeprefix("error: ")
    raise HandrailError(f"the patch does not apply: {said}")


def _without_blank_end(patch: bytes) -> bytes:
    return patch[: patch.index(b"\n", len(patch.rstrip())) + 1]
