"""The user's branches: which commit a name means, and where it left the default branch."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from handrail.records.failures import HandrailError
from handrail.system.text import readable
from handrail.workspace.git import trees
from handrail.workspace.git.process import Git, split
from handrail.workspace.git.squashes import squashed_part
from handrail.workspace.git.user_repo import find_repository

_HEADS, _REMOTES = "refs/heads/", "refs/remotes/"
_OUR_TRAILER = re.compile(r"(?m)^Handrail-[\w-]+: .*\n?")


class UserBranches:
    """It only reads."""

    def __init__(self, repo: Path) -> None:
        if not repo.is_dir() or not find_repository(repo):
            raise HandrailError(f"{repo} is not in a git repository")
        self._repo, self._git = repo, Git.as_user(repo)

    def commit(self, name: str) -> str:
        """A branch wins over a tag. In a new clone, a branch may exist only on the remote."""
        for revision in (f"{_HEADS}{name}", name, f"{_REMOTES}origin/{name}"):
            if commit := self._find(revision):
                return commit
        if name == "HEAD":
            raise HandrailError(f"{self._repo} has no commit yet")
        raise HandrailError(f'"{name}" is not a commit in {self._repo}')

    def local_name(self, name: str) -> str:
        """The local branch that stands for it, or that would."""
        if name in ("HEAD", "@") and not (name := self.current()):
            raise HandrailError("HEAD is on no branch; name one")
        if name.endswith("/HEAD"):
            raise HandrailError(f"{name} only points to a branch; name that one")
        if self._find(f"{_HEADS}{name}") or self._find(f"{_REMOTES}origin/{name}"):
            return name
        if not (commit := self._find(f"{_REMOTES}{name}")):
            raise HandrailError(f'there is no branch "{name}" in {self._repo}')
        local = name.partition("/")[2]
        if (self._find(f"{_HEADS}{local}") or self._find(f"{_REMOTES}origin/{local}")) != commit:
            raise HandrailError(f"make {local} a local branch that is at {name}, and name that")
        return local

    def default(self, flag: str) -> str:
        """The local default branch, unless the remote's is ahead. `flag` would name another."""
        *remote, local = self._default_refs(flag)
        is_behind = (
            remote and not self.ahead(local, of=remote[0]) and self.ahead(remote[0], of=local)
        )
        return (remote[0] if is_behind else local).removeprefix(_HEADS).removeprefix(_REMOTES)

    def branch_point(self, branch: str, other: str | None, flag: str = "--base") -> str:
        """The last commit that it shares with `other`, or else with the default branch."""
        tip = self.commit(branch)
        if not (others := [other] if other else []):
            # On the default branch itself, the change is what has not been pushed.
            refs = self._default_refs(flag)
            own = self._git.line("rev-parse", "--symbolic-full-name", branch, ok=(0, 128))
            others = [ref for ref in refs if ref != own] or refs
        if not (point := self._git.line("merge-base", tip, *map(self.commit, others), ok=(0, 1))):
            raise HandrailError(
                f"{branch} shares no commit with {others[0]}; is this clone shallow?"
            )
        return point

    def ahead(self, revision: str, *, of: str) -> int:
        """How many commits it has that the other lacks."""
        return int(self._git.line("rev-list", "--count", revision, f"^{of}", "--"))

    def not_on_default(self, commit: str) -> list[str]:
        """The id and subject of each commit up to it that the default branch lacks, as pushed."""
        default = self._default_refs("--base")[0]
        if not self._find(commit):
            raise HandrailError(f"{self._repo} lacks {commit[:12]}")
        flags = ("-z", "--no-merges", "--no-show-signature", "--format=%h %s")
        return list(map(readable, split(self._git("log", *flags, commit, f"^{default}", "--"))))

    def staleness(self, branch: str) -> str | None:
        """A warning, if the remote's branch of that name has commits that this one lacks."""
        remote = self._find(f"{_REMOTES}origin/{branch}")
        if remote and self.ahead(remote, of=self.commit(branch)):
            return f"warning: {branch} is behind origin/{branch}, whose newer commits are left out"
        return None

    def false_conflict(self, name: str, base: str) -> str | None:
        """A warning, if only our merge sees that the base has the start of this branch."""
        if not squashed_part(self._git, self.commit(base), self.commit(name)):
            return None
        return (
            f"warning: {name} is stacked on work that {base} has as a copy, so git alone finds a "
            f"conflict. Merge it with land --branch, or first revise it --onto {base}"
        )

    def unseen_edits(self, branch: str) -> str | None:
        """A warning, if that branch is checked out here with changes that it does not hold."""
        if branch == self.current() and self._git("status", "--porcelain", "-uno"):
            return f"warning: your uncommitted changes are no part of {branch}, and are left out"
        return None

    def current(self) -> str:
        return self._git.line("branch", "--show-current")

    def is_pushed(self, branch: str) -> bool:
        remote = self._find(f"{_REMOTES}origin/{branch}")
        return bool(remote) and not self.ahead(self.commit(branch), of=remote)

    def refuse_as_new(self, branch: str) -> None:
        """Raises unless a branch of that name can be made."""
        self.check_name(branch)
        if self._find(ref := f"{_HEADS}{branch}"):
            raise HandrailError(f"branch {branch} already exists")
        if self._git.line("symbolic-ref", "-q", "HEAD", ok=(0, 1)) == ref:
            raise HandrailError(f"branch {branch} is checked out")

    def check_name(self, branch: str) -> None:
        ref = f"{_HEADS}{branch}"
        normal = "\0" not in ref and self._git.line(
            "check-ref-format", "--normalize", ref, ok=(0, 1)
        )
        if normal != ref or branch.startswith("-") or branch == "HEAD":
            raise HandrailError(f"{branch!r} is not a valid branch name")

    def purpose(self, commit: str, *, since: str) -> str:
        """What its commits' messages say."""
        messages = self.messages(commit, since=since)
        return "\n\n".join(_OUR_TRAILER.sub("", message).strip() for message in messages)

    def messages(self, commit: str, *, since: str) -> list[str]:
        """Oldest first."""
        flags = ("-z", "--reverse", "--no-merges", "--no-show-signature", "--format=%B")
        return list(map(readable, split(self._git("log", *flags, commit, f"^{since}", "--"))))

    def edits(self, commit: str, *, since: str) -> Iterator[tuple[str, str, str]]:
        """Each file that its own commits change, with its text before and after."""
        fork = self.branch_point(commit, since)
        listed = self._git("diff-tree", "-r", "-z", "--relative", fork, commit)
        for change in trees.parse_changes(listed):
            old, new = (
                readable(self._git("cat-file", "blob", f"{side}:./{os.fsdecode(change.path)}"))
                if mode.startswith(b"100")
                else ""
                for side, mode in ((fork, change.old_mode), (commit, change.mode))
            )
            yield readable(change.path), old, new

    def files_at(self, commit: str, folder: str) -> dict[str, bytes]:
        """The plain files below a folder, by their paths."""
        listed = split(self._git("ls-tree", "-r", "-z", commit, "--", f"{folder}/"))
        entries = (entry.split(b"\t", 1) for entry in listed if entry.startswith(b"100"))
        ids = {readable(path): facts.split()[2] for facts, path in entries if b"/../" not in path}
        return dict(zip(ids, trees.blobs(self._git, ids.values()), strict=True))

    def _default_refs(self, flag: str) -> list[str]:
        """The remote's and the local one, since either may be ahead of the other."""
        declared = self._git.line("symbolic-ref", "-q", f"{_REMOTES}origin/HEAD", ok=(0, 1))
        usual = self._git.line("config", "init.defaultBranch", ok=(0, 1))
        names = (declared.removeprefix(f"{_REMOTES}origin/"), "main", "master", usual, "trunk")
        for name in filter(None, names):
            refs = (f"{_REMOTES}origin/{name}", f"{_HEADS}{name}")
            if found := [ref for ref in refs if self._find(ref)]:
                return found
        raise HandrailError(f"there is no default branch here; fetch it, or give {flag} REV")

    def _find(self, revision: str) -> str:
        asked = ("rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{commit}}")
        return "" if "\0" in revision else self._git.line(*asked, ok=(0, 1, 128))
