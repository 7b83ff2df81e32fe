"""A pytest plug-in that writes each test's result. `runners/hooked.py` gives the format.

Handrail copies this file and never imports it. It must work on any Python 3 that a project uses.
"""

import json
import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FOLDER = os.path.dirname(os.path.abspath(__file__))
_CHECKOUT = os.path.dirname(os.path.dirname(_FOLDER))
_OURS = ("HANDRAIL_TESTS", "PYTEST_ADDOPTS")
_USAGE_ERROR, _NO_TESTS = 4, 5


def pytest_load_initial_conftests(early_config: "Any") -> None:
    """Before any of the project's code is loaded, since that may end the process."""
    if "HANDRAIL_TESTS" in os.environ:
        early_config.pluginmanager.register(_Results(early_config))


def pytest_collection_modifyitems(config: "Any", items: "Any") -> None:
    is_ours = any(isinstance(each, _Results) for each in config.pluginmanager.get_plugins())
    only = _only() if is_ours or hasattr(config, "workerinput") else None
    if only:
        items[:] = [item for item in items if _name(config, item.nodeid) in only]


def _only() -> "set[str]":
    with open(os.path.join(_FOLDER, "only.json")) as file:
        return set(json.load(file))


def _name(config: "Any", node: str) -> str:
    """From the top of the checkout, since one command may test several folders."""
    file, separator, rest = node.partition("::")
    root = getattr(config, "rootpath", None) or config.rootdir
    return os.path.relpath(os.path.join(str(root), file), _CHECKOUT) + separator + rest


class _Results:
    def __init__(self, config: "Any") -> None:
        self._config = config
        self._path = os.path.join(_FOLDER, "pytest." + str(time.time_ns()) + ".jsonl")
        self._cases: dict[str, dict[str, str]] = {}
        self._stopped = False
        self._session: Any = None
        self._has_started = False
        self._open = open  # tests may patch the built-in
        self._open(self._path, "w").close()
        self._variables = {name: os.environ.pop(name, "") for name in _OURS}
        ours = os.environ.get("HANDRAIL_PYTEST_ADDOPTS", "")
        if theirs := self._variables["PYTEST_ADDOPTS"].replace(ours, "").strip():
            os.environ["PYTEST_ADDOPTS"] = theirs
        config.add_cleanup(self._finish)

    def pytest_cmdline_main(self, config: "Any") -> None:
        if os.path.dirname(getattr(config.option, "xmlpath", None) or "") == _FOLDER:
            config.option.xmlpath = None
        self._has_started = True
        config.option.maxfail = 0  # or a known failure would hide all that come after it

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
        if _only() and not session.testsfailed:
            session.exitstatus = 0  # the tests that matter may be in the command's next pytest

    def _note(self, report: "Any", status: str) -> None:
        name = _name(self._config, report.nodeid)
        if self._cases.get(name, {}).get("status") != "failed":
            output = report.longreprtext + "\n" + report.capstdout if report.failed else ""
            self._cases[name] = {"name": name, "status": status, "output": output}

    def _exit_code(self) -> int:
        if not self._session:  # it only printed its help, or it could not load its settings
            return 0 if self._has_started else _USAGE_ERROR
        code = int(self._session.exitstatus)
        return 0 if code == _NO_TESTS else code  # a script may well put up with that

    def _finish(self) -> None:
        lines = [*self._cases.values(), *([] if self._stopped else [self._exit_code()])]
        with self._open(self._path, "w") as file:
            file.writelines(json.dumps(line) + "\n" for line in lines)
        os.environ.update(self._variables)
