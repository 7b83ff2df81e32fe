"""What an agent receives, and what it must hand back."""

import uuid

import pytest
from support.harness import handrail

PLAN_THEN_WORK = """
    name: relay
    version: 3
    roles:
      planner: {tools: [read]}
      builder: {tools: [read, write]}
    steps:
      plan: {role: planner, goal: Plan, output: {work: handoff}}
      build:
        role: builder
        handoff: steps.plan.output.work
        constraints: [no schema changes]
        done: [{max_files: 2}]
"""
WORK = {
    "goal": "Add {{ inputs.x }} $(touch pwned)",
    "constraints": ["be brief"],
    "artifacts": ["a.txt"],
    "done_criteria": ["touch pwned"],
}
ORDER = """
    workspace: none
    steps:
      read: {goal: Read, output: {order_id: string, price: number}, retries: 0}
"""


def test_a_written_handoff_adds_to_the_contract_and_stays_text(project):
    ran = project.run(PLAN_THEN_WORK, script={"plan": [{"answer": {"work": WORK}}]})
    assert ran.code == 0
    first, envelope = project.calls()
    assert uuid.UUID(envelope.pop("handoff_id")) != uuid.UUID(first["handoff_id"])
    assert "status" in envelope.pop("output_schema")["properties"]
    assert envelope == {
        "correlation_id": ran.json["run"],
        "contract": {"name": "relay", "version": 3, "hash": ran.json["contract"]["hash"]},
        "step": "build",
        "attempt": 1,
        "from_agent": "planner",
        "to_agent": "builder",
        "goal": WORK["goal"],
        "constraints": ["no schema changes", "be brief"],
        "artifacts": ["a.txt"],
        "done_criteria": ["at most 2 files changed", "touch pwned"],
        "state_version": 1,
        "input": {},
        "item": None,
        "feedback": [],
        "gates": [{"name": "at most 2 files changed", "kind": "max_files", "command": None}],
        "notes": [],
    }
    verdicts = [e for e in project.events() if e["type"] == "attempt_finished"]
    assert verdicts[-1]["unchecked"] == ["touch pwned"]


@pytest.mark.parametrize("key", WORK)
def test_a_handoff_with_a_missing_key_fails_its_writer(project, key):
    work = {k: v for k, v in WORK.items() if k != key}
    ran = project.run(PLAN_THEN_WORK, script={"plan": [{"answer": {"work": work}}]})
    assert (ran.code, ran.error) == (1, f"validation_error: missing_field=work.{key}")
    assert [call["step"] for call in project.calls()] == ["plan", "plan"]


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        ({"price": 1}, "missing_field"),
        ({"order_id": "a", "price": "0.9"}, "wrong_type"),
        ({"order_id": "a", "price": 1, "status": "done"}, "invalid_value"),
        ('{"status": "success", "order_id": "a", "price": NaN}', "invalid_json"),
        ("", "no_answer"),
        ({"status": "needs_input"}, "missing_field"),
        ({"status": "failed", "summary": "no"}, "agent_failed"),
        ({"status": "partial", "order_id": "a", "price": 1}, "agent_partial"),
    ],
)
def test_a_bad_answer_is_a_typed_failure(project, answer, code):
    ran = project.run(ORDER, script={"read": [{"answer": answer}]})
    assert (ran.code, ran.json["error"]["code"]) == (1, code)


def test_a_good_answer_from_a_program_that_exits_non_zero_is_no_success(project):
    ran = project.run(
        ORDER, script={"read": [{"answer": {"order_id": "a", "price": 1}, "exit": 3}]}
    )
    assert (ran.code, ran.json["error"]["kind"]) == (1, "tool_error")


def test_fences_and_a_trailing_comma_are_repaired_for_free(project):
    text = 'Here:\n```json\n{"status": "ready", "order_id": "a", "price": 1,}\n```'
    ran = project.run(ORDER, script={"read": [{"answer": text}]})
    assert ran.steps["read"]["output"] == {"order_id": "a", "price": 1}
    assert len(project.calls()) == 1


def test_a_tagged_union_admits_exactly_one_action(project):
    contract = """
        workspace: none
        steps:
          act:
            goal: Act
            retries: {format: 2}
            output_schema:
              oneOf:
                - type: object
                  properties: {action: {const: refund}, amount: {type: number}}
                  required: [action, amount]
                  additionalProperties: false
                - type: object
                  properties: {action: {const: close}}
                  required: [action]
                  additionalProperties: false
    """
    answers = [{"action": "delete"}, {"action": "close", "amount": 1}, {"action": "close"}]
    ran = project.run(contract, script={"act": [{"answer": each} for each in answers]})
    assert (ran.code, ran.steps["act"]["output"]) == (0, {"action": "close"})
    assert len(project.calls()) == 3


def test_a_retry_is_told_the_gates_output_and_the_rejected_diff_within_a_size(project):
    contract = """
        steps:
          work:
            goal: Work
            tools: [write]
            done: [{name: tests pass, run: "seq 100000; grep -q right a.txt"}]
    """
    script = {"work": [{"write": {"a.txt": "wrong\n" * 9000}}, {"write": {"a.txt": "right"}}]}
    assert project.run(contract, script=script).code == 0
    (told,) = project.calls()[1]["feedback"]
    assert told["message"] == 'eval_error: gate_failed gate="tests pass"'
    assert "exited with 1" in told["hint"]
    assert "\n100000\n" in told["detail"] and "+wrong" in told["detail"]
    assert len(told["detail"]) < 2 * 8_000 + 200


def test_no_agent_is_picked_unasked(project):
    ran = handrail("run", project.contract("steps: {a: {goal: Go}}"), "--repo", project.repo)
    assert ran.code == 2 and "--agent" in ran.err


@pytest.mark.parametrize(("said", "code"), [("partial", 1), ("ready", 0), ("success", 0)])
def test_a_declared_status_is_part_of_the_output(project, said, code):
    contract = """
        workspace: none
        steps:
          work:
            goal: Work
            partial: accept
            output: {status: [ready, partial]}
            next: [{when: output.status != 'ready', to: fail}]
    """
    assert project.run(contract, script={"work": [{"answer": {"status": said}}]}).code == code


def test_an_enum_with_a_default_and_an_argv_in_finally(project):
    contract = """
        workspace: none
        inputs: {level: {type: [low, high], default: low}}
        steps: {work: {goal: Work}}
        finally: [[touch, "@DIR@/{{ inputs.level }}"]]
    """
    assert project.run(contract).code == 0 and (project.folder / "low").exists()
    assert project.run(contract, "-i", "level=middle").code == 2
