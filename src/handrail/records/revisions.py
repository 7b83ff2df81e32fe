"""The user's commits that a run can bring in, and what became of them."""

from typing import Literal

from msgspec import Struct, field

WORKING_TREE = "."  # as a revision's name; git allows no ref of that name
CHECKPOINT = ":checkpoint"  # the id of the tree that others are merged into


class Revision(Struct, frozen=True, omit_defaults=True):
    """One node of a history that holds just enough to merge: tips, and where they forked."""

    tree: str
    parents: tuple[str, ...] = ()


History = dict[str, Revision]  # by id, which for a commit is the commit's


class LeftOut(Struct, frozen=True):
    branch: str
    reason: Literal["conflict", "tests_fail", "stacked"]
    with_: tuple[str, ...] = field(name="with")  # none if it clashes with the base itself
    names: tuple[str, ...] = ()  # of the files that conflict, or the tests that fail


class Landing(Struct, frozen=True):
    landed: tuple[str, ...]
    left_out: tuple[LeftOut, ...] = ()
    conflicts: tuple[str, ...] = ()  # files
    # Of those, the ones that the other side deleted or renamed. They have no markers.
    only_in_base: tuple[str, ...] = ()
    only_in_branch: tuple[str, ...] = ()
    failing: tuple[str, ...] = ()  # tests that fail on the base too, and so blame no branch
    flaky: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether all pass together."""
        return not (self.left_out or self.failing)
