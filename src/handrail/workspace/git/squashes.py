"""Finding the part of a stacked branch that its base has already, squashed or rebased."""

import tempfile
from pathlib import Path

from handrail.workspace.git.process import Git

_MOST_COMMITS = 50


def squashed_part(user: Git, base: str, tip: str) -> str | None:
    """Where the two conflict, the newest commit below `tip` that would add nothing to `base`.

    Git knows no link between it and its copy, so a later edit of the same lines seems to conflict.
    """
    objects = Path(user.line("rev-parse", "--path-format=absolute", "--git-path", "objects"))
    with tempfile.TemporaryDirectory() as scratch:
        git = user.borrowing(objects).using(object_directory=scratch)

        def merged(commit: str) -> str:
            """The tree, and then any conflicts. It is empty if they share no commit."""
            return git.line("merge-tree", "--write-tree", base, commit, ok=(0, 1, 128))

        if "\n" not in merged(tip):
            return None
        same = user.line("rev-parse", f"{base}^{{tree}}")
        below = user.line("rev-list", "--topo-order", f"{tip}^@", f"^{base}", "--").split()
        return next((commit for commit in below[-_MOST_COMMITS:] if merged(commit) == same), None)
