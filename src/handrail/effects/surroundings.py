"""What a call can see beside its request and its tree. It is reused only where that is the same.

Each part is logged as a digest. One that may hold a secret is keyed, and the key is kept out of the
store, so a log lets nobody test a guess.
"""

import hashlib
import hmac
import os
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from weakref import WeakKeyDictionary, proxy

from handrail.agents.own_files import OwnFile, own_files
from handrail.agents.registry import provider_named
from handrail.effects.context import RunContext
from handrail.records.effects import Call
from handrail.records.specs import Command
from handrail.system.disk import stamp
from handrail.system.environment import passed_variables

BRANCHES = "branches"
_CACHES = re.compile(
    r"__pycache__|\.\w+_cache|\.cache|\.vite.*"
)  # any run of the tests moves these
_MOST_BYTES_READ = 1024 * 1024  # a larger file, such as an interpreter, goes by its size and time
_opening = threading.Lock()
_of_context: "WeakKeyDictionary[RunContext, _OfRun]" = WeakKeyDictionary()


class Surroundings:
    """As they are before a call."""

    def __init__(self, run: "_OfRun", call: Call) -> None:
        context, agent = run.context, call.agent
        spec = context.workflow.workspace if call.tree else None
        has_history = spec and spec.history is not False and call.permissions.read is None
        supplied = None if context.start.audit else spec
        setup = supplied.setup if supplied else ()
        programs = [*setup, *(server.command for server in call.mcp.values() if server.command)]
        # Set-up sees the whole tree, and may make something of files that the role cannot read.
        made = (setup, call.start_from or call.tree) if setup else None
        variables = _variables(context, call, programs)
        self._run = run
        self._files = own_files(agent, programs, (context.start.workflow_dir, context.start.repo))
        self._stamps = [stamp(file.path) for file in self._files]
        self.digests = {
            "history": _digest(run.history if has_history else None),
            BRANCHES: _digest(run.refs if has_history else None),
            "copied": run.copied if supplied and supplied.copy else "",
            "setup": _digest(made),
            "variables": run.keyed(variables) if variables else "",
            **{_digest(file.name): self._of_file(file) for file in self._files},
        }

    def files_are_untouched(self) -> bool:
        return self._stamps == [stamp(file.path) for file in self._files]

    def after_the_call(self) -> dict[str, str]:
        """Without the files that it wrote, such as a log. Those were not its input."""
        if all(file.is_code for file in self._files):
            return self.digests
        written = {
            name
            for file in self._files
            if not file.is_code and self._of_file(file) != self.digests[name := _digest(file.name)]
        }
        return {part: digest for part, digest in self.digests.items() if part not in written}

    def _of_file(self, file: OwnFile) -> str:
        content = _content(file.path)
        return self._run.keyed(content) if content and not file.is_code else _digest(content)


def surroundings(context: RunContext, call: Call) -> Surroundings:
    with _opening:  # so that lanes do not all look at the user's folder
        if not (run := _of_context.get(context)):
            run = _of_context[context] = _OfRun(proxy(context))
        return run.around(call)


class _OfRun:
    """The parts that all of a run's calls share. Each is looked at once, as checkouts do."""

    def __init__(self, context: RunContext) -> None:
        self.context = context
        self._last: dict[str, tuple[object, Surroundings]] = {}  # by agent

    def around(self, call: Call) -> Surroundings:
        """The lanes of a fan-out mostly have the same, and finding an agent's files is slow."""
        given = (call.agent, call.mcp, call.tree, call.start_from, call.permissions.read is None)
        last_given, last = self._last.get(call.agent.name, (None, None))
        if not (last and last_given == given and last.files_are_untouched()):
            last = Surroundings(self, call)
            self._last[call.agent.name] = given, last
        return last

    @cached_property
    def refs(self) -> list[bytes]:
        return self.context.workspace.refs()

    @property
    def history(self) -> tuple[str | None, list[bytes]]:
        snapshot = self.context.start.snapshot
        head = snapshot.head if snapshot else None
        return head, [ref for ref in self.refs if b" refs/tags/" in ref]

    @cached_property
    def copied(self) -> str:
        repo, found = Path(self.context.start.repo), []
        for name in self.context.workspace.copied():
            path = repo / os.fsdecode(name)
            found.append((name, _digest([*_stamps(path)]) if path.is_dir() else _content(path)))
        return self.keyed(found) if found else ""

    def keyed(self, value: object) -> str:
        return hmac.new(self._key, ascii(value).encode(), "sha256").hexdigest()[:16]

    @cached_property
    def _key(self) -> bytes:
        import tempfile

        path = self.context.settings.home / "reuse.key"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as new:
                new.write(os.urandom(32))
                os.fsync(new.fileno())
                with suppress(FileExistsError):  # another process was first
                    os.link(new.name, path)
        return path.read_bytes()


def _variables(context: RunContext, call: Call, programs: list[Command]) -> dict[str, str]:
    """A provider's login is no input, but a variable that chooses its model is."""
    headers = " ".join(value for server in call.mcp.values() for value in server.headers.values())
    globs = [*context.start.pass_env, *call.agent.pass_env, *re.findall(r"\$\{(\w+)\}", headers)]
    globs += [glob for program in programs for glob in program.pass_env]
    inherited = passed_variables(provider_named(call.agent.provider).FACTS.variables)
    return passed_variables(globs) | {k: v for k, v in inherited.items() if k.endswith("_MODEL")}


def _stamps(folder: Path) -> Iterator[tuple[str, int, int]]:
    """A folder such as node_modules is too large to read for every run."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _CACHES.fullmatch(name))
        for name in sorted(files):
            with suppress(FileNotFoundError):  # the user is at work in there too
                facts = os.lstat(path := os.path.join(parent, name))
                yield path, facts.st_size, facts.st_mtime_ns


def _content(path: Path) -> str | None:
    """None for all but a readable file."""
    with suppress(OSError, ValueError):
        if path.is_file():
            facts = path.stat()
            if facts.st_size > _MOST_BYTES_READ:
                return f"{facts.st_size} {facts.st_mtime_ns}"
            return _read(path, facts.st_size, facts.st_ctime_ns)
    return None


@lru_cache(256)
def _read(path: Path, size: int, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16] if value else ""
