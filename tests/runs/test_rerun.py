"""Correct something, and pay only for what it changes."""

import re

import pytest
from support.clock import hold_clock
from support.harness import handrail

import handrail as library

CONTRACT = """
    inputs: {topic: {type: string, default: cats}}
    steps:
      plan: {goal: Plan, output: {plan: string}}
      write:
        goal: "Write of {{ inputs.topic }} by {{ steps.plan.output.plan }}"
        tools: [read, write]
        done: [{run: "echo >> @DIR@/gate-runs; test -f essay"}]
        retries: 0
      check: {goal: Check, done: [{run: test -f esssay}], retries: 0}
"""
MENDED = CONTRACT.replace("esssay", "essay")
SCRIPT = {"plan": [{"answer": {"plan": "heart"}}], "write": [{"write": {"essay": "Purr\n"}}]}


def paid(project):
    return [call["step"] for call in project.calls()]


def rerun(*more, run="last"):
    return handrail("rerun", run, "--json", *more)


def test_a_typo_in_a_gate_costs_no_call_and_every_gate_runs_again(project):
    first = project.run(CONTRACT, script=SCRIPT)
    assert first.code == 1
    project.contract(MENDED)
    project.commit({"later": "The user has moved on"})
    assert "handrail rerun" in handrail("retry", "last").err
    before = paid(project)

    ran = rerun("--budget", "calls=0")
    assert (ran.code, paid(project)) == (0, before)
    assert (ran.json["usage"]["calls"], ran.json["usage"]["reused"]) == (0, 3)
    assert ran.steps["write"]["reused_from"] == first.json["run"]
    assert (project.folder / "gate-runs").read_text() == "\n\n"
    assert "later" not in handrail("diff", "last").out


def test_a_stricter_gate_refuses_the_reused_answer(project):
    assert project.run(MENDED, script=SCRIPT).code == 0
    project.contract(MENDED.replace("test -f essay", "grep Woof essay", 1))
    assert (rerun().steps["write"]["status"], len(paid(project))) == ("failed", 3)


@pytest.mark.parametrize(
    ("more", "again"),
    [
        ([], []),
        (["-i", "topic=dogs"], ["write"]),  # it wrote the same, so the check is reused
        (["--again", "plan"], ["plan"]),
    ],
)
@pytest.mark.slow
def test_only_what_changed_is_paid_for_as_the_dry_run_says(project, more, again):
    project.run(MENDED, script=SCRIPT)
    forecast = rerun("--dry-run", *more).json
    assert (forecast["paid"], len(handrail("runs", "--json").json)) == (again, 1)
    assert rerun(*more).code == 0
    assert paid(project)[3:] == again
    assert not set(forecast["reused"]) & set(again)


def test_the_dry_run_does_not_promise_what_follows_a_new_gate(project):
    project.run(MENDED, script=SCRIPT)
    project.contract(MENDED.replace("test -f essay", "test -s essay", 1))
    forecast = rerun("--dry-run").json
    assert (forecast["reused"], forecast["unknown_after"]) == (["plan", "write"], ["write"])


def test_the_dry_run_says_that_the_same_answers_fail_again(project):
    project.run(CONTRACT, script=SCRIPT)
    assert "It then fails" in handrail("rerun", "last", "--dry-run").out
    assert rerun("--dry-run", "--again", "check").json["fails"] is False


def test_a_rerun_says_how_to_bring_a_persons_patch_along(project):
    contract = "steps:\n  fix: {goal: Fix, tools: [write], done: [{run: grep good a}], retries: 0}"
    project.run(contract, script={"fix": [{"write": {"a": "bad\n"}}]})
    patch = project.folder / "mine.patch"
    patch.write_text(handrail("diff", "last", "--step", "fix").out.replace("+bad", "+good"))
    assert handrail("retry", "last", "--patch", patch).code == 0
    ran = handrail("rerun", "last")
    diff, retry = re.search(
        r"handrail (diff .*) > .* && handrail (.*) mine.patch", ran.err
    ).groups()
    patch.write_text(handrail(*diff.split()).out)
    assert (ran.code, handrail(*retry.split(), patch).code, paid(project)) == (1, 0, ["fix"])


def test_an_unknown_step_to_do_again_is_refused(project):
    project.run(MENDED, script=SCRIPT)
    ran = handrail("rerun", "last", "--again", "wirte")
    assert ran.code == 2 and "write" in ran.err


@pytest.mark.parametrize(
    "call",
    [{"exit": 1}, {"answer": {"note": "ghp_" + "a1B2" * 9}}],
    ids=["a tool failure", "a redacted answer"],
)
def test_a_broken_or_redacted_call_is_made_again(project, call):
    project.run(
        "policy: {secrets: redact}\nsteps: {a: {goal: A, retries: 0}}", script={"a": [call]}
    )
    rerun()
    assert paid(project) == ["a", "a"]


def test_removing_the_run_that_paid_breaks_no_run_that_reused_it(project):
    project.run(MENDED, script=SCRIPT)
    project.contract(MENDED + "      approve: {ask: Well?}")
    waiting = rerun().json["run"]
    assert handrail("gc", "--older-than", "0s").code == 0
    assert [row["run"] for row in handrail("runs", "--json").json] == [waiting]
    assert handrail("answer", waiting, "yes").code == 0
    assert handrail("apply", waiting).code == 0
    assert (project.repo / "essay").read_text() == "Purr\n"
    project.contract(MENDED)
    assert (rerun().code, len(paid(project))) == (0, 3)


def test_a_once_command_that_succeeded_is_not_repeated(project):
    contract = """
        steps:
          send: {run: "echo >> @DIR@/sent", once: true}
          after: {run: "false", retries: 0}
    """
    project.run(contract)
    project.contract(contract.replace('"false"', '"true"'))
    assert (rerun().code, rerun().code) == (0, 0)
    assert (project.folder / "sent").read_text() == "\n"


SENDS = """
    inputs: {to: {type: string, default: ann}}
    steps:
      before: {run: "test -e @DIR@/mended", retries: 0}
      draft: {goal: Draft}
      send: {run: 'echo "$TO" >> @DIR@/sent', env: {TO: "{{ inputs.to }}"}, once: true}
"""


def test_the_same_rerun_twice_repeats_neither_a_call_nor_a_once_command(project):
    first = project.run(SENDS).json["run"]
    (project.folder / "mended").touch()
    assert rerun(run=first).code == 0
    ran = handrail("rerun", first)
    assert (ran.code, "not run again" in ran.out) == (0, True)
    assert (paid(project), (project.folder / "sent").read_text()) == (["draft"], "ann\n")


@pytest.mark.parametrize(("reply", "sent"), [("done", "ann\n"), ("rerun", "ann\nbob\n")])
def test_a_once_command_with_other_inputs_is_not_taken_for_done(project, reply, sent):
    (project.folder / "mended").touch()
    first = project.run(SENDS).json["run"]
    ran = rerun("-i", "to=bob")
    assert (ran.code, first in ran.json["questions"][0]["question"]) == (3, True)
    assert rerun("-i", "to=ann").code == 0  # a question alone casts no doubt on the first run
    assert rerun("-i", "to=bob").code == 3
    assert handrail("answer", "last", reply).code == 0
    assert rerun().code == 0
    assert (project.folder / "sent").read_text() == sent


@pytest.mark.parametrize(
    ("ending", "code", "times"), [("{ touch @DIR@/hangs; sleep 60; }", 3, 1), ("false", 0, 2)]
)
def test_a_once_command_is_repeated_only_if_it_is_known_to_have_failed(
    project, monkeypatch, ending, code, times
):
    hold_clock(monkeypatch, "handrail.system.process", until=(project.folder / "hangs").exists)
    project.run(f"""
        steps:
          send:
            run: echo >> @DIR@/sent; test -e @DIR@/mended || {ending}
            once: true
            timeout: 1s
    """)
    (project.folder / "mended").touch()
    assert (rerun().code, (project.folder / "sent").read_text()) == (code, "\n" * times)


def test_reuse_looks_in_the_whole_store_and_at_the_files_that_a_role_can_see(project):
    contract = """
        steps:
          docs: {goal: Read, read: ["/docs/**"]}
          all: {goal: Read}
          news: {goal: Read, read: ["/docs/**"], tools: [read, web]}
    """
    project.commit({"docs/a": "a", "src/b": "b"})
    project.run(contract)
    project.run("name: unrelated\nsteps: {other: {goal: Other}}")
    project.commit({"src/b": "changed"})
    project.run(contract, "--reuse")
    assert paid(project)[4:] == ["all", "news"]
    rerun()
    assert paid(project)[6:] == []
    project.commit({"docs/a": "changed"})
    project.run(contract, "--reuse")
    assert paid(project)[6:] == ["docs", "all", "news"]


def test_a_retry_that_was_told_of_a_noisy_gate_is_reused_too(project):
    contract = """
        steps:
          work:
            goal: Work
            tools: [read, write]
            done: [{run: 'echo "in $PWD after 0.$$s"; test -f good'}]
    """
    project.run(contract, script={"work": [{"write": {"bad": ""}}, {"write": {"good": ""}}]})
    ran = rerun()
    assert (ran.code, ran.json["usage"]["reused"], len(paid(project))) == (0, 2, 2)


def test_the_library_reruns(project):
    run = project.run(CONTRACT, script=SCRIPT).json["run"]
    result = library.rerun(run, {"topic": "dogs"}, contract=project.contract(MENDED, "new.yaml"))
    assert (result.ok, result.usage.reused, paid(project)[3:]) == (True, 2, ["write"])
