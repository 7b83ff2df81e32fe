"""Lanes: admitted, merged in item order, and gated again."""

import pytest
from support.harness import handrail


def each(outer="", inner="", after=""):
    return f"""
        defaults: {{retries: {{backoff: 0}}}}
        steps:
          each:
            for_each: [a, b, c, d]
            {outer}
            steps:
              work: {{goal: "Do {{{{ item }}}}", tools: [read, write], {inner}}}
          {after}
        outputs: {{lanes: steps.each.lanes}}
    """


def statuses(ran):
    return [lane["status"] for lane in ran.steps["each"]["lanes"]]


OWN_FILE = {"*": [{"sh": "echo $ITEM > $ITEM.txt"}]}
FAILS = [{"answer": {"status": "failed"}}]
AT_MOST_ONE = "done: [{run: 'test $(ls *.txt | wc -l) = 1'}]"


def test_conflicting_lanes_are_redone_in_item_order_whatever_order_they_finish_in(project):
    project.commit({"log": ""})
    last = f"until [ -e {project.folder}/d ]; do sleep 0.02; done; echo a >> log"
    script = {"each[a].work": [{"sh": last}]}
    script["*"] = [{"sh": f"echo $ITEM >> log; touch {project.folder}/$ITEM"}]
    assert project.run(each(), "--apply", script=script).code == 0
    assert (project.repo / "log").read_text() == "a\nb\nc\nd\n"
    assert len(project.calls()) == 7
    assert "merge_conflict" in project.calls("each[b].work")[1]["feedback"][0]["message"]


def test_a_clean_merge_is_gated_again_and_no_lane_is_rerun(project):
    ran = project.run(each(inner=AT_MOST_ONE), script=OWN_FILE)
    assert (ran.code, ran.json["error"]["code"]) == (1, "gate_failed")
    assert len(project.calls()) == 4 and handrail("diff", "last").out == ""


@pytest.mark.parametrize(("mend", "code"), [("rm b.txt c.txt d.txt", 0), ("true", 1)])
@pytest.mark.slow
def test_a_mender_gets_the_merged_tree_and_must_make_its_gates_pass(project, mend, code):
    contract = each("on_failure: mend", AT_MOST_ONE, f"mend: {{run: 'test -f d.txt && {mend}'}}")
    ran = project.run(contract, script=OWN_FILE)
    assert (ran.code, ran.steps["mend"]["status"]) == (code, "succeeded")


def test_the_steps_own_gates_replace_those_of_its_lanes(project):
    ran = project.run(each("done: [{min_files: 4}]", AT_MOST_ONE), script=OWN_FILE)
    assert ran.code == 0


@pytest.mark.parametrize(("rate", "code"), [(0.25, 0), (0.24, 1)])
def test_a_step_fails_only_when_its_failure_rate_is_exceeded(project, rate, code):
    script = OWN_FILE | {"each[b].work": [{"write": {"b.txt": "b"}, **FAILS[0]}]}
    ran = project.run(each(f"max_failure_rate: {rate}"), script=script)
    assert (ran.code, statuses(ran)) == (code, ["succeeded", "failed", "succeeded", "succeeded"])
    assert "b.txt" not in handrail("diff", "last").out


def test_fail_fast_starts_no_more_lanes(project):
    ran = project.run(each("concurrency: 1\n            fail_fast: true"), script={"*": FAILS})
    assert statuses(ran) == ["failed", "cancelled", "cancelled", "cancelled"]
    assert {call["item"] for call in project.calls()} == {"a"}


def test_concurrency_is_reached_and_not_passed(project):
    busy = project.folder / "busy"
    busy.mkdir()
    meet = f"""touch {busy}/$ITEM; ls {busy} | wc -l >> {busy}.counts
        until grep -q 2 {busy}.counts; do sleep 0.02; done; rm {busy}/$ITEM"""
    assert project.run(each("concurrency: 2"), script={"*": [{"sh": meet}]}).code == 0
    assert max((project.folder / "busy.counts").read_text().split()) == "2"


def test_lanes_give_their_results_in_item_order(project):
    ran = project.run(each(inner="output: {n: integer}"), script={"*": [{"answer": {"n": 1}}]})
    assert ran.json["outputs"]["lanes"] == [
        {"key": key, "item": key, "status": "succeeded", "output": {"n": 1}, "error": None}
        for key in "abcd"
    ]


def test_parallel_and_nested_lanes(project):
    contract = """
        state: {total: {type: integer, default: 0}}
        steps:
          both:
            parallel:
              left: {run: 'echo > left; echo {\\"n\\": 2}', output: {n: integer}}
              right:
                for_each: [{id: x}, {id: y}]
                key: item.id
                steps:
                  make: {run: [touch, "{{ item.id }}"], next: [{when: item.id == 'x', to: end}]}
                  more: {run: [touch, "more-{{ item.id }}"]}
            set: {total: steps.both.lanes.left.output.n}
    """
    ran = project.run(contract, "--apply")
    assert (ran.code, ran.json["state"]) == (0, {"total": 2})
    assert ran.steps["both[right].right[y].more"]["status"] == "succeeded"
    assert project.git("status", "-s").split()[1::2] == ["left", "more-y", "x", "y"]


@pytest.mark.parametrize(
    ("items", "code"),
    [
        ("[]", None),
        ("[{id: 1}, {id: 1}]", "duplicate_key"),
        ("[{id: 'a].i[b'}]", "invalid_key"),
        ("{}", "not_a_list"),
    ],
)
def test_items_that_come_from_inputs(project, items, code):
    contract = """
        workspace: none
        inputs: {items: {type: [array, object]}}
        steps:
          each: {for_each: inputs.items, key: item.id, steps: {work: {goal: Work}}}
    """
    ran = project.run(contract, "-i", f"items={items}")
    assert (ran.json["error"] or {}).get("code") == code


def test_a_lane_that_changed_nothing_is_gated_again_on_the_merge(project):
    gate = "done: [{run: [sh, -c, 'test {{ item }} = a || test ! -e a.txt']}]"
    ran = project.run(each(inner=gate), script={"each[a].work": OWN_FILE["*"]})
    assert (ran.code, statuses(ran)) == (1, ["succeeded"] * 4)
    assert handrail("diff", "last").out == ""


def test_a_gate_that_passed_on_the_merged_tree_is_not_run_again(project):
    gate = "done: [{run: echo >> @DIR@/gated}]"
    assert project.run(each(inner=gate), script={"each[a].work": OWN_FILE["*"]}).code == 0
    assert (project.folder / "gated").read_text() == "\n" * 4


@pytest.mark.parametrize(("own", "inner"), [("[{max_files: 1}]", ""), ("[]", AT_MOST_ONE)])
def test_a_broken_merge_is_not_cleared_by_a_second_visit(project, own, inner):
    contract = f"""
        steps:
          each:
            for_each: "['a', 'b'] if error is none else []"
            steps:
              work: {{run: [touch, "{{{{ item }}}}.txt"], {inner}}}
            done: {own}
            next: end
            on_failure: mend
          mend: {{run: 'true', next: {{to: each, max: 1}}}}
    """
    ran = project.run(contract)
    assert (ran.code, ran.json["error"]["code"]) == (1, "gate_failed")
