"""Which run `last` names. One store holds the runs of many repositories."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from handrail.records.failures import HandrailError
from handrail.system.text import one_line

if TYPE_CHECKING:
    from handrail.store.base import RunRow

HOOK_KEY = "stop-hook:"  # begins the key of a run that the user did not start, and never saw


def last_run(rows: Sequence["RunRow"], named: Path | None) -> "RunRow":
    newest_first = [row for row in rows if not (row.key or "").startswith(HOOK_KEY)]
    if not newest_first:
        raise HandrailError('there is no run yet, so no "last"; list them with: handrail runs')
    for folder in filter(None, [Path(), named]):
        with suppress(FileNotFoundError):  # the current folder was removed
            if found := _newest_of(folder.resolve(), newest_first):
                return found
    newest = newest_first[0]
    raise HandrailError(
        '"last" is the newest run of this repository, which has none; '
        f"give an id, such as {newest.id}, which ran in {one_line(newest.repo)}"
    )


def _newest_of(folder: Path, rows: Sequence["RunRow"]) -> "RunRow | None":
    """Of the repository that holds `folder`. Without git, of the nearest folder with a run."""
    if Path(rows[0].repo) == folder:
        return rows[0]
    top_of = cache(_top_of)
    if top := top_of(folder):
        inside = (row for row in rows if Path(row.repo).is_relative_to(top))
        return next((row for row in inside if top_of(Path(row.repo)) == top), None)
    places = (folder, *folder.parents)
    around = (row for place in places for row in rows if row.repo == str(place))
    return next((row for row in around if not top_of(Path(row.repo))), None)


def _top_of(folder: Path) -> Path | None:
    from handrail.workspace.git.process import GitError
    from handrail.workspace.git.user_repo import find_repository

    if os.path.lexists(folder / ".git"):  # which needs no git, so its config may be broken
        return folder
    with suppress(GitError):
        if folder.is_dir() and (repository := find_repository(folder)):
            return folder.parents[repository.prefix.count("/") - 1]
    return None
