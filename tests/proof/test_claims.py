"""How a label or a prefix claims a kind of work."""

import pytest

from handrail.records.work_kinds import claimed_kind, kind_of_commits

TITLES = {
    "docs: explain the flags": "docs",
    "Docs: Explain the flags": "docs",
    "[docs] explain the flags": "docs",
    "SHOP-12 refactor(cart)!: split it": "refactor",
    "chore(deps-dev): bump pytest": "deps",
    "fix(deps): update marshmallow": "deps",
    "test(flaky): seed the shuffle": "flaky",
    "refactor(tests): share a fixture": "refactor",
    "feat(cart): coupons": "fix",
    "chore: release": None,
    "Docs build crashes": None,
    "test::cart fails": None,
    "The docs: they crash": None,
    "": None,
}


@pytest.mark.parametrize("title, kind", TITLES.items())
def test_a_title_claims_a_kind_only_by_its_prefix(title, kind):
    assert claimed_kind(title) == kind


@pytest.mark.parametrize(
    "labels, kind",
    [
        (["good first issue", "Documentation"], "docs"),
        (["kind/cleanup"], "refactor"),
        (["bug", "type: Flaky test"], "flaky"),
        (["bug", "docs"], "fix"),
        (["urgent"], "tests"),
    ],
)
def test_labels_come_before_the_title(labels, kind):
    assert claimed_kind("test: totals", labels) == kind


def test_one_commit_cannot_claim_less_for_the_others():
    assert kind_of_commits(["refactor: split", "docs: say so"]) == "refactor"
    assert kind_of_commits(["refactor: split", "fix: the total"]) == "fix"
    assert kind_of_commits(["refactor: split", "Round the total"]) is None
