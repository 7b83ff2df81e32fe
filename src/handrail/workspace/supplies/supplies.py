"""What `workspace: {copy, setup}` adds to a checkout, and for how long that stays good.

A slot keeps its supplies from one use to the next, and from one run to the next. A record beside
them says what they were made from (the recipe) and what was made. Each user of the slot checks
both, and makes again what does not match.
"""

import hashlib
import os
import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec

from handrail.records.checkouts import WorkspaceSpec
from handrail.system.environment import layered, passed_variables
from handrail.workspace.checkouts.pool import Slot
from handrail.workspace.files import at, parents, remove
from handrail.workspace.git.process import Git
from handrail.workspace.git.user_repo import UserRepo
from handrail.workspace.supplies import copies, environments, inventory, setup
from handrail.workspace.supplies.inventory import Inventory

if TYPE_CHECKING:
    from handrail.system.process import Launcher

T = TypeVar("T")


class _Record(msgspec.Struct):
    recipe: str = ""
    only_for: str = ""  # a run or a snapshot, where `setup` may depend on more than the recipe
    made: Inventory = msgspec.field(default_factory=Inventory)
    in_the_way: set[bytes] = set()  # files of the tree that stood where a copy needs a folder


class Supplies:
    """One run's. Safe across threads."""

    def __init__(
        self, spec: WorkspaceSpec, source: UserRepo, run: str, env: Mapping[str, str]
    ) -> None:
        self._spec, self._source, self._run, self._env = spec, source, run, dict(env)
        self.copied = copies.find(source, spec.copy)
        self.set_up = bool(spec.setup)
        self.any = bool(self.copied or spec.setup)
        # Contracts that ask for other supplies get other slots, or each would undo the other's.
        self.kind = _digest(spec.copy, spec.setup)[:8]
        self._inputs: dict[str, dict[str, bytes]] = {}
        self._originals: str | None = None
        self._looking = threading.Lock()

    def recipe(self, git: Git, tree: str) -> str:
        variables = [
            {"PATH": os.environ.get("PATH")} | self._env | passed_variables(command.pass_env)
            for command in self._spec.setup
        ]
        return _digest(self._state_of_originals(), ascii(variables), self._inputs_of(git, tree))

    def changed_inputs(self, git: Git, base: str, tree: str) -> list[str]:
        old, new = self._inputs_of(git, base), self._inputs_of(git, tree)
        return sorted(path for path in old.keys() | new.keys() if old.get(path) != new.get(path))

    def lay_out(self, slot: Slot, view: str, recipe: str) -> tuple[set[bytes], set[bytes]] | None:
        """The view's files and the supplied paths, if the slot's supplies are still good."""
        record = _load(slot.folder / "supplies", _Record) or _Record()
        if record.recipe != recipe or record.only_for not in ("", self._run, self._snapshot()):
            return None
        files = slot.reset(view, set(record.made.roots))
        found = inventory.restored(slot.work, record.made)
        if not found or not record.in_the_way <= files:
            return None
        if found != record.made:  # more folders are now old enough to be remembered
            _save(slot.folder / "supplies", msgspec.structs.replace(record, made=found))
        return files, set(found.roots)

    def make(
        self, slot: Slot, tree: str, launcher: "Launcher", lend_git: Callable[[], object]
    ) -> set[bytes]:
        """Lay out the whole tree and supply it. Gives the supplied paths."""
        recipe, repo = self.recipe(slot.git, tree), self._source.root
        last = _load(slot.folder / "copied", copies.Copied) or copies.Copied()
        for name in ("recipe", "supplies"):
            remove(slot.folder / name)
        tracked = slot.reset(tree, set(last.copy.roots))
        roots = copies.beside(repo, self.copied, tracked)
        if set(last.copy.roots) - roots:
            slot.reset(tree, roots & set(last.copy.roots))
        copied = copies.update(repo, slot.work, roots, last)
        _save(slot.folder / "copied", copied)
        record = _Record(recipe, made=copied.copy, in_the_way=parents(self.copied) & tracked)
        if self._spec.setup:
            lend_git()  # a version may come from the tags
            record.made = self._set_up(slot, tracked, copied.copy, launcher)
            record.only_for = self._lifetime(slot.work, copied.copy, record.made)
        _save(slot.folder / "supplies", record)
        (slot.folder / "recipe").write_text(recipe)
        return set(record.made.roots)

    @staticmethod
    def untouched(slot: Slot) -> bool:
        """Also removes what was added to them."""
        record = _load(slot.folder / "supplies", _Record)
        return bool(record and inventory.restored(slot.work, record.made))

    @staticmethod
    def edited(slot: Slot) -> list[bytes]:
        """The supplies that were written to, apart from what a package manager looks after."""
        made = (_load(slot.folder / "supplies", _Record) or _Record()).made
        roots = [root for root in made.roots if not copies.is_installed(at(slot.work, root))]
        return inventory.differences(made, inventory.take(slot.work, roots, made))

    def environment(self, work: Path, files: Collection[bytes]) -> dict[str, str]:
        # A virtualenv that `auto` found further down belongs to one part of the project only.
        named = [os.fsdecode(path) for path in self.copied if b"/" not in path]
        return environments.pointed_at(work, self._source.root, (*self._spec.copy, *named), files)

    def _set_up(
        self, slot: Slot, tracked: set[bytes], before: Inventory, launcher: "Launcher"
    ) -> Inventory:
        ours = {"HANDRAIL_RUN": self._run, "HANDRAIL_REPO": str(self._source.root)}
        environments.make_lasting_venv(slot.work, self._source.root)
        unused = inventory.take(slot.work, [os.fsencode(environments.LASTING_VENV)], Inventory())
        for command in self._spec.setup:
            env = layered(self._env, ours | self.environment(slot.work, tracked))
            setup.run(command, slot.work, env, launcher)
        if inventory.take(slot.work, unused.roots, unused).content == unused.content:
            remove(slot.work / environments.LASTING_VENV)
        made = _untracked(slot, tracked, before)
        return _untracked(slot, tracked, made) if setup.unshare(slot.work, made) else made

    def _lifetime(self, work: Path, before: Inventory, made: Inventory) -> str:
        """Whom the outcome of `setup` is good for. Empty is anyone with the same recipe."""
        if any("HANDRAIL_RUN" in setup.text_of(command) for command in self._spec.setup):
            return self._run
        if made.content == before.content:
            return self._run  # it left nothing here, so its work is elsewhere: a server, say
        built = (at(work, root) for root in made.roots if root not in before.roots)
        if self._spec.depends_on is not None or all(map(copies.is_installed, built)):
            return ""
        return self._snapshot()  # it may have been built from any of the source

    def _snapshot(self) -> str:
        return self._source.store.pinned("first") or self._run

    def _inputs_of(self, git: Git, tree: str) -> dict[str, bytes]:
        if tree not in self._inputs:
            self._inputs[tree] = setup.inputs(self._spec, git, tree) if self._spec.setup else {}
        return self._inputs[tree]

    def _state_of_originals(self) -> str:
        """Of all that `copy` names. The user's folders are looked at once in a run."""
        with self._looking:
            if self._originals is None:
                memo = self._source.store.cache / f"originals-{self.kind}"
                earlier = _load(memo, Inventory) or Inventory()
                found = inventory.take(self._source.root, self.copied, earlier, follow=True)
                if found != earlier:
                    _save(memo, found)
                self._originals = _digest(found.content)
            return self._originals


def _untracked(slot: Slot, tracked: set[bytes], known: Inventory) -> Inventory:
    found = slot.survey(set(known.roots))
    new = {*found.files, *found.folders, *found.others}
    new -= {b"", *tracked, *parents([*tracked, *known.roots])}
    roots = {path for path in new if os.path.dirname(path) not in new}
    return inventory.take(slot.work, {*roots, *known.roots}, known)


def _digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts)).hexdigest()


def _load(path: Path, kind: type[T]) -> T | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.msgpack.decode(path.read_bytes(), type=kind)
    return None


def _save(path: Path, record: object) -> None:
    path.write_bytes(msgspec.msgpack.encode(record))
