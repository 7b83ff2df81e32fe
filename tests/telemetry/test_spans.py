"""Spans, as an OTLP receiver gets them."""

import subprocess
import sys
import threading

import pytest
from support.harness import handrail, wait_for
from support.otlp import Receiver, attributes
from support.stand_in import answer, run_with

from handrail.agents.base import AgentResult, ToolCall
from handrail.records.facts import ToolUse

SMALL = "workspace: none\nsteps: {one: {run: 'true'}}\n"


@pytest.fixture
def receiver(monkeypatch):
    with Receiver(monkeypatch) as receiver:
        yield receiver


def paths(receiver):
    """Each span under its ancestors. There must be one trace, no orphan and no duplicate."""
    spans = {span.span_id: span for span in receiver.spans}
    assert len(spans) == len(receiver.spans)
    assert len({span.trace_id for span in spans.values()}) == 1

    def path(span):
        assert span.start_time_unix_nano <= span.end_time_unix_nano
        above = f"{path(spans[span.parent_span_id])} > " if span.parent_span_id else ""
        return above + span.name

    return [path(span).removeprefix("invoke_workflow contract > ") for span in spans.values()]


def test_run_step_attempt_tool_call_and_eval(project, receiver):
    contract = """
        workspace: none
        agents: {main: {provider: codex, model: small}}
        roles: {writer: {agent: main, tools: [web]}, critic: {agent: main, tools: []}}
        steps:
          each:
            for_each: ["a[1].b:c"]
            steps:
              write:
                role: writer
                goal: Write
                done: [{name: tests, run: "true"}, {name: review, judge: critic, min: 0.5}]
    """

    def model(call):
        if call.step.endswith(":judge"):
            return AgentResult('{"status": "success", "score": 0.75, "reason": "fair"}')
        if call.attempt == 1:
            return AgentResult('{"status": "failed", "summary": "Traceback: private words"}')
        return answer(usd=0.5, model="small-1", tool_calls=[ToolCall(ToolUse("web", "search"))])

    run_with(project, contract, model)
    attempt = "step each > step write > invoke_agent writer"
    found = paths(receiver)
    assert found.count(attempt) == 2
    assert f"{attempt} > execute_tool search" in found
    assert f"{attempt} > step write:judge > invoke_agent critic > eval format" in found
    failed, passed = (s for s in receiver.spans if s.name == "invoke_agent writer")
    assert (failed.status.code, failed.status.message) == (2, "eval_error: agent_failed")
    assert not passed.status.code
    assert "gen_ai.usage.input_tokens" not in attributes(failed)
    expected = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "small",
        "gen_ai.response.model": "small-1",
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.output_tokens": 20,
        "handrail.usd": 0.5,
        "handrail.attempt": 2,
    }
    assert attributes(passed).items() >= expected.items()
    evals = {attributes(s).get("gen_ai.evaluation.name"): s for s in receiver.spans}
    assert attributes(evals["review"])["gen_ai.evaluation.score.value"] == 0.75
    assert attributes(evals["status"])["gen_ai.evaluation.score.label"] == "fail"
    assert evals["tests"].start_time_unix_nano < evals["tests"].end_time_unix_nano
    assert attributes(receiver.resources[0].resource)["service.name"] == "handrail"
    assert b"private words" not in b"".join(receiver.bodies)


def test_a_run_that_waits_fails_and_is_retried_is_one_trace(project, receiver, monkeypatch):
    monkeypatch.setenv("OTEL_SERVICE_NAME", "nightly")
    contract = """
        workspace: none
        steps:
          first: {run: "true"}
          question: {ask: "Go on?"}
          last: {run: "test -e @DIR@/mended", retries: 0}
    """
    assert project.run(contract).code == 3
    assert "step first" in [span.name for span in receiver.spans]
    assert handrail("answer", "last", "yes").code == 1
    (project.folder / "mended").touch()
    assert handrail("retry", "last").code == 0
    assert handrail("resume", "last").code == 0
    found = paths(receiver)
    assert [found.count(f"step {name}") for name in ("first", "question", "last")] == [1, 1, 1]
    assert "invoke_workflow contract > step last" in found
    roots = [attributes(s) for s in receiver.spans if s.name == "invoke_workflow contract"]
    assert [root["handrail.status"] for root in roots] == ["failed", "succeeded"]
    assert attributes(receiver.resources[0].resource)["service.name"] == "nightly"


@pytest.mark.slow
def test_a_killed_run_and_two_followers_send_each_span_once(project, receiver):
    contract = """
        workspace: none
        steps:
          first: {run: "true"}
          slow: {run: "touch @DIR@/began; until test -e @DIR@/go; do sleep 0.05; done"}
    """
    arguments = project.run_arguments(contract, "--key", "k")
    killed = project.spawn(*arguments)
    wait_for(lambda: (project.folder / "began").exists())
    wait_for(lambda: "step first" in [span.name for span in receiver.spans])
    killed.kill()
    followers = [project.spawn(*arguments) for _ in range(2)]
    wait_for(lambda: any(span.status.code for span in receiver.spans))  # the lost attempt
    (project.folder / "go").touch()
    assert [project.finish(each).code for each in followers] == [0, 0]
    found = paths(receiver)
    assert [found.count(p) for p in ("step first", "step slow", "step slow > attempt")] == [1, 1, 2]


def test_no_span_of_a_wide_run_is_dropped(project, receiver):
    lanes = {"for_each": list(range(500)), "steps": {"one": {"goal": "Go", "tools": []}}}
    contract = {"workspace": "none", "defaults": {"agent": "codex"}, "steps": {"each": lanes}}
    run_with(project, contract, lambda _: answer())
    assert len(paths(receiver)) == 500 * 5 + 3


@pytest.mark.parametrize("status", [None, 503, 404])
@pytest.mark.slow
def test_a_dead_collector_fails_nothing_and_loses_nothing(project, receiver, monkeypatch, status):
    receiver.status = status
    with monkeypatch.context() as impatient:
        impatient.delenv("OTEL_EXPORTER_OTLP_TIMEOUT")
        ran = project.run(SMALL)
    assert (ran.code, ran.err.count("warning: the OTLP collector")) == (0, 1)
    receiver.status = 200
    assert "warning" not in handrail("resume", "last").err
    assert "step one > attempt" in paths(receiver)


@pytest.mark.slow
def test_a_post_that_outlasts_the_run_is_left_for_resume(project, receiver, monkeypatch):
    run_has_left = threading.Event()
    with monkeypatch.context() as stalled:
        stalled.delenv("OTEL_EXPORTER_OTLP_TIMEOUT")
        export = "handrail.telemetry.otlp.OTLPSpanExporter.export"
        stalled.setattr(export, lambda *_: run_has_left.wait(60))
        assert "warning: the OTLP collector" in project.run(SMALL).err
    run_has_left.set()
    assert "warning" not in handrail("resume", "last").err
    assert "step one > attempt" in paths(receiver)


@pytest.mark.parametrize(
    ("name", "value", "warning"),
    [
        ("OTEL_SDK_DISABLED", "true", ""),
        ("OTEL_TRACES_EXPORTER", "none", ""),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "must be http/protobuf"),
    ],
)
def test_switched_off(project, receiver, monkeypatch, name, value, warning):
    monkeypatch.setenv(name, value)
    ran = project.run(SMALL)
    assert (ran.code, receiver.spans, "warning" in ran.err) == (0, [], bool(warning))
    assert warning in ran.err


def test_a_missing_extra_names_its_install_command(project, receiver, monkeypatch):
    monkeypatch.delitem(sys.modules, "handrail.telemetry.otlp", raising=False)
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk.trace", None)
    ran = project.run(SMALL)
    assert ran.code == 0
    assert "pip install" in ran.err
    assert "[otel]" in ran.err


def test_nothing_is_imported_when_it_is_off(project):
    command = [sys.executable, "-X", "importtime", "-m", "handrail", *project.run_arguments(SMALL)]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "handrail.runs.driver" in imported
    assert "opentelemetry" not in imported
