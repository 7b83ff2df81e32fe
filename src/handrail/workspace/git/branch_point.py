"""Where the user's branch left another, and what its files were there."""

from pathlib import Path

from handrail.records.failures import HandrailError
from handrail.workspace.git.process import Git
from handrail.workspace.git.user_repo import find_repository


def branch_point(repo: Path, other: str | None) -> str:
    """The last commit that HEAD shares with `other`, or else with the default branch."""
    if not repo.is_dir() or not find_repository(repo):
        raise HandrailError(f"{repo} is not in a git repository")
    git = Git.as_user(repo)
    if not _commit(git, "HEAD"):
        raise HandrailError(f"{repo} has no commit to compare with")
    if other and not _commit(git, other):
        raise HandrailError(f'--base "{other}" is not a commit in {repo}')
    if not (others := [other] if other else _default_branch(git)):
        raise HandrailError("there is no default branch here; fetch it, or give --base REV")
    if not (point := git.line("merge-base", "HEAD", *(_commit(git, o) for o in others), ok=(0, 1))):
        raise HandrailError(f"HEAD shares no commit with {others[0]}; is this clone shallow?")
    return point


def file_at(repo: Path, commit: str, path: str) -> bytes | None:
    return Git.as_user(repo)("cat-file", "blob", f"{commit}:./{path}", ok=(0, 128)) or None


def _default_branch(git: Git) -> list[str]:
    """The remote's and the local one, since either may be ahead of the other."""
    declared = git.line("symbolic-ref", "-q", "refs/remotes/origin/HEAD", ok=(0, 1))
    usual = git.line("config", "init.defaultBranch", ok=(0, 1))
    current = git.line("symbolic-ref", "-q", "HEAD", ok=(0, 1))
    names = (declared.removeprefix("refs/remotes/origin/"), "main", "master", usual, "trunk")
    for name in filter(None, names):
        refs = (f"refs/remotes/origin/{name}", f"refs/heads/{name}")
        if found := [ref for ref in refs if _commit(git, ref)]:
            # On the default branch itself, the change is what has not been pushed.
            return [ref for ref in found if ref != current] or found
    return []


def _commit(git: Git, revision: str) -> str:
    asked = ("rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{commit}}")
    return git.line(*asked, ok=(0, 1))
