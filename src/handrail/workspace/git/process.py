"""Running git, either sealed off from the user's settings or as the user would run it."""

import os
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from handrail.records.failures import Failed, HandrailError, failure
from handrail.system.text import readable

# Of the inherited GIT_* variables, those that say who the user is, and not where a repository is.
_PERSONAL = (
    *("GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_SSH", "GIT_SSL", "GIT_ASKPASS", "GIT_EXEC_PATH"),
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_COUNT"),
    *("GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_"),
)
_NO_SIDE_EFFECTS = (
    *(f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "core.splitIndex=false"),
    *("gc.auto=0", "maintenance.auto=false"),
)


class GitError(Failed, HandrailError):
    """Blocks a run that meets it, and is a plain error to a command."""

    def __init__(self, said: str, hint: str | None = None) -> None:
        super().__init__(failure("environment_error", "git_failed", hint=hint, cause=said.strip()))
        self.said = said


@contextmanager
def disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GitError(str(error), "check the disk's free space, and the permissions") from error


@dataclass(frozen=True)
class Git:
    env: dict[str, str]
    cwd: Path
    settings: tuple[str, ...] = _NO_SIDE_EFFECTS
    hold: tuple[int, ...] = ()  # locks that must outlast us for as long as git does

    @staticmethod
    def as_user(cwd: Path) -> "Git":
        env = {k: v for k, v in os.environ.items() if k[:4] != "GIT_" or k.startswith(_PERSONAL)}
        ours = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        return Git(env | ours, cwd)

    @staticmethod
    def sealed(directory: Path) -> "Git":
        env = {"PATH": os.environ.get("PATH", os.defpath), "GIT_DIR": str(directory)}
        return Git(env | {"GIT_CONFIG_NOSYSTEM": "1", "GIT_LITERAL_PATHSPECS": "1"}, directory)

    def using(self, *settings: str, **variables: Path | str) -> "Git":
        """With more settings, and more GIT_* variables: `index_file=` sets GIT_INDEX_FILE."""
        more = {f"GIT_{name.upper()}": str(value) for name, value in variables.items()}
        cwd = Path(variables.get("work_tree", self.cwd))
        return Git(self.env | more, cwd, self.settings + settings, self.hold)

    def holding(self, lock: int) -> "Git":
        return replace(self, hold=(*self.hold, lock))

    def borrowing(self, *folders: Path) -> "Git":
        """Able to read the objects in these folders too."""
        quoted = (str(folder).replace("\\", "\\\\").replace('"', '\\"') for folder in folders)
        known = self.env.get("GIT_ALTERNATE_OBJECT_DIRECTORIES", "")
        names = ":".join(filter(None, [known, *(f'"{name}"' for name in quoted)]))
        return self.using(alternate_object_directories=names)

    def __call__(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        with self._spawn(args) as process:
            return _finish(process, stdin, ok)

    def line(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode(self(*args, stdin=stdin, ok=ok)).removesuffix("\n")

    def start_of(self, size: int, *args: str) -> bytes:
        """At most `size` bytes of the output."""
        with self._spawn(args) as process:
            assert process.stdout
            output: bytes = process.stdout.read(size)
            if len(output) < size:
                _finish(process, b"", (0,))
            process.kill()
            return output

    @contextmanager
    def meanwhile(self, *args: str) -> Iterator[Callable[[], bytes]]:
        """Start now; what is yielded waits for the output."""
        with self._spawn(args) as process:
            yield lambda: _finish(process, b"", (0,))

    def _spawn(self, args: Iterable[str]) -> "subprocess.Popen[bytes]":
        argv = ["git", *(word for each in self.settings for word in ("-c", each)), *args]
        pipe = subprocess.PIPE
        try:
            return subprocess.Popen(
                argv,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=self.cwd,
                env=self.env,
                pass_fds=self.hold,
                start_new_session=True,  # Ctrl-C is no failure of git, and ssh must not prompt
            )
        except OSError as error:
            raise GitError(str(error), "Handrail needs git 2.38 or later on PATH") from error


def _finish(process: "subprocess.Popen[bytes]", stdin: bytes, ok: tuple[int, ...]) -> bytes:
    output, said = process.communicate(stdin)
    if process.returncode not in ok:
        raise GitError(readable(said) or f"exit code {process.returncode}")
    return output


def split(output: bytes) -> list[bytes]:
    return output.split(b"\0")[:-1]


def join(records: Iterable[bytes]) -> bytes:
    return b"".join(record + b"\0" for record in records)
