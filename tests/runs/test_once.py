import pytest
from runs.helpers import Latch, kill_at, lines, logged
from support.harness import handrail, wait_for


def paying(script, more="once: true", after="true"):
    return f"""
        workspace: none
        inputs: {{order: {{type: string, default: "7"}}}}
        steps:
          pay:
            run: echo $HANDRAIL_IDEMPOTENCY_KEY >> @DIR@/paid; {script}
            {more.replace("; ", chr(10) + " " * 12)}
          after: {{run: "{after}", retries: 0}}
    """


NAMED = 'once: {key: "pay-{{ inputs.order }}"}; output: {receipt: string}'
UNDONE = NAMED + "; compensate: {run: echo refund >> @DIR@/refunds}"
RECEIPT = """echo '{"receipt":"'$HANDRAIL_RUN'"}'"""


@pytest.fixture
def paid(project):
    return lambda: lines(project.folder / "paid")


@pytest.mark.parametrize(("reply", "times"), [("done", 1), ("rerun", 2)])
@pytest.mark.slow
def test_after_a_crash_a_person_says_what_happened(project, paid, reply, times):
    latch = Latch(project)
    kill_at(latch, project.spawn(*project.run_arguments(paying(latch.sh))))
    ran = handrail("resume", "last", "--json")
    assert (ran.code, ran.json["questions"][0]["options"]) == (3, ["done", "rerun", "fail"])
    assert handrail("answer", "last", "fail").code == 1
    assert (handrail("retry", "last").code, len(paid())) == (3, 1)  # it is still not known
    assert handrail("answer", "last", reply).code == 0
    assert (len(paid()), len(set(paid()))) == (times, 1)


def test_after_a_timeout_a_person_gives_the_output(project, paid):
    assert project.run(paying("sleep 60", NAMED + "; timeout: 1s")).code == 3
    assert handrail("answer", "last", "done").code == 2
    ran = handrail("answer", "last", '{"receipt": "r1"}', "--json")
    assert (ran.code, ran.steps["pay"]["output"]) == (0, {"receipt": "r1"})
    assert project.run(paying(RECEIPT, NAMED)).steps["pay"]["output"] == {"receipt": "r1"}
    assert len(paid()) <= 1


@pytest.mark.parametrize("script", ["exit 1", "no-such-program"])
def test_only_a_person_repeats_a_known_failure(project, paid, script):
    assert (project.run(paying(script, "once: true; retries: 3")).code, len(paid())) == (1, 1)
    assert (handrail("retry", "last").code, len(paid())) == (1, 2)


def test_a_failed_gate_is_retried_on_the_recorded_outcome(project, paid):
    contract = paying("echo made > file", "once: true; done: [{run: test -e @DIR@/mended}]")
    assert project.run(contract.replace("workspace: none", "")).code == 1
    (project.folder / "mended").touch()
    assert (handrail("retry", "last").code, len(paid())) == (0, 1)
    assert "+made" in handrail("diff", "last").out


def test_a_named_key_holds_across_runs_and_outlives_them(project, paid):
    first = project.run(paying(RECEIPT, NAMED)).json["run"]
    handrail("gc", "--older-than", "0s")
    assert project.run(paying(RECEIPT, NAMED)).steps["pay"]["output"] == {"receipt": first}
    assert len(paid()) == 1
    assert (project.run(paying(RECEIPT, NAMED), "-i", "order=8").code, len(paid())) == (0, 2)


@pytest.mark.slow
def test_a_second_run_waits_for_the_one_that_has_the_key(project, paid):
    latch = Latch(project)
    arguments = project.run_arguments(paying(f"{latch.sh}; {RECEIPT}", NAMED))
    first = project.spawn(*arguments)
    latch.reached()
    second = project.spawn(*arguments)
    wait_for(lambda: len(handrail("runs").out.splitlines()) == 3)
    wait_for(lambda: logged(project, "command_started"))
    latch.open()
    outputs = [project.finish(process).steps["pay"]["output"] for process in (first, second)]
    assert (outputs[0], len(paid())) == (outputs[1], 1)


def test_a_second_run_asks_if_the_first_died_holding_the_key(project, paid):
    latch = Latch(project)
    contract = paying(f"{latch.sh}; {RECEIPT}", NAMED)
    kill_at(latch, project.spawn(*project.run_arguments(contract)))
    assert (project.run(contract).json["status"], len(paid())) == ("needs_input", 1)


def test_a_compensation_frees_the_key(project, paid):
    assert project.run(paying(RECEIPT, UNDONE, "false")).code == 1
    assert project.run(paying(RECEIPT, UNDONE)).code == 0
    assert (len(paid()), lines(project.folder / "refunds")) == (2, ["refund"])


def test_a_run_does_not_undo_what_another_did_under_the_key(project, paid):
    codes = [
        project.run(paying(RECEIPT, UNDONE, after)).code for after in ("true", "false", "true")
    ]
    assert (codes, len(paid()), lines(project.folder / "refunds")) == ([0, 1, 0], 1, [])


def test_what_another_run_has_undone_is_not_undone_again(project, paid):
    contract = paying(RECEIPT, UNDONE) + "      go: {ask: Go on}"
    for run in [project.run(contract).json["run"] for _ in range(2)]:
        assert handrail("cancel", run).code == 1
    assert (len(paid()), lines(project.folder / "refunds")) == (1, ["refund"])


def test_the_idempotency_key_is_the_same_across_retries_and_resumes(project, paid):
    latch = Latch(project)
    kill_at(
        latch, project.spawn(*project.run_arguments(paying(f"{latch.sh}; false", "retries: 1")))
    )
    assert (handrail("resume", "last").code, handrail("retry", "last").code) == (1, 1)
    assert (len(paid()), len(set(paid()))) == (5, 1)


def test_the_idempotency_key_differs_by_lane_visit_run_and_compensation(project, paid):
    contract = """
        workspace: none
        steps:
          each:
            for_each: [a, b]
            steps:
              pay: {run: echo $HANDRAIL_IDEMPOTENCY_KEY >> @DIR@/paid, compensate: {run: "true"}}
            next: [{to: each, max: 1}]
    """
    project.run(contract)
    handrail("retry", "last")
    project.run(contract)
    assert len(paid()) == len(set(paid())) == 12


@pytest.mark.parametrize("key", ["", "a\nb", "k" * 501])
def test_a_run_key_that_no_store_could_hold_is_refused(project, paid, key):
    assert (project.run(paying("true"), "--key", key).code, paid()) == (2, [])
