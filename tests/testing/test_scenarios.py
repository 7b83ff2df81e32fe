"""What a scenario can script and expect."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from support.harness import COMMAND, handrail

EDIT = """
    steps:
      edit:
        goal: Edit
        tools: [read, write, shell]
        commands: [ls]
        done: [{name: says two, run: grep two a.txt}]
        retries: {logic: 3, tool: 1, backoff: 1h}
"""
OUTSIDE = """
    workspace: none
    agents: {real: {provider: command, run: touch @DIR@/ran}}
    defaults: {agent: real, retries: 0}
    steps:
      pay:
        run: [touch, "@DIR@/ran", "{{ 6 * 7 }}"]
        once: true
        output: {id: string}
        compensate: {run: touch @DIR@/ran}
      think: {goal: Think}
    finally: [touch @DIR@/ran]
"""


def test_git_gates_and_roles_are_real_and_waits_are_skipped(scenarios, handrail_home):
    ran = scenarios(
        EDIT,
        """
        files: {a.txt: "one\\n", gone.txt: x}
        scenarios:
          all of it:
            script:
              edit:
                - {fault: rate_limited, write: {litter: x}}
                - {tools: [{shell: "ls; rm a.txt"}], expect: {error: tool=shell}}
                - {write: {a.txt: "[FAKE SECRET]"}, expect: {error: no-secret file=a.txt}}
                - {write: {a.txt: three}, expect: {error: gate_failed}}
                - write: {gone.txt: null}
                  patch: |
                    --- a/a.txt
                    +++ b/a.txt
                    @@ -1 +1 @@
                    -one
                    +two
                  expect: {error: null, envelope: {attempt: 5, feedback: {contains: +three}}}
            expect:
              status: succeeded
              calls: 5
              changed: [gone.txt, a.txt]
              files: {a.txt: "two\\n", gone.txt: null, litter: null}
              steps: {edit: {attempts: 5}}
        """,
    )
    assert ran.code == 0, ran.out + ran.err
    assert not list(handrail_home.iterdir())


def test_agents_and_outside_effects_never_run(scenarios, tmp_path):
    ran = scenarios(
        OUTSIDE,
        """
        scenarios:
          undone:
            script:
              pay: &paid {stdout: {id: p1}, expect: {command: {run: {contains: "42"}}}}
              think: {answer: {status: failed}, expect: {agent: real}}
            expect: {status: failed, compensated: [pay], steps: {pay: pending}}
          not undone until a retry:
            script:
              pay: [*paid, *paid]
              pay:compensate: [{exit: 1}, {}]
              think: [{fault: crashed}, {}]
              finally: [{exit: 1}, {}]
            then: [retry]
            expect: {status: succeeded, compensated: [pay]}
          a person settles an unknown outcome:
            script:
              pay: {fault: command_timeout, reply: {id: p9}}
              think: {fault: cancel}
            expect: {status: cancelled, steps: {pay: {output: {id: p9}}}}
          once with no script:
            expect: {status: paused}
          an agent with no script:
            script: {pay: *paid}
            expect: {status: paused}
        """,
    )
    assert "3 passed, 2 failed" in ran.out, ran.out + ran.err
    assert "pay has no script for attempt 1" in ran.out
    assert "think has no script for attempt 1" in ran.out
    assert not (tmp_path / "ran").exists()


def test_a_command_that_needs_undoing_never_runs(scenarios, tmp_path):
    contract = OUTSIDE.replace("once: true", "")
    ran = scenarios(contract, "scenarios: {it: {expect: {status: failed}}}")
    assert (ran.code, "pay has no script" in ran.out) == (1, True)
    assert not (tmp_path / "ran").exists()


def test_people_time_and_budgets(scenarios):
    ran = scenarios(
        """
        workspace: none
        budget: {usd: 1, time: 1h}
        steps:
          first: {goal: One}
          approve: {ask: "Go on?", output: {go: boolean}, timeout: 2h}
          second: {goal: Two}
        """,
        """
        scenarios:
          replies:
            script:
              first:
                - answer: {status: needs_input, clarification_request: {question: Which}}
                  reply: this one
                - expect: {envelope: {feedback: {contains: this one}}}
              approve: {reply: false}
              second: {}
            expect: {status: succeeded, steps: {approve: {output: {go: false}}}}
          waits:
            script: {first: {}}
            expect: {status: needs_input, steps: {approve: needs_input, second: pending}}
          expires:
            script: {first: {}, approve: {expires: true}}
            expect: {status: failed, error: question_expired}
          runs out of time:
            script: {first: {takes: 2h}, approve: {reply: true}}
            expect: {status: paused, error: budget=time}
          gets more money:
            script: {first: {usage: {usd: 2}}, approve: {reply: true}, second: {}}
            then: [{do: resume, budget: {usd: 5}}]
            expect: {status: succeeded}
        """,
    )
    assert ran.code == 0, ran.out + ran.err


def test_lanes_take_their_turns_in_item_order(scenarios):
    ran = scenarios(
        """
        steps:
          each:
            for_each: [a, b, c]
            steps:
              fix:
                goal: Fix
                tools: [write]
                done: [{name: ok, run: "true"}, {judge: critic, min: 1}]
        roles: {critic: {tools: []}}
        budget: {calls: 6}
        """,
        """
        scenarios:
          merged:
            script:
              each[*].fix: {}
              each[a].fix: {write: {a: x}}
              each[b].fix: {write: {b: x}}
              each[*].fix:judge: {answer: {score: 1, reason: fine}}
              each: {gates: {ok: {exit: 1}}}
            expect:
              status: failed
              steps: {each: {error: gate=ok}, "each[*].fix": succeeded}
          the lane that fell behind meets the budget:
            script:
              each[*].fix: {}
              each[a].fix: [{answer: prose}, {}]
              each[*].fix:judge: {answer: {score: 1, reason: fine}}
            expect:
              status: paused
              steps: {"each[a].fix": pending, "each[b].fix": succeeded, "each[c].fix": succeeded}
        """,
    )
    assert ran.code == 0, ran.out + ran.err


def test_starting_from_a_commit_leaves_the_repository_alone(scenarios, project):
    project.commit({"a.txt": "two\n", "b.txt": "old"})
    first = project.git("rev-parse", "HEAD").strip()
    project.commit({"a.txt": "later\n"})
    ran = scenarios(
        EDIT,
        f"""
        repo: repo
        commit: "{first}"
        files: {{b.txt: new}}
        scenarios:
          there:
            script: {{edit: {{}}}}
            expect: {{status: succeeded, changed: [], files: {{b.txt: new}}}}
        """,
    )
    assert ran.code == 0, ran.out + ran.err
    assert project.git("status", "--porcelain") == ""


ROUTED = """
    workspace: none
    steps:
      look:
        goal: Look
        output: {again: boolean}
        next: [{when: output.again, to: look, max: 1}]
        on_failure: mend
      mend: {goal: Mend, when: error is not none}
"""
STRAIGHT = """
    scenarios:
      straight:
        script: {look: {answer: {again: false}}}
        expect: {status: succeeded}
"""


def test_untaken_routes_are_named_and_can_fail_the_command(scenarios):
    ran = scenarios(ROUTED, STRAIGHT)
    assert ran.code == 0
    assert [line.strip() for line in ran.out.splitlines() if "not taken" in line] == [
        "not taken, line 6: look next -> look when output.again",
        "not taken, line 7: look on_failure -> mend",
        "not taken, line 8: mend runs",
    ]
    assert scenarios(ROUTED, STRAIGHT, "--all-routes").code == 1


@pytest.mark.slow
def test_the_fault_table(scenarios, tmp_path):
    ran = scenarios(
        OUTSIDE.replace("retries: 0", "retries: 1"),
        "scenarios: {fine: {script: {pay: {stdout: {id: p}}, think: {}}, "
        "expect: {status: succeeded}}}",
        "--faults",
    )
    rows = [" ".join(line.split()) for line in ran.out.splitlines()]
    for row in (
        "pay format failed (invalid_json, compensated) failed (invalid_json, compensated)",
        "pay tool needs_input (pay asks) needs_input (pay asks)",
        "pay blocked paused (missing_program) paused (missing_program)",
        "pay crash needs_input (pay asks) needs_input (pay asks)",
        "think format succeeded failed (invalid_json, compensated)",
        "think tool succeeded failed (provider_timeout, compensated)",
        "think logic succeeded failed (agent_failed, compensated)",
        "think blocked paused (quota) paused (quota)",
        "think crash succeeded paused (keeps_dying)",
    ):
        assert row in rows, ran.out
    assert not (tmp_path / "ran").exists()


def test_the_fault_table_admits_what_no_script_tells(scenarios):
    ran = scenarios(ROUTED, STRAIGHT, "--faults")
    assert "unknown: mend has no script for attempt 1" in ran.out
    assert "no scenario reaches it" in ran.out


def test_junit_holds_each_verdict_and_never_an_old_one(scenarios, tmp_path):
    report = tmp_path / "out/junit.xml"
    odd = '      "<\\e[31m & \\uffff>": {expect: {status: succeeded}}\n'
    ran = scenarios(ROUTED, STRAIGHT + odd, "--junit", report)
    cases = list(ElementTree.parse(report).iter("testcase"))
    assert [len(case) for case in cases] == [0, 1]
    assert "look has no script" in cases[1][0].text
    assert "\x1b" not in ran.out
    assert scenarios(ROUTED, "scenarios: {}", "--junit", report).code == 2
    assert [len(case) for case in ElementTree.parse(report).iter("testcase")] == [1]


@pytest.mark.slow
def test_pytest_runs_scenarios_but_not_from_inside_one(scenarios, tmp_path):
    pytest = [sys.executable, "-m", "pytest", "-q", "-p", "handrail.testing.plugin", str(tmp_path)]
    scenarios(ROUTED, STRAIGHT + "      wrong: {expect: {status: succeeded}}\n")
    done = subprocess.run(pytest, cwd=tmp_path, capture_output=True, text=True)
    assert "1 failed, 1 passed" in done.stdout
    assert "flow.test.yaml:5: error: look has no script" in done.stdout
    ran = scenarios(
        f"steps: {{again: {{run: {[*COMMAND, 'test', str(tmp_path)]}, retries: 0}}}}",
        "scenarios: {refused: {expect: {status: failed, error: exit=2}}}",
    )
    assert ran.code == 0, ran.out


def test_bom_crlf_anchors_odd_names_and_the_c_locale(tmp_path):
    files = {
        "a ü.yaml": 'steps:\n  edit: {goal: x, tools: [write], done: [run: "grep -c é$ é.txt"]}\n',
        "a ü.test.yaml": "scenarios:\n\n  grüß: &base\n    script:\n      edit:\n        write:\n"
        "          é.txt: |\n            é\n    expect: {status: succeeded, changed: [é.txt]}\n"
        "  again: {<<: *base, files: {a b: ü}}\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8-sig", newline="\r\n")
    env = {**os.environ, "LC_ALL": "C"}
    done = subprocess.run([*COMMAND, "test"], cwd=tmp_path, env=env, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b""), done.stdout
    assert "grüß" in done.stdout.decode() and b"2 passed" in done.stdout


@pytest.mark.slow
def test_init_writes_a_contract_that_checks_tests_and_runs(project):
    contract = project.folder / "new flows/a: b.yaml"
    assert handrail("init", contract).code == 0
    assert handrail("check", contract).err == ""
    assert handrail("test", contract, "--all-routes").code == 0
    project.commit({"Makefile": "test:\n\tgrep -q hi a\n"})
    ran = project.run(contract, "-i", "task=x", script={"change": [{"write": {"a": "hi"}}]})
    assert ran.code == 0, ran.err
    contract.unlink()
    assert handrail("init", contract).code == 2
    assert not contract.exists()
