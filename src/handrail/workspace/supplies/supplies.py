"""What `workspace: {copy, setup}` adds to a checkout, and for how long that stays good.

A slot keeps its supplies from one use to the next, and from one run to the next. A record beside
them says what they were made from (the recipe) and what was made. Each user of the slot checks
both, and makes again what does not match.
"""

import hashlib
import os
import shlex
import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec

from handrail.records.checkouts import Dependencies, WorkspaceSpec
from handrail.records.specs import Command
from handrail.system.environment import layered, passed_variables
from handrail.workspace.checkouts.pool import Slot
from handrail.workspace.files import at, parents, remove
from handrail.workspace.git.process import Git
from handrail.workspace.git.user_repo import UserRepo
from handrail.workspace.supplies import copies, dependencies, environments, inventory, setup
from handrail.workspace.supplies.inventory import Inventory

if TYPE_CHECKING:
    from handrail.system.process import Launcher

T = TypeVar("T")


class _Installed(msgspec.Struct):
    """The part of a record that is quick to load."""

    dependencies: Dependencies = msgspec.field(default_factory=Dependencies)


class _Record(_Installed):
    recipe: str = ""
    only_for: str = ""  # a run or a snapshot, where `setup` may depend on more than the recipe
    made: Inventory = msgspec.field(default_factory=Inventory)
    in_the_way: set[bytes] = set()  # files of the tree that stood where a copy needs a folder


class Supplies:
    """One run's. Safe across threads."""

    def __init__(
        self,
        spec: WorkspaceSpec,
        source: UserRepo,
        run: str,
        env: Mapping[str, str],
        *,
        start: str | None,
        sandboxed: bool,
    ) -> None:
        """`start` is the snapshot's tree. If anything is `sandboxed`, so is what we install."""
        self._manifests, self._sandboxed = dependencies.Manifests(source.root, start), sandboxed
        self._spec, self._source, self._run, self._env = spec, source, run, dict(env)
        self.copied = copies.find(source, spec.copy)
        self.set_up = bool(spec.setup)
        # Contracts that ask for other supplies get other slots, or each would undo the other's.
        self.kind = _digest(spec.copy, spec.setup)[:8]
        self._inputs: dict[str, dict[str, bytes]] = {}
        self._originals: str | None = None
        self._looking = threading.Lock()

    def are_needed(self, git: Git, tree: str) -> bool:
        return bool(self.copied or self.set_up or self._manifests.unmet(git, tree))

    def recipe(self, git: Git, tree: str) -> str:
        variables = [
            {"PATH": os.environ.get("PATH")} | self._env | passed_variables(command.pass_env)
            for command in self._spec.setup
        ]
        inputs = [self._inputs_of(git, tree)]
        if unmet := self._manifests.unmet(git, tree):
            inputs.append({path: _digest(each).encode() for path, each in unmet.items()})
            variables.append({"PATH": os.environ.get("PATH")} | self._env)
        return _digest(self._state_of_originals(), ascii(variables), *inputs)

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
        record = _Record(recipe=recipe, made=copied.copy)
        record.in_the_way = parents(self.copied) & tracked
        if self._spec.setup or self._manifests.unmet(slot.git, tree):
            lend_git()  # a version may come from the tags
            self._install(slot, tree, tracked, record, launcher)
        _save(slot.folder / "supplies", record)
        (slot.folder / "recipe").write_text(recipe)
        return set(record.made.roots)

    @staticmethod
    def untouched(slot: Slot) -> bool:
        """Also removes what was added to them."""
        record = _load(slot.folder / "supplies", _Record)
        return bool(record and inventory.restored(slot.work, record.made))

    @staticmethod
    def installed(slot: Slot) -> Dependencies:
        return (_load(slot.folder / "supplies", _Installed) or _Installed()).dependencies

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

    def _install(
        self, slot: Slot, tree: str, tracked: set[bytes], record: _Record, launcher: "Launcher"
    ) -> None:
        """Run `setup`, and then the project's own managers for what that did not see to."""
        work, before, unmet = slot.work, record.made, self._manifests.unmet(slot.git, tree)
        ours = {"HANDRAIL_RUN": self._run, "HANDRAIL_REPO": str(self._source.root)}

        def environment() -> dict[str, str]:  # which follows what has been installed so far
            return layered(self._env, ours | self.environment(work, tracked))

        def run(folder: Path, script: str) -> None:
            command = Command(f"cd {shlex.quote(str(folder))} && {script}", sandbox=self._sandboxed)
            setup.run(
                command, work, environments.activated_for(folder, work, environment()), launcher
            )

        environments.make_lasting_venv(work, self._source.root)
        unused = _untracked(slot, tracked, before)
        for command in self._spec.setup:
            setup.run(command, work, environment(), launcher)
        made = _untracked(slot, tracked, unused)
        changed = {*inventory.differences(unused, made), *(set(made.roots) - set(unused.roots))}
        touched = (changed | parents(changed)).intersection(made.roots)
        installed = {at(work, root) for root in touched if copies.is_installed(at(work, root))}
        watched = unmet.keys() & self._inputs_of(slot.git, tree).keys()
        by_setup = {path for path in watched if dependencies.went_into(path, installed)}
        record.dependencies = dependencies.install(work, unmet, by_setup, run)

        venv = [os.fsencode(environments.LASTING_VENV)]
        if not inventory.differences(unused, inventory.take(work, venv, unused)):
            remove(work / environments.LASTING_VENV)
        made = _untracked(slot, tracked, before)
        record.made = _untracked(slot, tracked, made) if setup.unshare(work, made) else made
        failed = record.dependencies.stale  # as it may not have in another run
        record.only_for = self._run if failed else self._lifetime(work, before, record.made)

    def _lifetime(self, work: Path, before: Inventory, made: Inventory) -> str:
        """Whom the outcome of `setup` is good for. Empty is anyone with the same recipe."""
        if any("HANDRAIL_RUN" in command.line for command in self._spec.setup):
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
