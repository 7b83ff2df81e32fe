"""What `workspace: {copy, setup}` adds to a checkout, and noticing when it was altered."""

import os
import shutil
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from handrail.records import limits
from handrail.records.checkouts import WorkspaceSpec
from handrail.records.failures import Failed, failure
from handrail.records.specs import Command
from handrail.system.environment import child_environment
from handrail.workspace import environments
from handrail.workspace.files import parents, remove
from handrail.workspace.pool import Slot

if TYPE_CHECKING:
    from handrail.system.process import Launcher

_SETUP_SECONDS = 30 * 60
Stamps = dict[bytes, tuple[int, ...]]


class Supplies:
    def __init__(self, spec: WorkspaceSpec, repo: Path, run: str) -> None:
        self._spec, self._repo, self._run = spec, repo, run
        self.any = bool(spec.copy or spec.setup)

    def provide(self, slot: Slot, tree: str, launcher: "Launcher") -> set[bytes]:
        """The supplied paths. They are made once for each run, and again when altered."""
        if not self.any:
            return set()
        if stamps := self.intact(slot, self._run):
            return set(stamps)
        remove(slot.folder / "supplies")
        tracked = slot.reset(tree)
        self._copy_all(slot.work)
        if self._spec.setup:
            environments.shield(slot.work, self._repo)
        for command in self._spec.setup:
            self._set_up(command, slot, launcher)
        found = slot.survey()
        supplied = {*found.files, *found.folders, *found.others} - {
            b"",
            *tracked,
            *parents(tracked),
        }
        record = (self._run, _stamps(slot.work, supplied))
        (slot.folder / "supplies").write_bytes(msgspec.msgpack.encode(record))
        return supplied

    @staticmethod
    def intact(slot: Slot, run: str | None = None) -> Stamps | None:
        with suppress(OSError, msgspec.DecodeError):
            data = (slot.folder / "supplies").read_bytes()
            made_for, stamps = msgspec.msgpack.decode(data, type=tuple[str, Stamps])
            if run in (None, made_for) and _stamps(slot.work, stamps) == stamps:
                return stamps
        return None

    def environment(self, work: Path) -> dict[str, str]:
        return environments.pointed_at(work, self._repo, self._spec.copy)

    def _copy_all(self, work: Path) -> None:
        move = environments.mover(self._repo, work)
        for name in self._spec.copy:
            inside = not os.path.isabs(name) and Path(name).parts and ".." not in Path(name).parts
            try:
                if not (sources := sorted(self._repo.glob(name)) if inside else []):
                    raise FileNotFoundError(f"there is no {name} in {self._repo}")
                for source in sources:
                    target = work / source.relative_to(self._repo)
                    if target.parent.resolve() != target.parent:
                        raise NotADirectoryError(f"{name} lies beyond a link")
                    target.parent.mkdir(parents=True, exist_ok=True)
                    _copy(source.resolve(), target, move)
            except (OSError, ValueError) as error:
                hint = "workspace.copy names paths in the repository on this machine; "
                hint += "create this one, or make it with workspace.setup"
                raise Failed(
                    failure(
                        "environment_error", "copy_failed", hint=hint, detail=str(error), path=name
                    )
                ) from None

    def _set_up(self, command: Command, slot: Slot, launcher: "Launcher") -> None:
        from handrail.system.sandbox import Sandbox

        ours = {"HANDRAIL_RUN": self._run, "HANDRAIL_REPO": str(self._repo)}
        ours |= self.environment(slot.work)
        env = child_environment(ours | command.env, command.pass_env)
        sandbox = Sandbox() if command.sandbox else None
        done = launcher.run(
            command.argv, cwd=slot.work, env=env, timeout=_SETUP_SECONDS, sandbox=sandbox
        )
        if done.exit_code or done.ended_by != "exit":
            raise Failed(
                failure(
                    "environment_error",
                    "setup_failed",
                    hint="make this workspace.setup command work in a fresh clone, then resume",
                    detail=limits.trim(done.stdout + done.stderr, limits.FEEDBACK_CHARS),
                    command=command.run if isinstance(command.run, str) else " ".join(command.run),
                    exit=done.exit_code if done.ended_by == "exit" else done.ended_by,
                )
            )


def _copy(source: Path, target: Path, move: Callable[[bytes], bytes]) -> None:
    """What the tree has stays as it is."""
    if source.is_dir() and not source.is_symlink():
        if not target.is_symlink() and not target.is_file():
            target.mkdir(exist_ok=True)
            for entry in source.iterdir():
                _copy(entry, target / entry.name, move)
            if (target / "pyvenv.cfg").exists():
                environments.relocate(target, source, move)
    elif os.path.lexists(target):
        return
    elif source.is_symlink():
        os.symlink(move(os.readlink(bytes(source))), target)
    elif source.is_file():
        shutil.copy2(source, target)


def _stamps(root: Path, paths: Iterable[bytes]) -> Stamps:
    top, stamps = bytes(root) + b"/", Stamps()
    for path in paths:
        facts = os.lstat(top + path)
        # No program can set a ctime back, but each new hard link (uv, pnpm) moves it.
        changed = facts.st_mtime_ns if facts.st_nlink > 1 else facts.st_ctime_ns
        content = () if stat.S_ISDIR(facts.st_mode) else (facts.st_ino, facts.st_size, changed)
        stamps[path] = (facts.st_mode, *content)
    return stamps
