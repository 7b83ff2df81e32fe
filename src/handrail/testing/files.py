"""Making the changes that a scenario describes."""

import os
from pathlib import Path

from handrail.records.failures import HandrailError
from handrail.testing.document import SECRET, Files
from handrail.workspace.git import Git, GitError

_MADE_UP_TOKEN = "ghp_" + "0" * 36


def with_secrets(text: str) -> str:
    return text.replace(SECRET, _MADE_UP_TOKEN)


def change(folder: Path, files: Files, patch: str) -> None:
    """The files first, and then the patch."""
    try:
        for name, text in files.items():
            path = folder / name
            if not path.parent.resolve().is_relative_to(folder.resolve()):
                raise HandrailError(f"{name} lies beyond a link that leaves the repository")
            if text is None or path.is_symlink():
                path.unlink(missing_ok=True)
            if text is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(with_secrets(text).encode())
    except OSError as error:
        raise HandrailError(f"cannot write {name}: {error.strerror}") from None
    if patch:
        # Counts that an edit or a mask has made wrong can be redone only where files are set apart.
        recount = ["--recount"] if patch.startswith("diff --git") else []
        git = Git(Git.sealed(folder / ".git").env | {"GIT_WORK_TREE": os.curdir}, folder)
        data = with_secrets(patch).encode(errors="surrogateescape")
        try:
            git("apply", "--whitespace=nowarn", *recount, stdin=data)
        except GitError as error:
            said = error.said.strip().splitlines()[0].removeprefix("error: ")
            raise HandrailError(f"the patch does not apply: {said}") from None
