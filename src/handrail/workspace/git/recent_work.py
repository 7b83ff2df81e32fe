"""What has been done lately in the user's repository. It only reads."""

import os
from pathlib import Path

from handrail.records.failures import HandrailError
from handrail.workspace.git.process import Git, split
from handrail.workspace.git.user_branches import UserBranches
from handrail.workspace.git.user_repo import find_repository


def top_level(folder: Path) -> Path | None:
    if not folder.is_dir() or not (found := find_repository(folder)):
        return None
    return folder.joinpath(*[".."] * found.prefix.count("/")).resolve()


def is_other_worktree(folder: Path, *, of: Path) -> bool:
    ours, theirs = (find_repository(each) if each.is_dir() else None for each in (folder, of))
    if not ours or not theirs:
        return False
    return ours.objects == theirs.objects and ours.directory != theirs.directory


def base_of(repo: Path, named: str | None, moment: int | None) -> str:
    """Unless it is named: the last commit before that Unix time, or where the branch began."""
    branches = UserBranches(repo)
    if named:
        return branches.branch_point("HEAD", named)
    git, head = Git.as_user(repo), branches.commit("HEAD")
    try:
        start = branches.branch_point("HEAD", None)
    except HandrailError:  # there is no default branch
        start = head
    if moment is None:
        return start
    # With no remote, a commit on the default branch cannot have been pulled in.
    is_open = start == head and not git("for-each-ref", "--count=1", "refs/remotes")
    span = [head] if is_open else ["--ancestry-path", f"{start}..{head}"]
    return git.line("rev-list", "-1", "--first-parent", f"--min-age={moment}", *span, "--") or start


def changed_files(repo: Path, base: str) -> list[Path]:
    """Those in this folder that a commit since `base` touched, or that are not committed."""
    git, top = Git.as_user(repo), top_level(repo) or repo
    committed = split(git("diff-tree", "-r", "-z", "--name-only", base, "HEAD", "--", "."))
    listed = split(git("status", "--porcelain", "-z", "--no-renames", "-uall", "--", "."))
    names = {*committed, *(entry[3:] for entry in listed)}
    return [top / os.fsdecode(name) for name in sorted(names)]


def is_untouched(repo: Path, paths: list[Path], *, since: int) -> bool:
    """Whether no commit and none of these changes is later. A deletion shows in its folder."""
    there = (next(filter(os.path.lexists, (path, *path.parents))) for path in paths)
    if any(path.lstat().st_ctime >= since for path in there):
        return False
    return base_of(repo, None, since) == UserBranches(repo).commit("HEAD")
