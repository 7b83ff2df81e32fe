"""Strike Handrail with faults, and check that each run ends as if nothing had happened.

    python tests/runs/crashes.py --faults 3000 --seed 1

It plays each story (crash_contract.py, crash_branches.py) unharmed, and then in turn under faults
(crash_faults.py). A story is broken if it ends otherwise, if an answer that Handrail had received
is bought again, if a `once` command runs twice, if a tree is half applied or a process lives on.

Linux only. This process adopts whatever the killed ones leave, and so can tell that nothing lives.
For `disk` it mounts a small file system that only it can see, which needs user namespaces.
"""

import argparse
import ctypes
import json
import os
import pkgutil
import random
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from runs.crash_branches import BranchStory
from runs.crash_contract import ContractStory
from runs.crash_faults import KINDS

import handrail

_LIBC = ctypes.CDLL(None, use_errno=True)
_PR_SET_CHILD_SUBREAPER = 36
_IN_NAMESPACE = "CRASHES_IN_NAMESPACE"
_STORIES = {"contract": ContractStory, "branches": BranchStory}
_USED = "api cli effects engines.adoption proof report runs workspace agents.command"


@contextmanager
def story_folder(small_disk):
    with tempfile.TemporaryDirectory(prefix="crashes-") as name:
        (disk := Path(name, "disk")).mkdir()
        if small_disk and _LIBC.mount(b"none", bytes(disk), b"tmpfs", 0, b"size=16m"):
            raise OSError(ctypes.get_errno(), "cannot mount a small disk")
        try:
            yield Path(name)
        finally:
            if small_disk:
                _LIBC.umount2(bytes(disk), 2)  # detach


def play(args, name, *, kinds, seed, expected=None):
    """The story's ends, or None if it is broken, and its notes."""
    with story_folder("disk" in args.kinds) as folder:
        story = _STORIES[name](folder, kinds=kinds, seed=seed, density=args.density)
        try:
            ends = story.tell()
            for end, wanted in zip(ends, expected or ends, strict=True):
                assert end == wanted, f"{end}\nis not\n{wanted}"
        except Exception:
            ends = None
            print(f"Broken: {name}, with the seed {seed}:", *story.notes.lines()[-25:], sep="\n  ")
            traceback.print_exc(file=sys.stdout)
            if args.keep:
                shutil.copytree(folder, args.keep / str(seed), symlinks=True)
        return ends, {word: story.notes.of(word) for word in ("struck", "answered", "mid-swap")}


def import_once():
    """Or each fork would."""
    for name in _USED.split():
        package = import_module(f"{handrail.__name__}.{name}")
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            import_module(module.name)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--faults", type=int, default=3000, help="at least this many")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--stories", nargs="+", choices=_STORIES, default=list(_STORIES))
    parser.add_argument("--density", type=float, default=1.0, help="scales the faults in a story")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder for the stories that break")
    args = parser.parse_args()
    if "disk" in args.kinds and not os.environ.get(_IN_NAMESPACE):
        unshare = ["unshare", "--map-root-user", "--mount", sys.executable, *sys.argv]
        os.execvpe(unshare[0], unshare, os.environ | {_IN_NAMESPACE: "1"})
    _LIBC.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    import_once()

    began, chance = time.monotonic(), random.Random(args.seed)
    unharmed = {name: play(args, name, kinds=(), seed=0) for name in args.stories}
    assert all(ends for ends, _ in unharmed.values())
    struck, counts = [], Counter()
    while len(struck) < args.faults or counts["stories"] % len(args.stories):
        round_, turn = divmod(counts["stories"], len(args.stories))
        expected, plain = unharmed[name := args.stories[turn]]
        # Every other round spares the supervisors, so that its agents can leave strays to end.
        kinds = [kind for kind in args.kinds if kind != "supervisor" or round_ % 2 == 0]
        seed = chance.randrange(10**9)
        ends, notes = play(args, name, kinds=kinds, seed=seed, expected=expected)
        struck += notes["struck"]
        counts.update(stories=1, broken=int(not ends), killed_in_mid_swap=len(notes["mid-swap"]))
        # An agent that had finished, but whose answer Handrail had yet to read when it was struck.
        counts["answers_lost_unread"] += max(0, len(notes["answered"]) - len(plain["answered"]))
        print(f"{len(struck)} faults, {counts['broken']} broken stories", flush=True)
    report = {
        "faults": len(struck),
        "by_kind": Counter(fault.split()[0] for fault in struck),
        "by_command": Counter(fault.split()[1].split("-")[0].rstrip(":") for fault in struck),
        "in_adoption": sum("adoption" in fault for fault in struck),
        "distinct": len(set(struck)),
        **counts,
        "seconds": round(time.monotonic() - began),
        "cpu_seconds": round(sum(os.times()[:4])),
    }
    print(json.dumps(report))
    return bool(counts["broken"])


if __name__ == "__main__":
    sys.exit(main())
