"""Retries by class, and repair."""

import pytest
from support.harness import handrail

GOOD = {"answer": {"n": 1}}
FAULTS = {
    "format": {"answer": "no"},
    "tool": {"exit": 1},
    "logic": {"answer": {"status": "failed"}},
}


def contract(more):
    return f"""
        defaults: {{retries: {{backoff: 0}}}}
        steps:
          work: {{goal: Work, tools: [read, write], output: {{n: integer}}, {more}}}
    """


@pytest.mark.parametrize(("kind", "calls"), [("format", 2), ("tool", 3), ("logic", 2)])
def test_the_default_retries_of_each_class(project, kind, calls):
    ran = project.run(contract(""), script={"work": [FAULTS[kind]]})
    assert (ran.code, ran.json["error"]["class"], len(project.calls())) == (1, kind, calls)


@pytest.mark.parametrize(("retries", "calls"), [("{}", 4), ("2", 3), ("{total: 1}", 2), ("0", 1)])
def test_classes_are_counted_apart_and_a_total_caps_them(project, retries, calls):
    ran = project.run(contract(f"retries: {retries}"), script={"work": [*FAULTS.values(), GOOD]})
    assert (ran.code, len(project.calls())) == (0 if calls == 4 else 1, calls)


def test_each_attempt_starts_from_the_checkpoint(project):
    script = [{"write": {"junk": ""}, "exit": 1}, {"sh": "test ! -e junk", **GOOD}]
    assert project.run(contract(""), script={"work": script}).code == 0
    assert len(project.calls()) == 2


def test_the_same_diff_with_the_same_error_ends_the_retries(project):
    gated = contract("retries: 9, done: [{run: 'false'}]")
    project.run(gated, script={"work": [{"write": {"a": "same"}, **GOOD}]})
    assert len(project.calls()) == 2


def test_an_empty_diff_uses_all_its_retries(project):
    project.run(contract("retries: 3, done: [{assert: 'false'}]"), script={"work": [GOOD]})
    assert len(project.calls()) == 4


def test_reask_keeps_the_diff_and_still_gates_it(project):
    script = [{"write": {"a": "kept\n"}, "answer": "done!"}, {"sh": "test -f a", **GOOD}]
    ran = project.run(contract("done: [{run: cp a @DIR@/gated}]"), script={"work": script})
    assert ran.code == 0 and "+kept" in handrail("diff", "last").out
    assert (project.folder / "gated").read_text() == "kept\n"
    repair = project.calls()[1]["repair"]
    assert repair["text"] == "done!\n" and "validation_error" in repair["errors"][0]


def test_reask_may_not_write(project):
    script = [{"write": {"a": "1"}, "answer": "done!"}, {"write": {"b": "2"}, **GOOD}]
    ran = project.run(contract("retries: {logic: 0}"), script={"work": script})
    assert ran.json["error"]["code"] == "role_violation"


def test_reask_does_not_launder_a_breach(project):
    script = [{"write": {"secret/a": "1"}, "answer": "done!"}, GOOD]
    ran = project.run(contract("write: /src/**, retries: {logic: 0}"), script={"work": script})
    assert ran.json["error"]["fields"]["path"] == "secret/a"


def test_redo_rolls_back(project):
    script = [{"write": {"a": "1"}, "answer": "done!"}, {"sh": "test ! -e a", **GOOD}]
    assert project.run(contract("repair: redo"), script={"work": script}).code == 0
    assert "repair" not in project.calls()[1] and handrail("diff", "last").out == ""


@pytest.mark.parametrize(
    ("first", "second", "code"),
    [
        ("{'status': 'success', 'n': 1}", {"n": 1}, None),
        ("{'status': 'success', 'n': 1}", {"n": 2}, "repair_changed_meaning"),
        ("{'status': 'failed', 'n': 1}", {"n": 1}, "repair_changed_meaning"),
        ("It all went well; n is 1.", {"n": 1}, "repair_changed_meaning"),
    ],
)
def test_reformat_changes_form_and_never_meaning(project, first, second, code):
    project.commit({"a": ""})
    script = [{"answer": first}, {"sh": "test ! -e a", "answer": second}]
    ran = project.run(contract("repair: reformat"), script={"work": script})
    assert (ran.json["error"] or {}).get("code") == code
    assert len(project.calls()) == 2


@pytest.mark.parametrize("first", ["{'status': 'failed'}", '{"status": "partial"}'])
def test_reask_cannot_make_a_success_of_the_same_work(project, first):
    script = [{"write": {"a": "half"}, "answer": first}, GOOD]
    ran = project.run(contract(""), script={"work": script})
    assert (ran.code, ran.json["error"]["code"]) == (1, "repair_changed_meaning")
