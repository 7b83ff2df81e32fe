"""What checkouts are made from: the contract's `workspace`, and the snapshot."""

from pathlib import Path, PurePosixPath

from msgspec import Struct, field

from handrail.records.revisions import History
from handrail.records.specs import Command
from handrail.records.words import a_few


class WorkspaceSpec(Struct, frozen=True):
    from_: str | None = field(default=None, name="from")  # a revision; None is the working tree
    setup: tuple[Command, ...] = ()
    copy: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()  # untracked files that the snapshot leaves out
    history: bool | None = None  # None lends it, but keeps it off the remote
    depends_on: tuple[str, ...] | None = None  # files whose change runs `setup` again


class Snapshot(Struct, frozen=True, omit_defaults=True):
    """Where a run starts."""

    tree: str
    head: str | None = None  # the user's commit at the time, if there was one
    submodules: tuple[str, ...] = ()  # no step may change a file below these
    dirty: bool = False  # whether it holds uncommitted or untracked files
    revisions: dict[str, str] = {}  # the id of each that the run's inputs name
    history: History = {}  # of those and of `head`
    uncommitted: tuple[str, ...] = ()  # the first of those, as `git status` names them
    private: tuple[str, ...] = ()  # files of the user's whose secrets are masked like a variable's

    def private_files(self, repo: str | Path) -> list[Path]:
        return [Path(repo, name) for name in self.private]


class Dependencies(Struct, frozen=True, omit_defaults=True):
    """Of the manifests and lockfiles that ask for other things than the user has installed."""

    installed: tuple[str, ...] = ()  # those that the checkout's dependencies do follow
    stale: dict[str, str] = {}  # the rest, each with the cause


class CheckoutFacts(Struct, frozen=True, omit_defaults=True):
    """What a checkout has of the user's project, and what it lacks."""

    history: bool = False
    copied: tuple[str, ...] = ()
    set_up: bool = False  # whether `workspace.setup` ran in it
    left_out: tuple[str, ...] = ()  # the user's ignored files and folders that it lacks

    def statement(self) -> str:
        """For an agent's prompt."""
        history = "its git history" if self.history else "no git history"
        sentences = [f"This is a private checkout of the project, with {history} and no remote."]
        if self.copied:
            sentences.append(f"These were copied in: {a_few(self.copied)}.")
        if self.set_up:
            sentences.append("The project's set-up commands have been run.")
        if self.left_out:
            sentences.append(f"These ignored files are not here: {a_few(self.left_out)}.")
        sentences.append("New files that git ignores are not kept, and no gate sees them.")
        return " ".join(sentences)


def is_inside(name: str) -> bool:
    """Whether `workspace.copy` may have this path: one below the repository's top."""
    path = PurePosixPath(name)
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts
