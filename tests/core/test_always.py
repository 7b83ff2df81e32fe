"""A gate with `always` must also pass on the tree that the run delivers."""

import pytest
from support.harness import handrail

from handrail import load

GATE = "{name: tests, run: 'echo $(cat a b) >> @DIR@/runs; grep -q good a', always: true}"
FIRST = f"first: {{goal: Fix, tools: [read, write], done: [{GATE}]}}"
LATER = "later: {goal: Polish, tools: [read, write], done: [max_files: 3]}"
FIXING = {"*first": [{"write": {"a": "good "}}]}
BREAKING = {"write": {"a": "broken "}}
HARMLESS = {"write": {"b": "polished"}}


@pytest.fixture(autouse=True)
def files(project):
    project.commit({"a": "bad ", "b": ""})


def steps(*lines):
    return "steps:\n" + "".join(f"  {line}\n" for line in lines)


def runs(project):
    return (project.folder / "runs").read_text().splitlines()


@pytest.mark.parametrize(
    ("later", "trees"), [({}, ["good"]), (HARMLESS, ["good", "good polished"])]
)
def test_it_runs_again_only_on_a_tree_that_it_has_not_seen(project, later, trees):
    assert project.run(steps(FIRST, LATER), script=FIXING | {"later": [later]}).code == 0
    assert runs(project) == trees


def test_what_a_later_step_broke_is_not_applied_and_a_retry_mends_it(project):
    script = FIXING | {"later": [BREAKING, {"write": {"a": "good again"}}]}
    ran = project.run(steps(FIRST, LATER), "--apply", script=script)
    assert ran.code == 1 and "gate=tests" in ran.error
    assert (project.repo / "a").read_text() == "bad "
    assert handrail("retry", "last").code == 0 and handrail("apply", "last").code == 0
    assert [call["step"] for call in project.calls()] == ["first", "later", "later"]
    assert "gate=tests" in str(project.calls()[-1]["feedback"])
    assert (project.repo / "a").read_text() == "good again"


def test_a_command_step_cannot_undo_it_either(project):
    assert project.run(steps(FIRST, "tidy: {run: echo broken > a}"), script=FIXING).code == 1


@pytest.mark.parametrize(
    "contract",
    [
        steps(f"each: {{for_each: [x], steps: {{{FIRST}}}}}", LATER),
        steps(FIRST, f"each: {{for_each: [x], steps: {{{LATER}}}}}"),
        steps(f"each: {{for_each: [x], merge: false, steps: {{{FIRST}, {LATER}}}}}"),
        steps("child: {uses: child.yaml}", LATER),
    ],
)
@pytest.mark.parametrize(("later", "code"), [(BREAKING, 1), (HARMLESS, 0)])
def test_it_holds_across_lanes_and_used_contracts(project, contract, later, code):
    project.contract(steps(FIRST), "child.yaml")
    assert project.run(contract, script=FIXING | {"*later": [later]}).code == code
    assert ("broken" if code else "good polished") in runs(project)


def test_lanes_that_pass_alone_must_pass_together(project):
    gate = "{run: 'test $(ls *.new | wc -l) = 1', always: true}"
    lane = f"add: {{goal: Add, tools: [read, write], done: [{gate}]}}"
    contract = steps(f"each: {{for_each: [x, y], steps: {{{lane}}}}}")
    assert project.run(contract, script={"*": [{"sh": "touch $ITEM.new"}]}).code == 1


def test_a_lanes_gate_keeps_its_item_at_the_end(project):
    gate = "{run: [sh, -c, 'echo $0 $(ls *.new) >> @DIR@/runs', '{{ item }}'], always: true}"
    lane = f"add: {{goal: Add, tools: [read, write], done: [{gate}]}}"
    contract = steps(f"each: {{for_each: [x, y], steps: {{{lane}}}}}")
    assert project.run(contract, script={"*": [{"sh": "touch $ITEM.new"}]}).code == 0
    assert {"x x.new y.new", "y x.new y.new"} <= set(runs(project))


@pytest.mark.parametrize(
    ("gate", "always"),
    [
        ("run: pytest -q", True),
        ("run: cd web && npm run test", True),
        ("run: ./run-tests.sh", True),
        ("run: pytest, always: false", False),
        ("run: pytest, exit: 1", False),
        ("run: '! go test ./...'", False),
        ("run: test -f pytest.ini", False),
    ],
)
def test_it_is_the_default_for_a_test_suite_that_must_pass(project, gate, always):
    contract = project.contract(steps(f"a: {{run: 'true', done: [{{{gate}}}]}}"))
    assert load(contract).steps[0].gates[0].always == always


def test_nothing_is_published_from_a_tree_that_fails_it(project):
    publish = "publish: {run: touch @DIR@/published, once: true}"
    ran = project.run(steps(FIRST, LATER, publish), script=FIXING | {"later": [BREAKING]})
    assert ran.code == 1 and not (project.folder / "published").exists()
