"""The benchmark's simulation, on a few seeds."""

import runpy
from pathlib import Path

import pytest

BENCH = runpy.run_path(str(Path(__file__).parents[2] / "bench" / "relay.py"))


@pytest.mark.parametrize("swap", [False, True])
def test_the_policy_is_near_the_best_choice(swap):
    setting = BENCH["SETTINGS"]["90% against 30%"]
    fixed, learned, best = (
        BENCH["cost_per_accepted_step"](setting, BENCH[policy], range(10), 200, swap)
        for policy in ("fixed", "learned", "best")
    )
    assert learned < 1.15 * best < fixed
