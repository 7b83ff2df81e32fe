"""The files that a branch touched."""

from pathlib import Path

from handrail.audit.inventory import commit_of
from handrail.records.failures import HandrailError
from handrail.system.text import decode
from handrail.workspace.git.process import Git, split
from handrail.workspace.git.user_repo import NO_LFS


def touched(root: Path, since: str, revision: str | None) -> set[str]:
    """From where it left `since`, up to `revision` or else to the files as they are now."""
    base = commit_of(root, since, flag="--since")
    tip = commit_of(root, revision or "HEAD", flag="--from" if revision else "--since")
    git = Git.as_user(root)
    if not (fork := git.line("merge-base", base, tip, ok=(0, 1))):
        raise HandrailError(
            f"--since: {since!r} shares no history with what is audited."
            " A shallow clone needs `git fetch --unshallow`"
        )
    names = split(git("diff-tree", "-r", "-z", "--name-only", "--relative", fork, tip))
    if not revision:
        prefix = git("rev-parse", "--show-prefix").removesuffix(b"\n")
        flags = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", ".")
        changes = split(git.using(*NO_LFS)("status", *flags))
        names += [change[3:].removeprefix(prefix).rstrip(b"/") for change in changes]
    return set(map(decode, names))
