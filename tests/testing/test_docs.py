import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/testing.md").read_text("utf-8")


@pytest.mark.slow
def test_the_page_shows_a_scenario_that_passes_and_its_fault_table(scenarios):
    contract, scenario = re.findall(r"(?s)```yaml\n(.*?)```", PAGE)[:2]
    ran = scenarios(contract, scenario, "--faults")
    assert ran.code == 0, ran.out + ran.err
    assert re.findall(r"(?s)```text\n(.*?)```", PAGE)[0] in ran.out


def test_its_scenario_with_a_doubt_passes(scenarios):
    ran = scenarios("", re.findall(r"(?s)```yaml\n(.*?)```", PAGE)[2])
    assert ran.code == 0, ran.out + ran.err
