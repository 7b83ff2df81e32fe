"""A pytest plug-in that writes each test's result. `runners/hooked.py` gives the format.

Handrail copies this file and never imports it. It must work on any Python 3 that a project uses.
"""

import json
import os
import time

import pytest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FOLDER = os.path.dirname(os.path.abspath(__file__))
_CHECKOUT = os.path.dirname(os.path.dirname(_FOLDER))
_OURS = ("HANDRAIL_TESTS", "PYTEST_ADDOPTS")
_USAGE_ERROR, _NO_TESTS = 4, 5
_END_CHARS = 10000


def pytest_load_initial_conftests(early_config: "Any", args: "list[str]") -> None:
    """Before any of the project's code is loaded, since that may end the process."""
    # Our report is for where this plug-in is lost. Here it would only replace the user's own.
    args[:] = [word for word in args if not word.startswith("--junitxml=" + _FOLDER)]
    if "HANDRAIL_TESTS" in os.environ:
        early_config.pluginmanager.register(_Results(early_config))
        early_config.pluginmanager.register(_Selection())


def pytest_configure(config: "Any") -> None:
    if "handrail" in getattr(config, "workerinput", ()):
        config.pluginmanager.register(_Selection())


class _Selection:
    """Runs all the tests that matter, and no others. Each xdist worker needs its own."""

    def __init__(self) -> None:
        with open(os.path.join(_FOLDER, "only.json")) as file:
            self._only = set(json.load(file))
        paths = {os.path.join(_CHECKOUT, name.partition("::")[0]) for name in self._only}
        self._paths = {path + os.sep for path in paths if os.path.exists(path)}

    def pytest_cmdline_main(self, config: "Any") -> None:
        config.option.maxfail = 0  # or a known failure would hide all that come after it
        config.option.stepwise = False

    def pytest_sessionstart(self, session: "Any") -> None:
        self.pytest_cmdline_main(session.config)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: "Any") -> None:
        node.workerinput["handrail"] = True

    def pytest_ignore_collect(self, collection_path: "Any") -> "bool | None":
        path = str(collection_path) + os.sep
        is_needed = any(each.startswith(path) or path.startswith(each) for each in self._paths)
        is_package = path.endswith("__init__.py" + os.sep)
        return True if self._paths and not is_needed and not is_package else None

    if int(pytest.__version__.partition(".")[0]) < 7:  # which calls that argument otherwise
        del pytest_ignore_collect

    def pytest_collection_modifyitems(self, config: "Any", items: "Any") -> None:
        if self._only:
            named = [(_name(config, item.nodeid), item) for item in items]
            items[:] = [item for name, item in named if self._only & {name, name.split("::")[0]}]

    def pytest_sessionfinish(self, session: "Any") -> None:
        if self._only and not session.testsfailed:
            session.exitstatus = 0  # the tests that matter may be in the command's next pytest


def _name(config: "Any", node: str) -> str:
    """From the top of the checkout, since one command may test several folders."""
    file, separator, rest = node.partition("::")
    root = getattr(config, "rootpath", None) or config.rootdir
    return os.path.relpath(os.path.join(str(root), file), _CHECKOUT) + separator + rest


class _Results:
    def __init__(self, config: "Any") -> None:
        self._config = config
        self._path = os.path.join(_FOLDER, "pytest." + str(time.time_ns()) + ".json")
        self._cases: dict[str, dict[str, str]] = {}
        self._stopped = False
        self._session: Any = None
        self._has_started = False
        self._open = open  # tests may patch the built-in
        self._open(self._path, "w").close()
        self._progress = open(os.path.join(_FOLDER, "progress"), "ab", 0)  # noqa: SIM115
        self._variables = {name: os.environ.pop(name, "") for name in _OURS}
        ours = os.environ.get("HANDRAIL_PYTEST_ADDOPTS", "")
        self._variables["PATH"] = path = os.environ.get("PATH", "")
        os.environ["PATH"] = ":".join(p for p in path.split(":") if not p.startswith(_FOLDER))
        self._variant = os.environ.get("TOX_ENV_NAME", "")
        if theirs := self._variables["PYTEST_ADDOPTS"].replace(ours, "").strip():
            os.environ["PYTEST_ADDOPTS"] = theirs
        config.add_cleanup(self._finish)

    def pytest_cmdline_main(self) -> None:
        self._has_started = True

    def pytest_runtest_logfinish(self) -> None:
        self._progress.write(b".")

    def pytest_collectreport(self, report: "Any") -> None:
        if not report.passed:
            self._note(report, "unloaded" if report.failed else "skipped")

    def pytest_runtest_logreport(self, report: "Any") -> None:
        if report.failed:
            self._note(report, "failed")
        elif hasattr(report, "context"):  # a subtest: only its failure speaks for the whole test
            return
        elif report.skipped or (report.passed and report.when == "call"):
            self._note(report, report.outcome)

    def pytest_keyboard_interrupt(self) -> None:
        self._stopped = True  # `pytest.exit` comes here too, and may give any exit code

    def pytest_internalerror(self) -> None:
        self._stopped = True

    def pytest_sessionfinish(self, session: "Any") -> None:
        self._session = session

    def _note(self, report: "Any", status: str) -> None:
        name = _name(self._config, report.nodeid)
        if self._cases.get(name, {}).get("status") != "failed":
            output = report.longreprtext + "\n" + report.capstdout if report.failed else ""
            if len(output) > 2 * _END_CHARS:  # far more than is quoted
                output = output[:_END_CHARS] + output[-_END_CHARS:]
            self._cases[name] = {"name": name, "status": status, "output": output}

    def _exit_code(self) -> int:
        if not self._session:  # it only printed its help, or it could not load its settings
            return 0 if self._has_started else _USAGE_ERROR
        code = int(self._session.exitstatus)
        return 0 if code == _NO_TESTS else code  # a script may well put up with that

    def _finish(self) -> None:
        report = {
            "cases": [dict(case, variant=self._variant) for case in self._cases.values()],
            "exit_code": 0 if self._stopped else self._exit_code(),
            "cut_short": "pytest stopped before it had run every test" if self._stopped else None,
        }
        with self._open(self._path, "w") as file:
            json.dump(report, file)
        self._progress.close()
        os.environ.update(self._variables)
