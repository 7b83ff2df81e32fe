import os
import sys
from pathlib import Path

import pytest
from support.harness import handrail

EXAMPLES = Path(__file__).parents[2] / "examples"
TEST = "import runpy\n\ndef test_zero():\n    assert runpy.run_path('src/a.py')['PRICE'] == 0\n"


@pytest.mark.slow
def test_bugfix_wants_a_failing_test_and_then_keeps_it_from_the_fixer(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    project.commit({"src/a.py": "PRICE = None\n"})
    name, passing = "tests/test_zero.py", "def test_zero():\n    pass\n"
    script = {
        "reproduce": [{"write": {name: t}, "answer": {"test_file": name}} for t in (passing, TEST)],
        "fix": [{"write": {name: passing}}, {"write": {"src/a.py": "PRICE = 0\n"}}],
    }
    ran = project.run(EXAMPLES / "bugfix.yaml", "-i", "bug=0 is blank", "--apply", script=script)
    assert ran.code == 0, ran.err
    assert [call["step"] for call in project.calls()] == ["reproduce", "reproduce", "fix", "fix"]
    assert (project.repo / name).read_text() == TEST
    assert (project.repo / "src/a.py").read_text() == "PRICE = 0\n"


@pytest.mark.parametrize(("verdict", "code"), [("approve", 0), ("block", 1)])
def test_review_shows_every_comment_and_fails_if_one_reviewer_blocks(project, verdict, code):
    project.commit({"a.py": ""})
    comment = {"path": "a.py", "line": 1, "text": "The query is built from text"}
    script = {
        "reviews[security].security": [{"answer": {"verdict": verdict, "comments": [comment]}}],
        "*": [{"answer": {"verdict": "approve", "comments": []}}],
    }
    ran = project.run(EXAMPLES / "review.yaml", "-i", "patch=+query", script=script)
    assert ran.code == code, ran.err
    assert [call["artifacts"] for call in project.calls()] == [["+query"]] * 3
    assert comment["text"] in handrail("show", "last").out


@pytest.mark.parametrize(("confidence", "team"), [(0.9, "billing"), (0.4, "support")])
def test_triage_asks_a_person_only_when_unsure(project, confidence, team):
    guess = {"team": "billing", "urgency": "high", "confidence": confidence}
    script = {"classify": [{"answer": guess}], "draft": [{"answer": {"reply": "Thanks"}}]}
    ran = project.run(EXAMPLES / "triage.yaml", "-i", "ticket=Charged twice", script=script)
    if team != "billing":
        assert ran.code == 3
        ran = handrail("answer", "last", team, "--json")
    assert ran.json["outputs"] == {"team": team, "urgency": "high", "reply": "Thanks"}
    assert f"the {team} team" in project.calls("draft")[0]["goal"]
