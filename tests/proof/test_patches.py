"""Fake and honest patches, through `prove` and real runners. bench/patches.py has their form."""

import pytest
from support.harness import handrail

from bench.patches import CASES, ROOT, arrange, ending, table

EXIT_CODES = {"proved": 0, "refused": 1}


@pytest.mark.real_runner
@pytest.mark.parametrize("name", CASES)
def test_it_ends_as_the_evidence_says(project, name):
    case = CASES[name]
    ran = handrail(*arrange(case, project.repo))
    found = ending(ran.json)
    assert (found["ends"], ran.code) == (case["ends"], EXIT_CODES.get(case["ends"], 3)), ran.out
    if "marks" in case or ("set" in case and case["ends"] == "proved"):
        assert found["marks"] == case.get("marks", []), ran.out


def test_the_manual_has_the_table_of_these_endings():
    assert table(CASES.values()) in (ROOT / "docs/proof.md").read_text()
