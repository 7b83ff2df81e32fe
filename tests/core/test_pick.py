"""Lanes that are not merged: rivals, of which one is kept, and results of their own."""

import pytest
from support.harness import handrail


def rivals(how, more=""):
    return f"""
        roles: {{critic: {{tools: [read]}}}}
        steps:
          each:
            for_each: [a, b, c]
            {how}
            steps:
              work: {{goal: Work, tools: [read, write], retries: 0}}
              {more}
    """


SIZES = {
    "each[a].work": [{"write": {"x": "a\n" * 3}}],
    "each[b].work": [{"write": {"x": "b\n" * 2, "only-b": ""}}],
    "each[c].work": [{"write": {"x": "c\n"}, "answer": {"status": "failed"}}],
}
BOOKS = """book:
                env: {ITEM: "{{ item }}"}
                run: touch @DIR@/booked-$ITEM
                compensate: {run: rm @DIR@/booked-$ITEM}"""


def booked(project):
    return sorted(path.name[-1] for path in project.folder.glob("booked-*"))


@pytest.mark.parametrize(("how", "winner"), [("min", "b"), ("max", "a")])
def test_a_measure_picks_among_those_that_succeeded(project, how, winner):
    ran = project.run(rivals(f"pick: {{{how}: lane.diff.lines}}"), "--apply", script=SIZES)
    assert (ran.code, ran.json["dead_letters"]) == (0, [])
    assert ran.steps["each"]["picked"]["key"] == winner
    assert set((project.repo / "x").read_text().split()) == {winner}
    assert (project.repo / "only-b").exists() == (winner == "b")
    assert len(project.calls()) == 3


def test_a_judge_sees_the_rivals_and_must_name_one(project):
    answers = [{"answer": {"key": key, "reason": "tidy"}} for key in "cb"]
    ran = project.run(rivals("pick: {judge: critic}"), script=SIZES | {"each:*": answers})
    assert ran.steps["each"]["picked"] == {"key": "b", "reason": "tidy"}
    assert "+a" in str(project.calls()[-1]) and "+c" not in str(project.calls()[-1])
    assert "+b" in handrail("diff", "last").out


def test_first_stops_the_others(project):
    script = {"each[b].work": [{"write": {"x": "b"}}], "*": [{"sh": "exec sleep 600"}]}
    ran = project.run(rivals("pick: first"), "--apply", script=script)
    assert (ran.code, (project.repo / "x").read_text()) == (0, "b")


def test_it_fails_only_if_none_succeeded(project):
    ran = project.run(rivals("pick: first"), script={"*": [{"answer": {"status": "failed"}}]})
    assert (ran.code, ran.json["error"]["code"]) == (1, "none_succeeded")


def test_losers_are_compensated_and_their_diffs_can_still_be_taken(project):
    assert project.run(rivals("pick: {min: lane.diff.lines}", BOOKS), script=SIZES).code == 0
    assert booked(project) == ["b"]
    assert "+a" in handrail("diff", "last", "--lane", "a").out
    assert handrail("apply", "last", "--lane", "a").code == 0
    assert (project.repo / "x").read_text() == "a\n" * 3


@pytest.mark.slow
def test_unmerged_lanes_never_conflict_and_one_failure_undoes_no_other(project):
    project.commit({"x": ""})
    ran = project.run(rivals("merge: false", BOOKS), script=SIZES)
    assert (ran.code, len(project.calls()), booked(project)) == (1, 3, ["a", "b"])
    handrail("apply", "last", "--branches", "work")
    assert project.git("branch", "--list", "work/*").split() == ["work/a", "work/b"]
    assert project.git("show", "work/b:x") == "b\n" * 2

    project.script({"*": [{"write": {"x": "c\n"}}]})
    assert handrail("retry", "last").code == 0
    assert (len(project.calls()), booked(project)) == (4, ["a", "b", "c"])
    assert handrail("apply", "last", "--branches", "work").code == 0
    assert project.git("show", "work/c:x") == "c\n"
