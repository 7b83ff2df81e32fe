"""Keeping what the tests compile from one tree of a proof to the next, where it cannot go stale.

A checkout is reset before each run, which rewrites only the files that differ and removes all else.
So the caches are moved out after a run, and back in before the next. Python and Cargo would
trust them too readily: by a time in whole seconds, or for files that they know to be read.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from handrail.proof.runners.base import files_in

_CARGO_TRACKS = (".rs", "Cargo.toml", "Cargo.lock")

Stamps = dict[Path, tuple[int, int]]  # a file's differs after any write, and in any other checkout


class BuildCaches:
    def __init__(self, shelf: Path) -> None:
        """`shelf` is a folder for this alone, on the checkouts' disk."""
        self._shelf = shelf
        self._kept: dict[Path, Path] = {}  # by their place in the checkout
        self._stamps: Stamps = {}

    def clear(self) -> None:
        shutil.rmtree(self._shelf, ignore_errors=True)
        self._kept = {}

    @contextmanager
    def lent_to(self, checkout: Path) -> Iterator[None]:
        """A folder that the tree or its supplies have is left alone."""
        names = list(files_in(checkout))
        python = [checkout / name for name in names if name.endswith(".py")]
        crates = [checkout / name for name in names if f"/{name}".endswith("/Cargo.toml")]
        stamps = _stamps([checkout / name for name in names] if crates else python)
        places = {file.with_name("__pycache__") for file in python}
        places |= {file.with_name("target") for file in crates}
        places = {place for place in places if not place.exists()}
        for place in places & self._kept.keys():
            with suppress(OSError):  # a cache is never worth a failure
                if place.name == "target":
                    _prune_target(self._kept[place], self._stamps, stamps)
                else:
                    _prune_bytecode(self._kept[place], place.parent, self._stamps, stamps)
                self._kept[place].rename(place)
        self.clear()
        self._stamps = stamps
        yield
        for number, place in enumerate(filter(Path.is_dir, places)):
            with suppress(OSError):  # never through a link, which may lead to the user's own files
                if place.resolve() == checkout.resolve() / place.relative_to(checkout):
                    self._shelf.mkdir(parents=True, exist_ok=True)
                    self._kept[place] = place.rename(self._shelf / str(number))


def _stamps(files: list[Path]) -> Stamps:
    found = {}
    for file in files:
        with suppress(OSError):
            stat = file.stat()
            found[file] = stat.st_ino, stat.st_ctime_ns
    return found


def _prune_bytecode(cache: Path, sources: Path, then: Stamps, now: Stamps) -> None:
    for compiled in cache.iterdir():
        source = sources / f"{compiled.name.rpartition('.cpython-')[0]}.py"
        if source not in now or now[source] != then.get(source):
            compiled.unlink()


def _prune_target(target: Path, then: Stamps, now: Stamps) -> None:
    """What the dependencies built is always kept."""
    (target / "CACHEDIR.TAG").stat()  # or it is not Cargo's
    for program in target.glob("*/*"):  # Cargo links them anew, so none is left from another tree
        if program.is_file() and not program.parent.is_symlink():
            program.unlink()
    # A macro or a build script may read any file, or list a folder.
    rewritten = (file for file in now if now[file] != then.get(file))
    if then.keys() != now.keys() or not all(f.name.endswith(_CARGO_TRACKS) for f in rewritten):
        for file in now:
            if file.suffix == ".rs" and not file.is_symlink():
                file.touch()
