"""A run's lanes, its graph and its pass rates say what happened."""

import re
from urllib.parse import urlencode

from support.harness import handrail
from support.stand_in import answer, run_with
from ui.samples import Page, fetch

from handrail.agents.base import AgentResult


def lanes_card(site, **query):
    page = fetch(f"{site}run?{urlencode({'run': 'last', **query})}")
    return page.html.partition('id="lanes"')[2].partition("</section>")[0]


def steps_in(card):
    return re.findall(r">(each\[\d+\]\.\w+)</a>", card)


def rates(site):
    rows = re.findall(r"(?s)<tr.*?</tr>", fetch(f"{site}rates").html)
    return [" ".join(Page(row.replace("<td", " <td")).text.split()) for row in rows]


def test_lanes_are_counted_as_lanes_and_found_by_what_they_say(project, site):
    contract = """
        workspace: none
        agents: {model: {provider: claude}}
        defaults: {agent: model, retries: 0}
        steps:
          each:
            for_each: ITEMS
            concurrency: 1
            fail_fast: true
            max_failure_rate: 0.03
            steps: {work: {goal: Work, tools: []}, work_report: {goal: Report, tools: []}}
    """

    def model(call):
        gave_up = AgentResult('{"status": "failed", "summary": "No such Table"}')
        return gave_up if call.envelope.item in (3, 7) else answer()

    run_with(project, contract.replace("ITEMS", str([*range(40)])), model)
    filters = re.findall(r">(\w+ \d+)</a>", lanes_card(site))
    assert filters == ["all 40", "failed 2", "succeeded 6", "cancelled 32"]
    assert lanes_card(site, status="cancelled").count("pill cancelled") == 32
    assert "No lane matches" in lanes_card(site, q="none")
    assert steps_in(lanes_card(site, q="no such table")) == ["each[3].work", "each[7].work"]
    assert "node=each.work#lanes" in fetch(f"{site}run?run=last").html
    found = steps_in(lanes_card(site, node="each.work"))
    assert len(found) == 8 and all(id.endswith(".work") for id in found)
    assert "There is no page 10" in lanes_card(site, page=9)
    summary = handrail("show", "last").out
    assert re.findall(r"(?m)^  (each\S*) +\w+ +\d", summary) == [
        "each",
        "each[3].work",
        "each[7].work",
    ]


def test_an_attempt_that_was_redone_after_a_conflict_is_marked(project, site):
    project.run(
        "steps:\n  each: {for_each: [a, b], steps: {w: {run: [sh, -c, 'echo {{ item }} >> f']}}}"
    )
    attempts = handrail("show", "last", "each[b].w", "--json").json["attempts"]
    assert [each["status"] for each in attempts] == ["conflicted", "accepted"]
    page = fetch(f"{site}step?run=last&step=each[b].w")
    assert "Attempt 1 conflicted contract_error: merge_conflict" in page.text


def test_rates_tell_agents_and_steps_apart_and_count_commands(project, site):
    agents = "def ok(*_): return {'status': 'success'}\ndef bad(*_): return {'status': 'failed'}\n"
    (project.folder / "rated.py").write_text(agents)
    contract = """
        name: c
        workspace: none
        defaults: {retries: 0}
        steps:
          a: {goal: A, tools: [], done: [{name: lint, run: "true"}]}
          b: {run: "true", done: [{name: lint, run: "false"}], on_failure: [{to: c}]}
          c: {run: "false"}
    """
    for name in ("ok", "bad"):
        project.run(contract, "--agent", f"python:rated:{name}")
    assert {
        "c · python:rated:ok 100% 1 of 1",
        "c · python:rated:bad 0% 0 of 1",
        "c · a: lint 100% 1 of 1",
        "c · b: lint 0% 0 of 1",
        "c · b: its command 100% 1 of 1",
        "c · c: its command 0% 0 of 1",
    } <= set(rates(site))


def test_an_agents_total_agrees_with_a_count_by_hand(project, site):
    contract = """
        name: c
        workspace: none
        defaults: {retries: {tool: 1, backoff: 0}}
        roles: {writer: {tools: []}, critic: {tools: []}}
        steps:
          write: {role: writer, goal: Write}
          read:
            role: critic
            goal: Read
            output: {ok: boolean}
            next: [{when: not output.ok, to: write, max: 1}]
    """
    verdicts = [{"answer": {"ok": ok}} for ok in (False, True)]
    # The writer crashes, is sent back, and then passes.
    ran = project.run(contract, script={"write": [{"answer": "", "exit": 1}, {}], "read": verdicts})
    assert ran.code == 0 and len(project.calls()) == 5
    assert handrail("rerun", "last").code == 0  # it reuses answers, and so calls nobody
    total, *parts = rates(site)[-3:]
    assert total.endswith("60% 3 of 5")
    assert parts == ["c · writer 33% 1 of 3", "c · critic 100% 2 of 2"]
    assert "c · no crash 80% 4 of 5" in rates(site)


def test_every_judge_and_each_step_of_a_used_contract_is_shown(project, site):
    child = """
        roles: {critic: {tools: []}}
        steps:
          work:
            goal: Work
            tools: []
            done: [{judge: critic, min: 0.5}, {judge: critic, min: 0.6}]
    """
    project.contract(child, "child.yaml")
    contract = """
        roles: {chooser: {tools: []}}
        steps:
          each: {for_each: [a, b], pick: {judge: chooser}, steps: {sub: {uses: child.yaml}}}
    """
    script = {"*:judge*": [{"answer": {"score": 1, "reason": "fine"}}]}
    script["*:pick"] = [{"answer": {"key": "b", "reason": "tidier"}}]
    ran = project.run(contract, script=script)
    assert ran.code == 0, ran.err
    ends = ("", ".work", ".work:judge", ".work:judge2")
    lanes = [f"each[{key}].sub{end}" for key in "ab" for end in ends]
    assert list(ran.steps) == ["each", *lanes, "each:pick"]
    assert "Picked b: tidier" in handrail("show", "last").out
    assert "each[a].sub.work:judge2 of run" in handrail("show", "last", lanes[3]).out
    assert "each[a].sub.work:judge2" in handrail("show", "last", "each[a]").out
    assert handrail("show", "last", "each[a]", "--json").json["step"] == "each[a].sub.work"
    page = fetch(f"{site}run?run=last")
    assert all(id in page.text for id in ran.steps) and "node=each.sub.work#lanes" in page.html


def test_a_used_contracts_bar_spans_its_steps(project, site):
    project.contract("steps: {work: {run: 'true'}}", "child.yaml")
    assert project.run("steps:\n  sub: {uses: child.yaml}").code == 0
    tags = fetch(f"{site}run?run=last").tags
    bars = [attrs for _, attrs in tags if attrs.get("class") == "accepted"]
    (left, width), (inner_left, inner_width) = (
        (float(bar["x"][:-1]), float(bar["width"][:-1])) for bar in bars
    )
    assert left <= inner_left and width >= inner_width
