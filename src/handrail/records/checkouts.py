"""What checkouts are made from: the contract's `workspace`, and the snapshot."""

from msgspec import Struct, field

from handrail.records.specs import Command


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
