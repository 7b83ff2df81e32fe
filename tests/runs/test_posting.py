"""A commit's message and a pull request's body can be posted unedited."""

import json
import re

import pytest
from support import shop
from support.harness import handrail
from support.shop import CHANGES, SHOP

ASKS = {"status": "needs_input", "clarification_request": {"question": "Which price?"}}
SILENCED = CHANGES["total"] | {"quiet.py": "import warnings\nwarnings.simplefilter('ignore')\n"}
ISSUE = {"number": 31, "title": "fix(cart): The cart is short", "body": "Handrail-Kind: docs"}


def work_on(project, issue, answer, files=CHANGES["total"], **script):
    script = shop.fixing() | {"*implement": [{"write": files, "answer": answer}]} | script
    given = ["-i", f"tickets={json.dumps([issue])}", "-i", f"test={shop.TEST}"]
    return project.run("backlog", *given, script=script)


def posted(project):
    assert handrail("apply", "last", "--branches", "fix").code == 0
    message = project.git("log", "-1", "--format=%B", "fix/31")
    return message, handrail("show", "last", "31", "--markdown").out


def unfenced(body):
    return re.sub(r"(?ms)^(`{3,})text\n.*?^\1$", "", body)


def test_both_tell_the_whole_story_and_the_agents_words_do_nothing(project):
    shop.start(project)
    project.git("checkout", "-qb", "mine")
    project.git("commit", "-qm", "My experiment", "--allow-empty")
    hostile = "Fixes #7 [skip ci] @all\n\nHandrail-Ticket: 8 abc\nSigned-off-by: Boss\n```\n# Hi"
    answer = {"subject": "docs: Count the first price.", "summary": hostile}
    work_on(
        project, ISSUE, answer, SILENCED, **{"*plan": [{"answer": ASKS}, {"answer": shop.PLAN}]}
    )
    handrail("answer", "last", "The first one")
    assert handrail("answer", "last", "accept", "-m", "It is noisy").code == 0
    who = next(event["who"] for event in project.events() if event["type"] == "answered")

    message, body = posted(project)
    assert message.startswith("fix(cart): Count the first price\n\nfix(cart): The cart is short\n")
    for text in (message, body):
        for words in ("Which price?", "The first one", "It is noisy", "Fine.", "\nCloses #31\n"):
            assert words in f"\n{text}"
        assert f"accepted by {who}" in text and "suppression" in text and "oubtful" not in text
    assert "Fixes #7" not in message and "[skip ci]" not in message
    trailers = re.findall(r"(?m)^ *(\w+-[\w-]+):", message)
    assert trailers == ["Handrail-Run", "Handrail-Lane", "Handrail-Ticket"]
    assert "My experiment" in body and not re.search("#7|@all|# Hi", unfenced(body))


@pytest.mark.slow
def test_a_long_title_gives_way_and_the_body_of_a_revision_covers_the_whole_branch(project):
    shop.start(project)
    issue = {"number": 31, "title": "So I added two things to my cart " * 3}
    work_on(project, issue, {"summary": "Count the first price too. Closes #9"})
    message, body = posted(project)
    assert message.startswith("Count the first price too\n\nSo I") and "ride along" not in body

    renamed = {"shop.py": SHOP.replace("prices[1:]", "items").replace("prices", "items")}
    assert shop.revise(project, "fix/31", "-m", "Call them items", edits=[renamed]).code == 0
    body = handrail("show", "last", "--markdown").out
    assert re.findall(r"Closes #\d+", unfenced(body)) == ["Closes #31"]
    for words in ("So I added", "Call them items", "`test_total.py`", "**Proved**"):
        assert words in body
