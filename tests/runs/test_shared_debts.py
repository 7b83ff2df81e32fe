"""Runs that rely on one `once` command: the last of them to give up undoes it."""

import pytest
from runs.helpers import lines
from support.harness import handrail

CONTRACT = """
    workspace: none
    inputs: {sum: {type: string, default: "5"}}
    steps:
      charge:
        run: echo charge >> @DIR@/bank; echo $HANDRAIL_IDEMPOTENCY_KEY >> @DIR@/keys
        env: {SUM: "{{ inputs.sum }}"}
        once: ONCE
        compensate:
          run: test ! -e @DIR@/down && echo refund >> @DIR@/bank &&
            echo $HANDRAIL_IDEMPOTENCY_KEY >> @DIR@/keys
      approve: {ask: Ship it}
      ship: {run: echo ship >> @DIR@/bank}
"""


def two_runs(project, once="true", *more):
    old = project.run(CONTRACT.replace("ONCE", once)).json["run"]
    return {"old": old, "new": handrail("rerun", old, "--json", *more).json["run"]}


def bank(project):
    return " ".join(lines(project.folder / "bank"))


@pytest.mark.parametrize("once", ["true", "{key: order-1}"])
@pytest.mark.parametrize(
    ("story", "happened"),
    [
        ("cancel new, answer old", "charge ship"),
        ("cancel old, answer new", "charge ship"),
        ("answer new, cancel old", "charge ship"),
        ("cancel new, cancel old", "charge refund"),
        ("cancel old, cancel new", "charge refund"),
        ("cancel old, retry old, cancel new, answer old", "charge ship"),
        ("cancel old, cancel new, retry old, answer old", "charge refund charge ship"),
        ("cancel old, cancel new, rerun old", "charge refund charge"),
    ],
)
def test_a_refund_is_reported_only_if_it_ran_and_nothing_ships_after_it(
    project, once, story, happened
):
    runs = two_runs(project, once)
    for verb, run in map(str.split, story.split(", ")):
        before = bank(project).count("refund")
        ran = handrail(verb, runs[run], *(["yes"] if verb == "answer" else []), "--json")
        assert ("charge" in ran.json["rolled_back"]) == (bank(project).count("refund") > before)
    assert bank(project) == happened
    assert len(set(lines(project.folder / "keys"))) == happened.count("charge")


def test_a_charge_that_a_person_vouched_for_is_shared_too(project):
    runs = two_runs(project, "true", "-i", "sum=6")
    assert handrail("answer", runs["new"], "done").code == 3
    assert f"not undone: run {runs['new']} relies on it" in handrail("cancel", runs["old"]).out
    handrail("cancel", runs["new"])
    assert bank(project) == "charge refund"


def test_a_rerun_asks_about_a_charge_whose_refund_failed(project):
    (project.folder / "down").touch()
    old = project.run(CONTRACT.replace("ONCE", "true")).json["run"]
    handrail("cancel", old)
    ran = handrail("rerun", old, "--json")
    assert "its compensation was begun" in ran.json["questions"][0]["question"]
    handrail("answer", "last", "done")
    (project.folder / "down").unlink()
    handrail("cancel", old)
    assert (handrail("answer", "last", "yes").code, bank(project)) == (0, "charge ship")


def test_a_call_that_was_compensated_is_made_again(project):
    project.run(
        "workspace: none\nsteps: {a: {goal: Book, compensate: {run: 'true'}}, b: {ask: Go}}"
    )
    handrail("cancel", "last")
    handrail("rerun", "last")
    assert len(project.calls()) == 2
