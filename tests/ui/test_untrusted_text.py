"""What an agent wrote stays text, and a secret stays hidden, in every view."""

import json
import re
from urllib.parse import urlencode

import pytest
from support.harness import handrail
from ui.samples import CONTROLS, MARKUP, Page, fetch, hostile_diff, hostile_run

RAW = re.compile("[" + re.sub(r"[ -~]", "", CONTROLS) + "]")


def on_the_terminal(steps, *flags):
    return [handrail("show", "last", *step, *flags).out for step in [[], *([s] for s in steps)]]


def on_the_web(project, site, steps):
    assert handrail("show", "last", "--html", project.folder / "run.html").code == 0
    paths = ["run?run=last", "", "rates"]
    paths += [f"step?{urlencode({'run': 'last', 'step': step})}" for step in steps]
    return [
        Page((project.folder / "run.html").read_bytes().decode()),
        *(fetch(site + p) for p in paths),
    ]


@pytest.mark.parametrize("make", [hostile_run, hostile_diff])
def test_markup_escapes_and_controls_stay_text(project, site, make):
    steps = make(project)
    texts = on_the_terminal(steps)
    for text in texts:
        assert MARKUP in text and not RAW.search(text)
        assert not re.search(r"^\s*(Forged|# Forged)", text, re.MULTILINE)
    assert "\\x1b[2J" in texts[0] and "\\x1b[2J" in texts[-1]

    lines = handrail("events", "last").out.split("\n")[:-1]
    documents = [*on_the_terminal(steps, "--json"), *lines]
    assert not RAW.search("".join(documents))
    assert "\\x9b" in repr([json.loads(text) for text in documents])  # the data is as it was

    pages = on_the_web(project, site, steps)
    for page in pages:
        assert page.status == 200 and not RAW.search(page.html)
        tags = [tag for tag, _ in page.tags]
        assert "img" not in tags and tags.count("script") == (page is not pages[0])
        assert not [name for _, attrs in page.tags for name in attrs if name.startswith("on")]
    for page in (pages[0], pages[1], pages[-1]):
        assert MARKUP in page.text
    assert "\\x1b[2J" in pages[-1].text and "{{ 7 * 191 }}" in pages[-1].text


def test_a_secret_that_was_given_as_an_input_or_a_reply_is_in_no_view(project, site):
    token, ticket = "ghp_" + "a1B2" * 9, "TICKET-314159"
    contract = """
        inputs: {given: string}
        policy: {redact: ['TICKET-\\d+']}
        steps:
          ok: {ask: "Use {{ inputs.given }}"}
          work: {goal: "Use {{ inputs.given }}"}
        outputs: {both: "[inputs.given, steps.ok.output]"}
    """
    assert project.run(contract, "-i", f"given={token} {ticket}").code == 3
    steps, views = ["ok", "work"], []
    for _ in range(2):
        views += [*on_the_terminal(steps), *on_the_terminal(steps, "--json")]
        views += [page.html for page in on_the_web(project, site, steps)]
        views.append(handrail("events", "last").out)
        handrail("answer", "last", f"{token} {ticket}")
    assert project.calls("work")[0]["goal"] == "Use [REDACTED] [REDACTED]"
    assert ticket.encode() not in b"".join(p.read_bytes() for p in project.home.glob("*.db*"))
    assert not [view for view in views if token in view or ticket in view]
