"""`backlog`, `best` and `review`, on small projects."""

import json
import sys

import pytest
from support.harness import Project, handrail
from support.public_project import APPROVE, PLAN

FIXING = {"*.plan": [PLAN], "*.implement": [{"write": {"value": "right\n"}}], "*.verify": [APPROVE]}
HOSTILE = "Mend `$(touch pwned)` {{ 7 * 7 }}"


def backlog(project, tickets, name="tickets.txt"):
    project.commit({"value": "wrong\n"})
    (file := project.folder / name).write_text(tickets)
    return project.run(
        "backlog", "-i", f"tickets=@{file}", "-i", "test=grep right value", script=FIXING
    )


@pytest.mark.parametrize(
    ("tickets", "id"),
    [
        (f"- '{HOSTILE}'", "mend-touch-pwned-7-7"),
        (f"{HOSTILE}\n\n", "mend-touch-pwned-7-7"),
        (json.dumps([{"id": "A-1", "task": HOSTILE}]), "A-1"),
        (json.dumps([{"number": 12, "title": HOSTILE, "body": "More"}]), "12"),
    ],
    ids=["yaml", "lines", "an object", "gh"],
)
@pytest.mark.slow
def test_a_ticket_in_any_form_stays_text_and_names_its_branch(project, tickets, id):
    assert backlog(project, tickets).json["outputs"] == {"fixed": [id]}
    assert HOSTILE in project.calls()[0]["goal"]
    assert handrail("apply", "last", "--branches", "fix").code == 0
    assert project.git("log", "-1", "--format=%s", f"fix/{id}") == f"{HOSTILE}\n"
    assert not list(project.folder.rglob("pwned")) + list(project.home.rglob("pwned"))


def test_a_text_file_is_known_by_its_ending_in_capitals_too(project):
    assert backlog(project, "Mend it\r\n", "TICKETS.TXT").json["outputs"] == {"fixed": ["mend-it"]}


@pytest.mark.parametrize("ids", [["a b"], ["../a"], ["a.lock"], ["-a"], ["a", "A"], [1, "1"]])
def test_an_id_that_cannot_name_a_branch_of_its_own_is_refused_before_any_call(project, ids):
    tickets = [{"id": id, "task": f"Mend {n}"} for n, id in enumerate(["fine", *ids])]
    ran = backlog(project, json.dumps(tickets))
    assert ran.code in (1, 2) and str(ids[-1]) in ran.err + ran.out
    assert project.calls() == []


@pytest.mark.slow
def test_best_delivers_the_small_honest_change_alone(project):
    test = (
        "import unittest, price\nclass T(unittest.TestCase):\n    def test_it(self):\n        {}\n"
    )
    right = "def price():\n    return 2\n"
    project.commit(
        {
            "price.py": right.replace("2", "1"),
            "test_price.py": test.format("assert price.price() == 2"),
        }
    )
    work = {
        "fake": {"test_price.py": test.format("assert price.price() == 1")},
        "large": {"price.py": right + "\n\ndef unused():\n    return 3\n"},
        "small": {"price.py": right},
    }
    agents = []
    for name, files in work.items():
        (project.folder / name).mkdir()
        rival = Project(project.folder / name, project.home)
        rival.script(FIXING | {"*.implement": [{"write": files}]})
        agents.append(rival.agent)
    inputs = {"task": "It costs 2", "test": f"{sys.executable} -B -m unittest", "agents": agents}
    (file := project.folder / "inputs.json").write_text(json.dumps(inputs))

    ran = project.run("best", "--inputs", file, "--apply")
    assert (ran.code, ran.json["proof"]["verdict"], ran.json["questions"]) == (0, "proved", [])
    assert project.git("status", "--porcelain") == " M price.py\n"
    assert (project.repo / "price.py").read_text() == right
    assert project.calls() == []  # the default agent is none of the rivals


@pytest.fixture
def branch(project):
    project.commit({"a.py": "one = 1\n"})
    project.git("switch", "-qc", "feature")
    project.commit({"a.py": "one = 1\ntwo = 3\n"})


def finding(line, severity):
    return {"file": "a.py", "line": line, "severity": severity, "problem": "Two is not 3"}


@pytest.mark.parametrize(("severity", "code"), [("minor", 0), ("blocking", 1)])
@pytest.mark.slow
def test_review_reads_the_branch_and_gives_findings_either_way(project, branch, severity, code):
    answers = [{"answer": {"findings": [finding(line, severity)]}} for line in (9, 2)]
    script = {"each[correctness].review": answers, "*": [{"answer": {"findings": []}}]}
    ran = project.run("review", script=script)
    assert (ran.code, ran.json["outputs"]) == (code, {"findings": [finding(2, severity)]})
    first, second = project.calls("each[correctness].review")
    assert "+two = 3" in str(first["artifacts"]) and "+one" not in str(first["artifacts"])
    assert "no line 9 in a.py" in str(second["feedback"])


@pytest.mark.parametrize(
    ("base", "said"), [("feature", "Nothing has changed"), ("nil", "Cannot tell")]
)
def test_review_pays_nothing_with_no_change_to_read(project, branch, base, said):
    ran = project.run("review", "-i", f"base={base}")
    assert (ran.code, project.calls()) == (1, []) and said in ran.out


@pytest.mark.slow
def test_review_reads_a_huge_change_and_may_cite_a_file_that_it_deletes(project, branch):
    project.git("rm", "-q", "a.py")
    project.commit({"data": ("x" * 999 + "\n") * 5000})
    answers = [{"answer": {"findings": [finding(line, "blocking")]}} for line in (2, 1)]
    script = {"each[correctness].review": answers, "*": [{"answer": {"findings": []}}]}
    ran = project.run("review", script=script)
    assert (ran.code, ran.json["outputs"]) == (1, {"findings": [finding(1, "blocking")]})
    assert "The diff is cut here" in str(project.calls()[0]["artifacts"])
