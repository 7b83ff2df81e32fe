"""What must hold across workers: budgets, thresholds, keys, `once`, and Temporal's own limits."""

import re

import pytest
from engines.helpers import until
from runs.helpers import Latch, Metered, lines, logged
from support.harness import handrail, wait_for

from handrail.engines.temporal.workflows import BATCH

pytestmark = pytest.mark.server


def fan_out(items, top="", outer="", step="goal: Work, retries: 0"):
    return f"""
        workspace: none
        {top}
        steps:
          each: {{for_each: {list(range(items))}, steps: {{work: {{{step}}}}}, {outer}}}
    """


@pytest.fixture
def two(fleet):
    """Of one slot each."""
    return fleet.worker(1), fleet.worker(1)


def test_a_budget_of_calls_is_exact(project, two):
    latch = Latch(project)
    project.script({"*": [{"sh": latch.sh}]})
    contract = fan_out(9, "budget: {calls: 3}", "concurrency: 9")
    submitter = project.spawn(*project.run_arguments(contract))
    latch.reached(2)  # so both workers have one
    latch.open()
    ran = project.finish(submitter)
    assert (ran.code, ran.json["error"]["kind"], len(project.calls())) == (3, "budget_error", 3)
    assert (handrail("resume", "last", "--budget", "calls=9").code, len(project.calls())) == (0, 9)


def test_a_budget_of_dollars_counts_every_workers_calls(project, two):
    latch = Latch(project)
    agent = Metered(project, {"sh": latch.sh})
    top = f"budget: {{usd: 0.1}}\n        agents: {{paid: {agent.spec}}}"
    contract = fan_out(6, top, "concurrency: 2", "goal: Work, agent: paid")
    submitter = project.spawn(*project.run_arguments(contract))
    latch.reached(2)
    latch.open()
    ran = project.finish(submitter)
    assert (ran.code, ran.json["usage"]["usd"], len(agent.times)) == (3, 0.2, 2)


def test_following_a_run_with_resume_gives_it_no_free_time(project, fleet):
    fleet.worker()
    latch = Latch(project)
    contract = f"budget: {{time: 1h}}\nworkspace: none\nsteps:\n  wait:\n    run: {latch.sh}"
    project.run(contract + "\n  after: {goal: Work}", "--detach")
    latch.reached()
    wait_for(
        lambda: fleet.sql(
            "SELECT 1 FROM handrail.runs WHERE created < date_part('epoch', now()) - 3"
        )
    )
    handrail("resume", "last", "--budget", "time=3s", "--detach")
    wait_for(lambda: logged(project, "resumed"))
    latch.open()
    assert (until("paused").json["error"]["kind"], project.calls()) == ("budget_error", [])


def test_fail_fast_counts_every_workers_failures(project, two):
    latch = Latch(project)
    project.script({"*": [{"sh": latch.sh, "answer": {"status": "failed"}}]})
    outer = "concurrency: 2, max_failure_rate: 0.1, fail_fast: true"
    submitter = project.spawn(*project.run_arguments(fan_out(10, outer=outer)))
    latch.reached(2)
    latch.open()
    ran = project.finish(submitter)
    assert (ran.code, ran.json["error"]["code"]) == (1, "too_many_failures")
    assert len(project.calls()) == 3  # the first failure is within the rate, and frees a slot


def test_one_key_from_several_machines_is_one_run(project, two, move):
    arguments, submitters = project.run_arguments(fan_out(2), "--key", "nightly"), []
    for _ in range(3):
        move()
        submitters.append(project.spawn(*arguments))
    rans = [project.finish(each) for each in submitters]
    assert ({ran.code for ran in rans}, len({ran.json["run"] for ran in rans})) == ({0}, 1)
    assert len(project.calls()) == 2


def test_a_named_once_holds_across_workers_and_runs(project, two):
    latch = Latch(project)
    contract = f"""
        workspace: none
        steps:
          pay:
            run: echo >> @DIR@/paid; {latch.sh}; echo '{{"by":"'$HANDRAIL_RUN'"}}'
            once: {{key: refund-7}}
            output: {{by: string}}
    """
    first = project.run(contract, "--detach").json["run"]
    latch.reached()
    second = project.run(contract, "--detach").json["run"]
    wait_for(lambda: logged(project, "command_started"))
    latch.open()
    outputs = [until("succeeded", run).steps["pay"]["output"] for run in (first, second)]
    assert (outputs, len(lines(project.folder / "paid"))) == ([{"by": first}] * 2, 1)


def test_wait_sleeps_until_a_reset_time_and_doubts_a_past_one(project, fleet):
    fleet.worker()
    resets = [{"status": 429, "resets_in": seconds} for seconds in (2, -60, -60, -60)]
    agent = Metered(project, *resets, {})
    contract = fan_out(1, f"agents: {{paid: {agent.spec}}}", step="goal: Work, agent: paid")
    assert project.run(contract, "--wait").code == 0
    gaps = [later - sooner for sooner, later in zip(agent.times, agent.times[1:], strict=False)]
    assert all(gap >= least for gap, least in zip(gaps, (2, 1, 2, 4), strict=True))


def test_lanes_are_delivered_in_batches(project, fleet):
    (installed := project.folder / "installed").mkdir()
    (installed / "idle.py").write_text("def answer(_):\n    return {'status': 'success'}\n")
    fleet.worker(16, PYTHONPATH=str(installed))
    top, lanes = "agents: {idle: {provider: python, call: 'idle:answer'}}", BATCH + 10
    ran = project.run(
        fan_out(lanes, top, f"concurrency: {lanes}", "goal: W, agent: idle, tools: []")
    )
    assert (ran.code, ran.json["usage"]["calls"]) == (0, lanes)
    scheduled = [
        sum(event.HasField("activity_task_scheduled_event_attributes") for event in history.events)
        for history in fleet.histories(ran.json["run"])
        if history.workflow_id != f"handrail-{ran.json['run']}"
    ]
    assert (max(scheduled), sum(scheduled) >= lanes) == (BATCH, True)  # one may be sent twice


def test_temporal_sees_ids_only_however_large_or_secret_the_data(project, fleet):
    secret, marker = "ghp_" + "a1B2c3" * 6, "marker-of-the-users-data"
    fleet.worker(SERVICE_TOKEN=secret)
    contract = f"""
        inputs: {{task: string}}
        steps:
          leak:
            run: echo {marker} $SERVICE_TOKEN; printf %s $SERVICE_TOKEN > @DIR@/seen
            pass_env: [SERVICE_TOKEN]
          big: {{goal: "{{{{ inputs.task }}}}", output: {{text: string}}}}
          go: {{ask: "{marker}?", output: {{word: string}}}}
          last: {{run: "echo {marker}; false", retries: 0}}
    """
    text = f"{marker} " * 110_000  # past the 2 MB of a payload
    project.run(contract, "-i", f"task={marker}", script={"big": [{"answer": {"text": text}}]})
    ran = handrail("answer", "last", marker, "--json")
    assert (ran.code, ran.steps["big"]["output"]) == (1, {"text": text})
    assert (project.folder / "seen").read_text() == secret

    histories = fleet.histories(ran.json["run"])
    payloads = re.findall(r'"data": "([^"]*)"', "".join(each.to_json() for each in histories))
    assert payloads and max(map(len, payloads)) < 200
    held = b"".join(path.read_bytes() for path in fleet.cluster.folder.glob("temporal.db*"))
    assert ran.json["run"].encode() in held
    for text in (secret, marker, fleet.cluster.password, str(project.repo)):
        assert text.encode() not in held
    stored = fleet.sql("SELECT body FROM handrail.events UNION SELECT body FROM handrail.evidence")
    assert not any(secret.encode() in body for (body,) in stored)
