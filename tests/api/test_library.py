"""The Python API."""

import asyncio
import os

import pytest
from support.harness import handrail as cli
from support.harness import wait_for

import handrail

DOUBLE = {
    "workspace": "none",
    "inputs": {"n": "integer"},
    "agents": {"doubler": {"provider": "python", "call": "doubler:double"}},
    "steps": {
        "double": {
            "agent": "doubler",
            "goal": "Double it",
            "input": {"n": "inputs.n"},
            "output": {"n": "integer"},
            "done": [{"assert": "output.n < 10"}],
        }
    },
    "outputs": {"n": "steps.double.output.n"},
}


@pytest.fixture
def folder(tmp_path):
    code = "def double(e):\n    return {'status': 'success', 'n': 2 * e['input']['n']}\n"
    (tmp_path / "doubler.py").write_text(code)
    return tmp_path


def test_a_run_gives_a_result_whether_it_succeeds_or_fails(folder):
    workflow = handrail.load(DOUBLE)
    good = handrail.run(workflow, {"n": 2}, repo=folder)
    bad = asyncio.run(handrail.run_async(workflow, {"n": 5}, repo=folder))
    assert (good.ok, good.outputs, good.usage.calls) == (True, {"n": 4}, 1)
    assert (bad.ok, bad.error.code, bad.outputs) == (False, "gate_failed", {})


def test_a_bad_contract_or_input_raises_and_runs_nothing(folder):
    with pytest.raises(handrail.ContractError, match="goal"):
        handrail.load({"steps": {"a": {"gaol": "Go"}}})
    with pytest.raises(handrail.HandrailError, match="n"):
        handrail.run(DOUBLE, {"n": "2"}, repo=folder)
    assert cli("runs", "--json").json == []


def test_cancelling_the_task_ends_the_process_and_leaves_the_run_to_resume(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pid = tmp_path / "pid"
    hang_once = f"test -e {pid} || {{ echo $$ > {pid}; exec sleep 600; }}"
    contract = {"workspace": "none", "steps": {"a": {"run": hang_once}}}

    async def cancel():
        task = asyncio.create_task(handrail.run_async(contract, repo=tmp_path))
        await asyncio.to_thread(wait_for, lambda: pid.exists() and pid.read_text())
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancel())
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)
    assert cli("resume", "last").code == 0


def test_a_run_is_taken_further_by_its_id(project):
    contract = project.contract("""
        budget: {calls: 0}
        steps:
          work: {goal: Work, tools: [read, write], retries: 0}
          approve: {ask: Well?, output: {stars: integer}}
        outputs: {stars: steps.approve.output.stars}
    """)
    project.script({"work": [{"exit": 1}, {"write": {"a.txt": "a"}}]})
    run = handrail.run(contract, repo=project.repo, agent=project.agent).run
    assert handrail.show(run).status == "paused"
    assert handrail.resume(run, budget={"calls": 2}).status == "failed"
    assert handrail.retry(run).status == "needs_input"
    with pytest.raises(handrail.HandrailError, match="stars"):
        handrail.answer(run, {"stars": "five"})
    assert handrail.answer(run, {"stars": 5}).outputs == {"stars": 5}
    assert b"+a" in handrail.diff(run)
    assert handrail.apply(run) == ["a.txt"]
    assert (project.repo / "a.txt").read_text() == "a"

    other = handrail.run(contract, repo=project.repo, agent=project.agent).run
    assert handrail.cancel(other).status == "cancelled"
    with pytest.raises(handrail.HandrailError, match="nothing-like-it"):
        handrail.show("nothing-like-it")


def test_every_public_name_can_be_imported():
    assert [getattr(handrail, name).__name__ for name in handrail.__all__] == handrail.__all__
