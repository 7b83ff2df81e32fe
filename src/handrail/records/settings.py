"""Where runs are kept and carried out."""

from pathlib import Path

from msgspec import Struct


class Settings(Struct, frozen=True):
    home: Path
    store: str | None = None  # postgresql://...; None is SQLite in `home`
    engine: str | None = None  # temporal://HOST:PORT; None is this process
    remote: str | None = None  # the git remote that carries commits between machines

    def folder(self, run: str) -> Path:
        return self.home / "runs" / run

    def scratch(self, run: str) -> Path:
        """Of the run's processes on this machine."""
        return self.folder(run) / "processes"
