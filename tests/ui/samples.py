"""Runs worth looking at, and a plain client for the pages."""

import json
import re
import shlex
import sys
from contextlib import closing, contextmanager
from html.parser import HTMLParser
from http.client import HTTPConnection
from urllib.parse import urlsplit

from runs.helpers import Metered
from support import shop
from support.harness import handrail, wait_for
from support.stand_in import answer, run_with

from handrail.agents.base import ToolCall
from handrail.records.facts import ToolUse

MARKUP = '</pre></title>"><img src=x onerror=alert(1)><script>alert(2)</script>'
CONTROLS = "\x1b[2J\x1b]0;title\x07\x08\r\x00\x7f\x9b\u202e\u2028"
HOSTILE = f"{MARKUP}{CONTROLS}{{{{ 7 * 191 }}}}\nForged line\n# Forged heading"


def failed_run(project):
    """`fix` breaks its role, then fails its gate."""
    project.commit({"src/price": "blank\n-- a comment\n"})
    contract = """
        name: prices
        roles: {fixer: {tools: [read, write], write: ["/src/**"]}}
        steps:
          plan: {goal: Plan it, output: {idea: string}}
          fix:
            role: fixer
            goal: "Do this: {{ steps.plan.output.idea }}"
            done: [{name: shows zero, run: "echo expected $((1 - 1)); grep -q zero src/price"}]
          ship: {run: "true"}
    """
    fenced = '```json\n{"status": "success", "summary": "all fixed"}\n```'
    script = {
        "plan": [{"answer": {"idea": "print zero"}}],
        "fix": [{"write": {"README": "cheat\n"}}, {"write": {"src/price": "nought\n"}}],
    }
    script["fix"][1]["answer"] = fenced
    ran = project.run(contract, script=script)
    assert ran.code == 1, ran.err
    return ran.json["run"]


CART = """\
def total(prices):
    return sum(prices[1:])


def label(cents):
    return f"${cents / 100:.2f}"
"""
MENDED = CART.replace("prices[1:]", "prices")
HUSHED = CART.replace("prices[1:])", "prices); simplefilter('ignore')")
TESTS = f"{{tests: '{shlex.quote(sys.executable)} -m unittest -q', prove: true}}"
TEST_CART = """\
import unittest

from cart import total


class Cart(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([1, 2]), 3)
"""


def mends(text, summary="Count the first price too."):
    return [{"write": {"cart.py": text}, "answer": {"summary": summary}}]


def doubted_run(project):
    """The fix is proved, but it silences warnings at cart.py:2."""
    project.commit({"cart.py": CART, "test_cart.py": TEST_CART})
    contract = f"""
        name: cart
        inputs: {{task: string}}
        steps:
          fix: {{goal: "{{{{ inputs.task }}}}", tools: [read, write], done: [{TESTS}]}}
    """
    task = "task=The total leaves out the first item"
    ran = project.run(contract, "-i", task, script={"fix": mends(HUSHED)})
    assert ran.code == 3, ran.err
    return ran.json["run"]


def tickets_run(project):
    """Unmerged lanes: T-1 is proved, T-2 is doubted, and T-3's agent gives up."""
    project.commit({"cart.py": CART, "test_cart.py": TEST_CART})
    tasks = ["Count every item", "Mend the total", "Round <b>half</b> up"]
    tickets = [{"id": f"T-{number}", "task": task} for number, task in enumerate(tasks, 1)]
    contract = f"""
        name: tickets
        steps:
          each:
            for_each: {json.dumps(tickets)}
            key: item.id
            merge: false
            steps:
              fix: {{goal: Fix it, tools: [read, write], done: [{TESTS}], retries: 0}}
    """
    gave_up = [{"answer": {"status": "failed", "summary": "The test contradicts the task."}}]
    script = {"each[T-1].fix": mends(MENDED), "each[T-2].fix": mends(HUSHED), "*": gave_up}
    ran = project.run(contract, script=script)
    assert ran.code == 3, ran.err
    return ran.json["run"]


def rivals_run(project):
    """Two lanes mend the same line, and the smaller change is picked."""
    project.commit({"cart.py": CART})
    contract = """
        name: rivals
        steps:
          each:
            for_each: [large, small]
            pick: {min: lane.diff.lines}
            steps: {fix: {goal: Fix it, tools: [read, write]}}
    """
    large = mends(MENDED + "\n\ndef spare():\n    return 0\n", "Mend it, and add a spare.")
    ran = project.run(contract, script={"each[large].fix": large, "*": mends(MENDED)})
    assert ran.code == 0, ran.err
    return ran.json["run"]


def marked_run(project):
    """`prove` on a fix that leaves a TODO at shop.py:3."""
    shop.start(project)
    for name, text in shop.CHANGES["total"].items():
        (project.repo / name).write_text(text.replace("(prices)\n", "(prices)\n# TODO: tax\n"))
    ran = handrail("prove", "--test", shop.TEST, "--json")
    assert ran.code == 0, ran.out
    return ran.json["run"]


def challenged_run(project):
    """The verifier's test fails, and the implementer disputes it."""
    shop.start(project)
    script = shop.fixing(shop.CHANGES["upper"])
    script["*implement"].append(
        {"answer": {"status": "failed", "summary": "No caller passes one."}}
    )
    objects = {"verdict": "revise", "notes": "An empty <name> must be labelled NONE."}
    test = {"test_blank.py": shop.a_test("shop.label('')", "NONE")}
    script["*verify"] = [{"write": test, "answer": objects}]
    ran = project.run("fix", "-i", "task=Shout labels", "-i", f"test={shop.TEST}", script=script)
    assert ran.code == 3, ran.err
    return ran.json["run"]


def revised_branch(project):
    """The run that made the branch `label`, one that revised it, and one that is not applied."""
    shop.start(project)
    given = ("-i", "task=Shout labels", "-i", f"test={shop.TEST}")
    made = project.run("fix", *given, script=shop.fixing(shop.CHANGES["upper"])).json["run"]
    assert handrail("apply", made, "--branch", "label").code == 0
    both = shop.CHANGES["strip"] | {
        "shop.py": shop.SHOP.replace("n name", "n name.upper().strip()")
    }
    first = shop.revise(project, "label", "-m", "Strip it too", edits=[both]).json["run"]
    assert handrail("apply", first).code == 0
    tab = {"test_tab.py": shop.a_test("shop.label('\\ta')", "A")}
    return made, first, shop.revise(project, "label", "-m", "Test a tab", edits=[tab]).json["run"]


def backlog_run(project):
    """Four proved tickets, of which two break each other and two conflict."""
    shop.start(project)
    tickets = json.dumps([{"id": key, "task": f"Do {key}"} for key in shop.CHANGES])
    script = {f"each[{key}].fix.implement": [{"write": new}] for key, new in shop.CHANGES.items()}
    given = ("-i", f"tickets={tickets}", "-i", f"test={shop.TEST}")
    ran = project.run("backlog", *given, script=script | shop.fixing())
    assert ran.code == 0, ran.err
    return ran.json["run"]


def limited_run(project):
    """`count` reads a file and is paid for. `report` meets a usage limit, once."""
    project.commit({"flock": "eleven sheep\n"})
    agent = Metered(project, {"reads": "flock"}, {"status": 429, "resets_in": 7_200}, {})
    ran = project.run(f"""
        agents: {{paid: {agent.spec}}}
        steps:
          count: {{goal: Count, agent: paid, tools: [read]}}
          report: {{goal: Report, agent: paid, tools: []}}
    """)
    assert (ran.code, ran.json["status"]) == (3, "paused"), ran.err
    return ran.json["run"]


def see_limited_run(site, run):
    """The same holds on every store."""
    step = [said(fetch(f"{site}step?run={run}&step=count")), handrail("show", run, "count").out]
    assert all("Read" in text and "eleven sheep" in text for text in step)
    whole = [said(fetch(f"{site}run?run={run}")), handrail("show", run).out]
    assert all("100 tokens, $0.1000" in text for text in (*step, *whole))
    assert all(re.search("(?i)paused at report until 2", text) for text in whole)
    assert all(re.search("report +paused", text) for text in whole)
    for text in (said(fetch(site)), handrail("runs", "--attention").out):
        assert "usage limit was reached" in text and f"handrail resume {run} --wait" in text

    assert handrail("resume", run).code == 0
    assert "Nothing needs you" in fetch(site).text
    assert "200 tokens, $0.2000" in said(fetch(f"{site}run?run={run}"))
    assert "paid 100% 2 of 2" in said(fetch(f"{site}rates"))


@contextmanager
def held_run(project):
    """Gives a run's process, once it is in the step `slow`. That step ends with the block."""
    contract = """
        steps:
          first: {run: "true"}
          slow: {run: "touch @DIR@/began; until [ -e @DIR@/go ]; do sleep 0.05; done"}
          last: {run: "true"}
    """
    process = project.spawn(*project.run_arguments(contract))
    try:
        wait_for((project.folder / "began").exists)
        yield process
    finally:
        (project.folder / "go").touch()


def many_lanes(project, count, model):
    contract = """
        workspace: none
        inputs: {items: list(integer)}
        agents: {model: {provider: claude}}
        defaults: {agent: model, retries: 0}
        steps:
          each:
            for_each: inputs.items
            max_failure_rate: 0.5
            steps: {work: {goal: Work, tools: []}}
    """
    run_with(project, contract, lambda call: model(call.envelope.item), {"items": [*range(count)]})


def hostile_run(project):
    """An agent's text in every place that one reaches. Gives the steps that hold it."""
    contract = """
        agents: {model: {provider: claude}}
        defaults: {agent: model, retries: 0}
        steps:
          plan: {goal: Plan, tools: [read, shell], output: {keys: list(string), work: handoff}}
          each:
            for_each: steps.plan.output.keys
            max_failure_rate: 1
            steps: {work: {handoff: steps.plan.output.work}}
          ask: {goal: Ask}
    """
    work = {"goal": HOSTILE} | dict.fromkeys(("constraints", "done_criteria"), (HOSTILE,))
    answers = {
        "plan": {"status": "success", "keys": [MARKUP], "work": work | {"artifacts": []}},
        "ask": {
            "status": "needs_input",
            "clarification_request": {"question": HOSTILE, "options": [HOSTILE, "no"]},
        },
    }

    def model(call):
        texts = dict.fromkeys(("model", "version", "prompt", "stdout", "stderr"), HOSTILE)
        tool = ToolCall(ToolUse("read", HOSTILE), {HOSTILE: HOSTILE}, HOSTILE)
        result = answer(tool_calls=[tool], **texts)
        result.text = json.dumps(
            answers.get(call.envelope.step, {"status": "failed", "summary": HOSTILE})
        )
        return result

    run_with(project, contract, model)
    return ["plan", "each", f"each[{MARKUP}].work", "ask"]


def hostile_diff(project):
    """The same text in a file's name, its lines, a gate's output and a broken answer."""
    contract = """
        steps:
          edit:
            goal: Edit
            tools: [read, write]
            repair: redo
            done: [{run: "cat ./*; false"}]
            retries: {logic: 0, format: 1}
    """
    name = HOSTILE.replace("/", "").replace("\0", "")
    calls = [{"answer": HOSTILE}, {"write": {name: HOSTILE.replace("\0", "")}}]
    assert project.run(contract, script={"edit": calls}).json["error"]["code"] == "gate_failed"
    return ["edit"]


def hunks(patch):
    """Its lines, without the header of each file."""
    return [
        line
        for file in re.split("(?m)^diff --git .*\n", patch)
        for line in re.sub(r"(?s)\A.*?(?=^@@|\Z)", "", file, count=1, flags=re.M).splitlines()
    ]


class Page(HTMLParser):
    def __init__(self, html, status=200, headers=None):
        super().__init__()
        self.html, self.status, self.headers = html, status, headers
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    @property
    def links(self):
        return [attrs["href"] for tag, attrs in self.tags if tag == "a" and "href" in attrs]


def fetch(url, method="GET", **headers):
    parts = urlsplit(url)
    with closing(HTTPConnection(parts.hostname, parts.port, timeout=60)) as connection:
        connection.request(method, f"{parts.path}?{parts.query}", headers=headers)
        response = connection.getresponse()
        return Page(response.read().decode(), response.status, response.headers)


def saved(project):
    assert handrail("show", "last", "--html", project.folder / "run.html").code == 0
    return Page((project.folder / "run.html").read_text())


def said(page):
    """Its words, on one line and with its cells set apart."""
    return " ".join(Page(page.html.replace("<td", " <td")).text.split())
