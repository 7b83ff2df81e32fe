"""The files in which a user keeps settings of their own, and so passwords."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path

from handrail.records.checkouts import is_inside
from handrail.records.failures import HandrailError
from handrail.system.redaction import Redactor
from handrail.system.text import is_utf8, one_line
from handrail.workspace.files import at
from handrail.workspace.git.user_repo import UserRepo
from handrail.workspace.supplies.copies import AUTO, is_installed

_MOST_FILES, _LARGEST_BYTES = 1000, 2**18


def private_files(
    source: UserRepo, copy: Iterable[str], uncommitted: Iterable[str]
) -> tuple[str, ...]:
    """What `copy` names, edits that are hidden from git, and each `.env` that is not committed."""
    root = source.root
    named = (
        path
        for name in copy
        if name != AUTO and is_inside(name)
        for path in sorted(root.glob(name))
    )
    hidden = (at(root, path) for path in source.hidden_edits)
    beside = [*map(root.joinpath, uncommitted), *root.glob("*.env"), *root.glob(".env.local")]
    found = chain(hidden, filter(_is_dotenv, beside), _files_in(named))
    small = (path for path in found if path.is_file() and path.stat().st_size <= _LARGEST_BYTES)
    names = (str(path.relative_to(root)) for path in islice(small, _MOST_FILES))
    return tuple(dict.fromkeys(filter(is_utf8, names)))


def refuse_to_push_secrets(added: Mapping[str, list[tuple[int, str]]], redactor: Redactor) -> None:
    for path, lines in added.items():
        if kind := redactor.find("\n".join(text for _, text in lines)):
            name = one_line(redactor.redact(path))
            raise HandrailError(
                f"nothing was pushed to --remote: your uncommitted {name} holds a secret ({kind}). "
                "Have git ignore the file, or add --from HEAD"
            )


def _is_dotenv(path: Path) -> bool:
    return path.name.endswith(".env") or path.name.startswith(".env")


def _files_in(paths: Iterable[Path]) -> Iterator[Path]:
    """Those nearest the top come first, so that a large folder crowds out no `.env`."""
    while level := [path for path in paths if not is_installed(path)]:
        yield from level
        folders = [path for path in level if path.is_dir() and os.access(path, os.R_OK | os.X_OK)]
        paths = [
            each for path in folders for each in sorted(path.iterdir()) if not each.is_symlink()
        ]
