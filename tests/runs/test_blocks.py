import pytest
from runs.helpers import Latch, Metered, lines, logged, steps_called
from support.harness import handrail, wait_for


def fan_out(agent, top="", *, items=4, concurrency=1, step="agent: paid, retries: 0"):
    return f"""
        workspace: none
        {top}
        agents: {{paid: {agent.spec}}}
        steps:
          each:
            for_each: {list(range(items))}
            concurrency: {concurrency}
            steps: {{fix: {{goal: Fix, {step}}}}}
    """


@pytest.mark.parametrize(
    ("status", "code", "advice"), [(401, "no_login", "log in"), (402, "quota", "add credit")]
)
def test_a_block_pauses_spends_no_retry_and_starts_nothing_more(project, status, code, advice):
    agent = Metered(project, {}, {"status": status}, {"status": status}, {})
    ran = project.run(fan_out(agent))
    assert (ran.code, ran.json["status"], ran.json["error"]["code"]) == (3, "paused", code)
    assert (advice in handrail("show", "last").out, len(agent.times)) == (True, 2)
    assert (handrail("resume", "last", "--wait").code, len(agent.times)) == (3, 3)  # no reset time
    assert (handrail("resume", "last").code, len(agent.times)) == (0, 6)


def test_a_call_in_flight_finishes_and_is_kept(project):
    latch = Latch(project)
    agent = Metered(project, {"sh": latch.sh}, {"status": 402}, {})
    process = project.spawn(*project.run_arguments(fan_out(agent, concurrency=2)))
    latch.reached()
    wait_for(lambda: logged(project, "blocked"))
    latch.open()
    assert (project.finish(process).code, len(agent.times)) == (3, 2)
    assert (handrail("resume", "last").code, len(agent.times)) == (0, 5)


@pytest.mark.parametrize("gate", ["checker --all", "[checker, --all]"])
def test_a_missing_gate_program_pauses_and_the_answer_is_kept(project, monkeypatch, gate):
    monkeypatch.setenv("PATH", str(project.folder), prepend=":")
    ran = project.run(f"steps:\n  fix: {{goal: Fix, retries: 0, done: [{{run: {gate}}}]}}")
    assert (ran.code, ran.error) == (3, "environment_error: missing_program program=checker")
    (project.folder / "checker").write_text(f"#!/bin/sh\necho ran > {project.folder}/checked")
    (project.folder / "checker").chmod(0o755)
    assert handrail("resume", "last").code == 0
    assert (steps_called(project), lines(project.folder / "checked")) == (["fix"], ["ran"])


@pytest.mark.slow
def test_wait_sleeps_until_the_reset_time(project):
    agent = Metered(project, {"status": 429, "resets_in": 1.5}, {})
    assert project.run(fan_out(agent, items=1), "--wait").code == 0
    blocked, again = agent.times
    assert again >= blocked + 1.5


@pytest.mark.slow
def test_a_reset_time_in_the_past_is_tried_less_and_less_often(project):
    stale = {"status": 429, "resets_in": -60}
    agent = Metered(project, stale, stale, {})
    assert project.run(fan_out(agent, items=1), "--wait").code == 0
    first, second, third = agent.times
    assert (second - first >= 1, third - second >= 2) == (True, True)


def test_a_rate_limit_holds_back_the_lanes_that_did_not_meet_it(project):
    agent = Metered(project, {"status": 429}, {})
    ran = project.run(fan_out(agent, items=2, step="agent: paid, retries: {tool: 0, backoff: 1s}"))
    assert ran.steps["each[0].fix"]["error"]["code"] == "rate_limited"
    limited, next_lane = agent.times
    assert next_lane >= limited + 1


@pytest.mark.parametrize(("status", "retries", "tried"), [(402, 0, 1), (500, 1, 2)])
def test_the_next_agent_takes_over(project, status, retries, tried):
    agent = Metered(project, {"status": status})
    contract = fan_out(agent, items=2, step=f"agent: [paid, spare], retries: {retries}")
    spare = f"spare: {{provider: command, run: {project.agent.removeprefix('command:')}}}"
    assert project.run(contract.replace("agents: {", f"agents: {{{spare}, ")).code == 0
    assert (len(agent.times), steps_called(project)) == (tried, ["each[0].fix", "each[1].fix"])


@pytest.mark.parametrize(("name", "unit"), [("calls", 1), ("tokens", 100), ("usd", 0.1)])
@pytest.mark.slow
def test_a_budget_holds_across_lanes_and_resumes(project, name, unit):
    agent, at_once = Metered(project), 4 if name == "calls" else 1
    ran = project.run(
        fan_out(agent, f"budget: {{{name}: {2 * unit}}}", items=9, concurrency=at_once)
    )
    assert (ran.code, ran.json["error"]["fields"]["budget"], len(agent.times)) == (3, name, 2)
    assert (handrail("resume", "last").code, len(agent.times)) == (3, 2)
    for _ in range(2):  # a new limit is a total, and not an addition
        assert handrail("resume", "last", "--budget", f"{name}={8 * unit}").code == 3
        assert len(agent.times) == 8
    ran = handrail("resume", "last", "--budget", f"{name}=none", "--json")
    spent = {"calls": 9, "tokens": 900, "usd": 0.9, "reused": 0}
    assert (ran.code, ran.json["usage"]) == (0, spent)


def test_the_time_budget_counts_work_and_not_waiting(project):
    contract = """
        workspace: none
        budget: {time: 0.5s}
        steps:
          go: {ask: "Go on?", timeout: 0.6s, on_failure: slow}
          slow: {run: sleep 0.5; echo slow >> @DIR@/ran}
          last: {run: echo last >> @DIR@/ran}
    """
    ran = project.run(contract, "--wait")
    assert (ran.code, ran.json["error"]["fields"]["budget"]) == (3, "time")
    assert (handrail("resume", "last").code, lines(project.folder / "ran")) == (3, ["slow"])
    assert handrail("resume", "last", "--budget", "time=1h").code == 0
    assert lines(project.folder / "ran") == ["slow", "last"]


@pytest.mark.parametrize(("name", "code"), [("usd", "unknown_price"), ("tokens", "unknown_usage")])
def test_an_unknown_cost_is_not_zero(project, name, code):
    ran = project.run(f"budget: {{{name}: 5}}\nsteps: {{a: {{goal: A}}, b: {{goal: B}}}}")
    assert (ran.code, ran.json["error"]["code"], ran.json["usage"][name]) == (3, code, None)
    assert handrail("resume", "last", "--budget", f"{name}=none").code == 0
    assert steps_called(project) == ["a", "b"]


def test_repairs_judges_and_retries_by_a_person_are_calls_too(project):
    contract = """
        workspace: none
        budget: {calls: 2}
        roles: {critic: {}}
        steps: {fix: {goal: Fix, retries: {logic: 0}, done: [{judge: critic, min: 0.5}]}}
    """
    script = {"fix": [{"answer": "prose"}, {}], "fix:judge": [{"answer": "prose"}]}
    assert (project.run(contract, script=script).code, len(project.calls())) == (3, 2)
    assert (handrail("resume", "last", "--budget", "calls=4").code, len(project.calls())) == (1, 4)
    assert (handrail("retry", "last").code, len(project.calls())) == (3, 4)


@pytest.mark.parametrize(
    "limit",
    ["calls", "calls=-1", "usd=nan", "cash=1", "time=soon", f"tokens={10**400}"],
    ids=lambda limit: limit[:12],
)
def test_a_bad_budget_is_refused(project, limit):
    project.run("workspace: none\nsteps: {go: {ask: Go on}}")
    ran = handrail("resume", "last", "--budget", limit)
    assert (ran.code, "calls=40" in ran.err, logged(project, "resumed")) == (2, True, [])
