"""The relay, judged by which agent is really called."""

from contextlib import closing

import pytest
from support.harness import handrail
from support.stand_in import answer, run_with

from handrail.agents.base import AgentResult
from handrail.agents.verdicts import agent_failure
from handrail.relay.history import History
from handrail.store.sqlite import SqliteStore

PROGRAMS = """
    name: pick
    workspace: none
    agents:
      bad: {provider: command, run: 'echo bad >> @DIR@/called; BAD'}
      good: {provider: command, run: 'echo good >> @DIR@/called; cat @DIR@/yes'}
    roles:
      worker: {agent: [bad, good], routing: learned, tools: []}
    steps:
      work: {role: worker, goal: Work, output: {right: boolean}, done: [assert: output.right]}
"""
PAIR = """
    name: pair
    workspace: none
    agents: {a: {provider: codex, model: one}, b: {provider: claude}}
    defaults: {agent: [a, b], routing: learned, retries: {backoff: 0}}
    steps:
"""
ONE = PAIR + "      work: {goal: Work, tools: []}\n"


def lanes(count, more=""):
    return PAIR + (
        f"      each: {{for_each: {list(range(count))}, concurrency: 1, max_failure_rate: 1,\n"
        f"        steps: {{work: {{goal: Work, tools: []{more}}}}}}}\n"
    )


def firsts(calls):
    return "".join(call.agent.name for call in calls if call.attempt == 1)


def only_b_passes(call):
    return answer("success" if call.agent.name == "b" else "failed")


def programs(project, bad):
    for name, right in (("yes", "true"), ("no", "false")):
        (project.folder / name).write_text(f'{{"status": "success", "right": {right}}}')
    return project.contract(PROGRAMS.replace("BAD", bad))


@pytest.mark.parametrize("bad", ["cat @DIR@/no", "echo prose", "exit 1"])
@pytest.mark.slow
def test_it_picks_the_good_agent_in_runs_11_to_20(project, bad):
    contract, called, picked = programs(project, bad), project.folder / "called", []
    for _ in range(20):
        handrail("run", contract, "--repo", project.repo)
        picked.append(called.read_text().split()[0])
        called.unlink()
    assert picked[0] == "bad"
    assert picked[10:].count("good") >= 8


def test_a_choice_is_logged_with_its_reason(project):
    for _ in range(3):
        run_with(project, ONE, only_b_passes)
    [chosen] = [event for event in project.events() if event["type"] == "chosen"]
    assert chosen["order"] == ["b", "a"]
    assert chosen["reason"] == "b: passed 1 of 1; a: passed 0 of 2"


def test_it_learns_within_a_run_and_follows_a_swap(project):
    def model(call):
        good = "b" if call.envelope.item < 60 else "a"
        return answer("success" if call.agent.name == good else "failed")

    picked = firsts(run_with(project, lanes(120), model))
    assert picked[5:60].count("b") >= 52
    assert picked[75:].count("a") >= 42


@pytest.mark.parametrize(
    ("prices", "passing", "best"),
    [
        ({"a": 3, "b": 1}, "ab", "b"),
        ({"a": 0, "b": 1}, "b", "b"),  # free, but useless
        ({"a": None, "b": 1}, "b", "b"),  # unknown is not free
        ({"a": 1, "b": None}, "b", "b"),
        ({"a": 0, "b": 0}, "b", "b"),
    ],
)
def test_cost(project, prices, passing, best):
    def model(call):
        name = call.agent.name
        return answer("success" if name in passing else "failed", prices[name])

    assert firsts(run_with(project, lanes(20), model))[10:].count(best) >= 9


def test_an_outage_does_not_count_against_quality(project):
    def model(call):
        if call.agent.name == "a" and 5 <= call.envelope.item < 15:
            return AgentResult(failure=agent_failure("unavailable"))
        return answer(usd=1 if call.agent.name == "a" else 2)

    picked = firsts(run_with(project, lanes(40), model))
    assert picked[5:15].count("a") <= 4
    assert picked[30:] == "a" * 10
    row = handrail("relay", "--json").json["agents"][0]
    assert (row["agent"], row["outages"], row["passed"]) == ("a", 3, row["attempts"])


def test_ordered_routing_is_left_alone(project):
    assert firsts(run_with(project, lanes(8, ", routing: ordered"), only_b_passes)) == "a" * 8


@pytest.mark.parametrize(
    "change",
    [
        ("name: pair", "name: other"),
        ("work:", "job:"),
        ("goal: Work", "goal: Toil"),
        ("model: one", "model: two"),
        ("tools: []", "tools: [], output: {note: 'string?'}"),
    ],
)
def test_evidence_belongs_to_one_combination(project, change):
    run_with(project, ONE, only_b_passes)
    assert firsts(run_with(project, ONE, only_b_passes)) == "b"
    assert firsts(run_with(project, ONE.replace(*change), only_b_passes)) == "a"


def test_a_repair_is_chosen_by_the_error(project):
    def model(call):
        missing = call.envelope.item % 2
        if call.attempt > 1 and bool(call.envelope.repair) == bool(missing):
            return AgentResult('{"status": "success", "n": 1}')
        return AgentResult('{"status": "success"}' if missing else "prose")

    contract = lanes(20, ", agent: a, output: {n: integer}, repair: [redo, reask]")
    late = [call for call in run_with(project, contract, model) if call.attempt == 2][10:]
    assert [bool(call.envelope.repair) for call in late] == [False, True] * 5
    repairs = handrail("relay", "--json").json["repairs"]
    assert ("missing_field", "reask") in [(r["error"], r["strategy"]) for r in repairs]
    assert "reask" in handrail("relay").out


def test_run_warns_of_a_known_bad_combination_until_a_reset(project):
    contract = programs(project, "echo prose")
    contract.write_text(contract.read_text().replace("[bad, good]", "bad"))

    def warned():
        return 'bad is known to fail step "work"' in handrail("run", contract).err

    assert [warned() for _ in range(4)] == [False, False, False, True]
    [row] = handrail("relay", "--json").json["agents"]
    assert (row["passed"], row["attempts"], row["known_bad"], row["usd"]) == (0, 8, True, None)
    assert "known bad" in handrail("relay").out
    assert handrail("relay", "--reset", "--json").json == {"agents": [], "repairs": []}
    assert not warned()
    assert handrail("relay", "--json").json["agents"][0]["attempts"] == 2


def test_a_judge_that_breaks_is_not_the_workers_fault(project):
    contract = ONE.replace("tools: []", "tools: [], done: [{judge: critic, min: 0.5}]")
    run_with(project, contract + "    roles: {critic: {agent: b, tools: []}}", lambda _: answer())
    assert [row["step"] for row in handrail("relay", "--json").json["agents"]] == ["work:judge"]


@pytest.mark.slow
def test_reading_is_bounded_and_keeps_both_ends_of_a_long_run(project, monkeypatch):
    contract = lanes(300).replace("      each:", "      plan: {goal: Plan, tools: []}\n      each:")
    run_with(project, contract, lambda _: answer())
    monkeypatch.setattr("handrail.relay.history._NEWEST_ENTRIES", 300)
    with closing(SqliteStore(project.home)) as store:
        read, entries = [], store.entries

        def counted(*args, **more):
            return (read.append(entry) or entry for entry in entries(*args, **more))

        monkeypatch.setattr(store, "entries", counted)
        history = History(store, "pair", store.find("last").id)
        assert {subject.step for subject, _ in history.windows} == {"plan", "each.work"}
        before = len(read)
        history.catch_up()
        assert len(read) == before < 200
