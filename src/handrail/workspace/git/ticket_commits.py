"""What the user's history says of tickets, and how a commit stands to its upstream."""

import re
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from handrail.records.tickets import TICKET_TRAILER
from handrail.system.text import readable
from handrail.workspace.git.process import Git, split
from handrail.workspace.git.user_repo import find_repository

# Anywhere in the message, and indented too, since that is where a squash leaves it.
_TRAILER = re.compile(rf"(?m)^[ \t]*{TICKET_TRAILER}: (\S+) ([0-9a-f]+)\s*$")


class TicketCommit(NamedTuple):
    id: str
    text_hash: str
    commit: str
    branch: str  # one that has it
    merged: bool  # into the starting point
    message: str


class Distance(NamedTuple):
    name: str
    upstream: str
    ahead: int
    behind: int


class TicketCommits:
    """It only reads, and finds nothing outside a repository."""

    def __init__(self, repo: Path, start: str) -> None:
        self._git, self._start = Git.as_user(repo), start
        self._commit = self._resolved(start) if repo.is_dir() and find_repository(repo) else ""

    def by_hash(self) -> dict[str, list[TicketCommit]]:
        """On any local or remote-tracking branch. Those of the starting point come first."""
        found: dict[str, list[TicketCommit]] = {}
        if self._commit:
            unmerged = ("--branches", "--exclude=*/HEAD", "--remotes", f"^{self._commit}")
            for each in self._log(self._commit, merged=True) + self._log(*unmerged, merged=False):
                found.setdefault(each.text_hash, []).append(each)
        return found

    def is_shallow(self) -> bool:
        asked = ("rev-parse", "--is-shallow-repository")
        return bool(self._commit) and self._git.line(*asked) == "true"

    def distance(self) -> Distance | None:
        """As of the last fetch. Without an upstream of its own, from the remote's default."""
        for name in (f"{self._start}@{{upstream}}", "origin/HEAD", "origin/main", "origin/master"):
            if upstream := self._commit and self._resolved(name):
                both = f"{self._commit}...{upstream}"
                ahead, behind = self._git.line("rev-list", "--count", "--left-right", both).split()
                return Distance(self._name(self._start), self._name(name), int(ahead), int(behind))
        return None

    def _log(self, *revisions: str, merged: bool) -> list[TicketCommit]:
        flags = ("-z", "--source", "--no-show-signature", "--format=%H %S %B")
        listed = self._git("log", *flags, "-F", f"--grep={TICKET_TRAILER}: ", *revisions, "--")
        rows = [readable(row).split(" ", 2) for row in split(listed)]
        start = self._name(self._start) if merged and rows else None
        found = []
        for commit, source, message in rows:
            for id, hashed in _TRAILER.findall(message):
                branch = start or self._own_branch(id, commit, source) or source
                found.append(TicketCommit(id, hashed, commit, branch, merged, message))
        return found

    def _own_branch(self, id: str, commit: str, source: str) -> str | None:
        """The one that is named after the ticket, rather than one that is stacked on it."""
        for name in self._branches_by_ending.get(id, ()):
            if name == source or not self._git("rev-list", "-1", commit, f"^{name}", "--"):
                return name
        return None

    @cached_property
    def _branches_by_ending(self) -> dict[str, list[str]]:
        """Local ones first."""
        found: dict[str, list[str]] = {}
        asked = ("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads", "refs/remotes")
        for name in readable(self._git(*asked)).split():
            found.setdefault(name.rpartition("/")[2], []).append(name)
        return found

    def _name(self, revision: str) -> str:
        asked = ("rev-parse", "--verify", "-q", "--abbrev-ref", "--end-of-options", revision)
        return self._git.line(*asked, ok=(0, 1, 128)) or revision

    def _resolved(self, revision: str) -> str:
        asked = ("rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{commit}}")
        return "" if "\0" in revision else self._git.line(*asked, ok=(0, 1, 128))
