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

            spec.loader.exec_module = load_and_watch
        return spec


def _watch(runner_class: "Any") -> None:
    run = runner_class.run

    def watched(runner: "Any", suite: "Any") -> "Any":
        if "HANDRAIL_TESTS" not in os.environ:
            return run(runner, suite)
        import json
        import time

        with open(os.path.join(_FOLDER, "only.json")) as file:
            _narrow(suite, set(json.load(file)))
        started: list[Any] = []
        _note_starts(runner, started)
        runner.failfast = False  # or a known failure would hide all that come after it
        with open(os.path.join(_FOLDER, "unittest." + str(time.time_ns()) + ".jsonl"), "w") as file:
            folder = os.environ.pop("HANDRAIL_TESTS")
            try:
                result = run(runner, suite)
            finally:
                os.environ["HANDRAIL_TESTS"] = folder
            lines = _cases(started, result) + ([] if result.shouldStop else [0])
            file.writelines(json.dumps(line) + "\n" for line in lines)
        return result

    runner_class.run = watched


def _note_starts(runner: "Any", started: "list[Any]") -> None:
    make_result = runner._makeResult

    def noting_result() -> "Any":
        result = make_result()
        start_test = result.startTest

        def start(test: "Any") -> None:
            started.append(_name(test))
            start_test(test)

        result.startTest = start
        return result

    runner._makeResult = noting_result


def _narrow(suite: "Any", only: "set[str]") -> None:
    if only and hasattr(suite, "_tests"):
        suite._tests = [t for t in suite._tests if hasattr(t, "_tests") or _name(t) in only]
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
    for test, _ in result.skipped + result.expectedFailures:
        cases[_name(test)] = ("skipped", "")
    for test in result.unexpectedSuccesses:
        cases[_name(test)] = ("failed", "It was expected to fail.")
    for test, output in result.failures + result.errors:
        never_ran = type(test).__name__ in ("_FailedTest", "_ErrorHolder")
        cases[_name(test)] = ("unloaded" if never_ran else "failed", output)
    return [{"name": name, "status": each[0], "output": each[1]} for name, each in cases.items()]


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
