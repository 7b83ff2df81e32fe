"""Give no verdict if the tests load a changed Python file from outside the checkout.

An editable install or an installed copy can come first on the path. The tests then pass or fail on
code that is not the change, so a refusal would be as wrong as a proof.
"""

import posixpath
import zlib
from collections.abc import Iterator

from handrail.proof.change import paths
from handrail.proof.lab import CannotStart, Seen
from handrail.proof.languages.python import Python
from handrail.proof.trial import Trial
from handrail.proof.verdict import COMMAND, failures, unit_of
from handrail.records.failures import failure
from handrail.system.text import encode, readable

_MOST_FILES = 50
_HINT = (
    "make the test command import the checkout's code: put its folder first on PYTHONPATH, or "
    "install it with `workspace.setup`"
)


def check(trial: Trial) -> None:
    loaded = trial.reach.loaded if trial.reach else ()
    python = (file for file in trial.code.files if file.path.endswith(".py"))
    changed = [file.path for file in python if file.path not in loaded and file.changes_code()]
    if not changed:
        return
    trees = trial.lab.trees
    files = trees.files(trial.tree)
    modules = dict(each for path in changed[:_MOST_FILES] for each in _modules(path, set(files)))
    seen = _watched_run(trial, modules, files)
    old, new = (trees.read(tree, list(modules.values())) for tree in (trial.base, trial.tree))
    for module, path in modules.items():
        if module not in seen.probes or path in loaded or _load_probe(path) in seen.probes:
            continue
        where, _, text = seen.probes[module].partition("\n")
        ours = [readable(version[path]) for version in (old, new) if path in version]
        installed_by_us = trial.lab.installs and text in ours[-1:]
        if any(_resembles(text, each) for each in ours) and not installed_by_us:
            detail = f"the tests load {module} from {where}, and not from {path} in the checkout"
            raise CannotStart(
                failure("environment_error", "outside_code", file=path, hint=_HINT, detail=detail)
            )


def _modules(path: str, files: set[str]) -> Iterator[tuple[str, str]]:
    """Each name that it may be imported by, with its file. A new file is known by its package."""
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    for start in range(len(parts)):
        yield ".".join(parts[start:]), path
        if (package := posixpath.join(*parts[: start + 1], "__init__.py")) in files:
            yield parts[start], package
            return


def _watched_run(trial: Trial, modules: dict[str, str], files: list[str]) -> Seen:
    """One test is enough, since Python's runners import every test module first."""
    run = trial.runs.candidate
    test = sorted(failures(run) - {COMMAND} - run.unloaded.keys() or trial.fixed or run.passed)[:1]
    tests = [path for path in files if path.endswith(".py") and paths.looks_like_a_test(path)]
    unit = unit_of("".join(test)).removesuffix(".py").replace(".", "/")
    tests.sort(key=lambda path: unit not in path)  # its own file is sure to be loaded
    watched = set(modules.values())
    edits = {}
    for path, data in trial.lab.trees.read(trial.tree, [*watched, *tests[:_MOST_FILES]]).items():
        code = Python(path, data)
        noting = code.noting_outside_modules(list(modules))
        edits[path] = code.edited([*code.probe_support(_load_probe(path)), noting])
    return trial.lab.run(trial.tree, test, edits=edits, may_hang=True)


def _load_probe(path: str) -> str:
    """The probe that a file touches as it loads, also from a copy that the command installed."""
    return f"loaded-{zlib.crc32(encode(path))}"


def _resembles(theirs: str, ours: str) -> bool:
    """A library's module may have the same name as one of ours."""
    lines, our_lines = set(theirs.splitlines()), set(ours.splitlines())
    return 2 * len(lines & our_lines) >= len(our_lines) and (bool(our_lines) or not lines)
