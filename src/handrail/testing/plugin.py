"""Scenarios as pytest tests: `pytest -p handrail.testing.plugin`."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from handrail.records.failures import HandrailError
from handrail.testing import runner, scenario
from handrail.testing.scripted import INSIDE


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    if file_path.name.endswith(scenario.SUFFIXES) and INSIDE not in os.environ:
        return ScenarioFile.from_parent(parent, path=file_path)
    return None


class ScenarioFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            scenarios = scenario.read(self.path)
        except HandrailError as error:
            raise self.CollectError(str(error)) from None
        for each in scenarios:
            yield ScenarioItem.from_parent(self, name=each.name, played=each)


class ScenarioItem(pytest.Item):
    def __init__(self, *, played: scenario.Scenario, **rest: Any) -> None:
        super().__init__(**rest)
        self._scenario = played

    def runtest(self) -> None:
        verdict = runner.run(self._scenario)
        if verdict.problems:
            pytest.fail(verdict.explanation(), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._scenario.problem((), "").line - 1, self.name
