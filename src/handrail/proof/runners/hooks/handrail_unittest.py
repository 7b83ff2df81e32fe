"""A `sitecustomize` that makes unittest write each test's result. See `runners/hooked.py`.

Handrail copies this file and never imports it. It must work on any Python 3 that a project uses.
"""

import os
import sys
from importlib.machinery import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FOLDER = os.path.dirname(os.path.abspath(__file__))


class _OnImport:
    """Waits for unittest, so that a program which never imports it stays as it is."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        spec: Any = PathFinder.find_spec(name, path) if name == "unittest.runner" else None
        if spec:
            load = spec.loader.exec_module

            def load_and_watch(module: "Any") -> None:
                load(module)
                _watch(module.TextTestRunner)
                _discover_less(sys.modules["unittest.loader"].TestLoader)

            spec.loader.exec_module = load_and_watch
        return spec


def _watch(runner_class: "Any") -> None:
    run = runner_class.run

    def watched(runner: "Any", suite: "Any") -> "Any":
        if "HANDRAIL_TESTS" not in os.environ:
            return run(runner, suite)
        import json
        import time

        _narrow(suite, _only())
        started: list[Any] = []
        runner.failfast = False  # or a known failure would hide all that come after it
        if getattr(suite, "failfast", False):  # Django's, under --parallel
            suite.failfast = False
        session = os.path.join(_FOLDER, "unittest." + str(time.time_ns()) + ".json")
        with open(session, "w") as file, open(os.path.join(_FOLDER, "progress"), "ab", 0) as ticks:
            _note_starts(runner, started, ticks)
            path = os.environ.get("PATH", "")
            variables = {"HANDRAIL_TESTS": os.environ.pop("HANDRAIL_TESTS"), "PATH": path}
            os.environ["PATH"] = ":".join(p for p in path.split(":") if not p.startswith(_FOLDER))
            try:
                result = run(runner, suite)
            finally:
                os.environ.update(variables)
            stopped = "unittest stopped before it had run every test" if result.shouldStop else None
            json.dump({"cases": _cases(started, result), "cut_short": stopped}, file)
        return result

    runner_class.run = watched


def _discover_less(loader_class: "Any") -> None:
    match_path = loader_class._match_path

    def matters(loader: "Any", name: str, path: str, pattern: str) -> "Any":
        modules = {each.partition("::")[0] for each in _only()}
        files = {module.rpartition(".")[2] + ".py" for module in modules}
        # A test class that is defined elsewhere may come in through any file.
        if files and all(match_path(loader, file, path, pattern) for file in files):
            return name in files
        return match_path(loader, name, path, pattern)

    loader_class._match_path = matters


def _only() -> "set[str]":
    import json

    if "HANDRAIL_TESTS" not in os.environ:
        return set()
    with open(os.path.join(_FOLDER, "only.json")) as file:
        return set(json.load(file))


def _note_starts(runner: "Any", started: "list[Any]", ticks: "Any") -> None:
    make_result = runner._makeResult

    def noting_result() -> "Any":
        result = make_result()
        start_test = result.startTest

        def start(test: "Any") -> None:
            if started:  # the one before it has ended
                ticks.write(b".")
            started.append(_name(test))
            start_test(test)

        result.startTest = start
        return result

    runner._makeResult = noting_result


def _narrow(suite: "Any", only: "set[str]") -> None:
    def matters(test: "Any") -> "Any":
        return hasattr(test, "_tests") or only & {_name(test), _name(test).partition("::")[0]}

    if only and hasattr(suite, "_tests"):
        suite._tests = list(filter(matters, suite._tests))
        for inner in suite._tests:
            _narrow(inner, only)


def _name(test: "Any") -> str:
    test = getattr(test, "test_case", test)  # a subtest counts as its test
    name: str = test.id()
    module = type(test).__module__
    if module == "unittest.loader":  # it stands for a module that failed or was skipped
        return str(test._testMethodName)
    return module + "::" + name[len(module) + 1 :] if name.startswith(module + ".") else name


def _cases(started: "list[str]", result: "Any") -> "list[Any]":
    cases = dict.fromkeys(started, ("passed", ""))
    for test, *_ in result.skipped + result.expectedFailures:
        cases[_name(test)] = ("skipped", "")
    for test in result.unexpectedSuccesses:
        cases[_name(test)] = ("failed", "It was expected to fail.")
    for test, output, *_ in result.failures + result.errors:  # Django may add its SQL
        never_ran = type(test).__name__ in ("_FailedTest", "_ErrorHolder")
        cases[_name(test)] = ("unloaded" if never_ran else "failed", output)
    variant = os.environ.get("TOX_ENV_NAME", "")
    return [
        {"name": name, "status": status, "output": output, "variant": variant}
        for name, (status, output) in cases.items()
    ]


def _run_hidden_sitecustomize() -> None:
    """Our folder is off the path meanwhile, or one that chains in turn would find us again."""
    from importlib.util import module_from_spec

    sys.path[:] = [entry for entry in sys.path if entry != _FOLDER]
    try:
        spec = PathFinder.find_spec("sitecustomize")
        if spec and spec.loader:
            spec.loader.exec_module(module_from_spec(spec))
    finally:
        sys.path.append(_FOLDER)


_run_hidden_sitecustomize()
sys.meta_path.insert(0, _OnImport())
