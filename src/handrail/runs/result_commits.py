"""The commit of each of a run's results: one that is there already, or a new one, stacked."""

from contextlib import AbstractContextManager
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from handrail.records.address import Address
from handrail.records.checkouts import Snapshot
from handrail.records.tickets import is_ticket
from handrail.report.model.view import RunView
from handrail.runs.commit_message import commit_message, trailers
from handrail.runs.selection import Work, of_lane
from handrail.runs.ticket_ledger import commits_of
from handrail.workspace import Workspace
from handrail.workspace.apply.branch import Branches
from handrail.workspace.git.ticket_commits import TicketCommit, TicketCommits


class Held(NamedTuple):
    commit: str
    branch: str | None = None
    differs: bool = False  # it is another run's result of the same ticket


class ResultCommits:
    def __init__(
        self,
        view: RunView,
        workspace: Workspace,
        start: Snapshot,
        repo: Path | None,
        *,
        with_uncommitted: bool,
    ) -> None:
        self._view, self._workspace, self._start, self._repo = view, workspace, start, repo
        self._with_uncommitted = with_uncommitted
        self._tested: dict[Address, Held] = {}  # by lane, a commit with the very files of its proof

    def existing(self, work: Work, branch: str | None = None) -> Held | None:
        """This run's commit on that branch, or its ticket's on any branch."""
        with self._branches(tree := work.tree or self._start.tree) as branches:
            commit = branch and branches.find(branch, trailers(self._view, work))
            if not (held := Held(commit, branch) if commit else self._of_ticket(work)):
                return None
            if branches.has_files(held.commit, tree, self._with_uncommitted):
                self._tested[work.place] = held
                return held
        return held._replace(differs=not commit)

    def make(
        self, work: Work, branch: str | None, message: str | None, left_out: tuple[str, ...]
    ) -> tuple[str, list[str]]:
        """The commit, and the branches that it is stacked on."""
        assert work.tree
        write = partial(self._workspace.apply_to_branch, self._start, into=self._repo)
        write = partial(write, with_uncommitted=self._with_uncommitted)
        below, on = self._below(work, left_out), []
        if below:
            with self._branches() as branches:
                on = branches.tips([each.commit for each in below])
        if len(on) > 1 and work.base:
            names = ", ".join(each.branch or each.commit[:12] for each in below)
            on = [write(work.base, None, f"Merge {names}", on=on)]
        text = commit_message(self._view, work, message, left_out=left_out)
        commit = write(work.tree, branch, text, on=on)
        self._tested[work.place] = Held(commit, branch)
        return commit, list(dict.fromkeys(each.branch for each in below if each.branch))

    def _below(self, work: Work, left_out: tuple[str, ...]) -> list[Held]:
        """A lane that no branch holds as it was tested gets a commit with no branch of its own."""
        if not (lane := self._view.lane_at(work.place)):
            return []
        found, others = [], self._view.steps[lane.step].lanes or {}
        for name in lane.needs:
            if name not in others:
                found.append(Held(self._start.revisions[name], name))
                continue
            other = of_lane(self._view, others[name])
            if others[name].tree == others[name].base:
                found += self._below(other, left_out)
                continue
            if other.place not in self._tested:
                self.existing(other)
            if other.place not in self._tested:
                self.make(other, None, None, left_out)
            found.append(self._tested[other.place])
        return found

    def _of_ticket(self, work: Work) -> Held | None:
        """For a ticket that was to be redone, only this run's commit counts."""
        if not is_ticket(work.item):
            return None
        found = [each for each in commits_of(work.item, self._ticket_commits) if not each.merged]
        own = [each for each in found if trailers(self._view, work)[0] in each.message]
        found = own if own or work.item["id"] in self._view.start.again else found
        return Held(found[0].commit, found[0].branch) if found else None

    @cached_property
    def _ticket_commits(self) -> dict[str, list[TicketCommit]]:
        repo = self._repo or Path(self._view.start.repo)
        return TicketCommits(repo, self._start.head or "HEAD").by_hash()

    def _branches(self, *trees: str) -> AbstractContextManager[Branches]:
        return self._workspace.branches(self._start, *trees, into=self._repo)
