"""Every built-in contract and example has scenarios, which pass and take all its routes."""

from pathlib import Path

import pytest
from support.harness import handrail

from handrail.contract.loading import built_in_names

HERE = Path(__file__).parent
EXAMPLES = sorted(p for p in (HERE.parents[1] / "examples").glob("*.yaml") if "." not in p.stem)
FILES = [HERE / f"{name}.test.yaml" for name in built_in_names()]
FILES += [path.with_suffix(".test.yaml") for path in EXAMPLES]


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
@pytest.mark.slow
def test_its_scenarios_take_every_route(file):
    ran = handrail("test", file, "--all-routes")
    assert ran.code == 0, ran.out + ran.err
