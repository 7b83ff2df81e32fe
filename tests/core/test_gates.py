"""Every `done` form, on the frozen candidate."""

import json

import pytest
from support.harness import handrail


def writing(done, more=""):
    return f"""
        policy: {{deprecated: [{{pattern: "$X.utcnow()", language: python, use: now(UTC)}}]}}
        roles: {{critic: {{tools: [read]}}}}
        steps:
          work:
            goal: Work
            tools: [read, write]
            output: {{n: "integer?"}}
            retries: 0
            done: {done}
            {more}
    """


TWO_FILES = {"work": [{"write": {"a.py": "a = 1\nb = 2\n", "b.txt": "b\n"}, "answer": {"n": 2}}]}


@pytest.mark.parametrize(
    ("passes", "fails"),
    [
        ("{run: test -f a.py}", "{run: test -f c.py}"),
        ("{run: exit 3, exit: 3}", "{run: exit 0, exit: [1, 2]}"),
        ("{run: echo 2 passed, matches: '2 passed'}", "{run: echo 0 passed, matches: '2 passed'}"),
        ("{run: [test, '{{ output.n }}', '=', '2']}", "{run: [test, '{{ output.n }}', '=', '3']}"),
        ("{assert: output.n == diff.added | length}", "{assert: \"'c' in diff.patch.split()\"}"),
        ("{min_files: 2}", "{min_files: 3}"),
        ("{max_files: 2}", "{max_files: 1}"),
        ("{max_lines: 3}", "{max_lines: 2}"),
        ("{score: echo 0.9, min: 0.9}", "{score: echo 0.89, min: 0.9}"),
        ("{score: 'echo log; echo 1', min: 1}", "{score: echo nan, min: 0}"),
        ("{score: echo 1, min: 0}", "{score: 'echo 1; exit 1', min: 0}"),
        ("{no_deprecated: '*.py'}", "{no_deprecated: '*.pyy'}"),
        ("{run: 'true', timeout: 60s}", "{run: sleep 60, timeout: 0.2s}"),
        ("{run: 'true'}", "{run: ./missing.sh}"),
    ],
)
def test_each_form_passes_and_fails(project, passes, fails):
    ran = project.run(writing(f"[{passes}, {fails}]"), script=TWO_FILES)
    assert (ran.code, ran.json["error"]["code"]) == (1, "gate_failed")
    (verdict,) = (e for e in project.events() if e["type"] == "attempt_finished")
    assert [each["passed"] for each in verdict["evals"]] == [True, True, True, True, False]
    assert handrail("diff", "last").out == ""


def test_gates_stop_at_the_first_failure(project):
    project.run(writing("[{run: 'false'}, {run: touch @DIR@/second}]"), script=TWO_FILES)
    assert not (project.folder / "second").exists()


def test_a_gate_that_cannot_run_has_not_passed(project):
    ran = project.run(writing("[{run: no-such-tool --check}]"), script=TWO_FILES)
    assert (ran.code, ran.json["error"]["code"]) == (3, "missing_program")


def test_an_ignored_helper_file_cannot_make_a_gate_pass(project):
    project.commit({".gitignore": "helper\n"})
    script = {"work": [{"write": {"helper": "x", "a.txt": "a"}}]}
    assert project.run(writing("[{run: test -f helper}]"), script=script).code == 1


def test_what_a_gate_writes_is_thrown_away(project):
    gates = "[{run: 'echo x > junk; echo x > b.txt'}, {run: 'test ! -e junk && grep -q b b.txt'}]"
    assert project.run(writing(gates), "--apply", script=TWO_FILES).code == 0
    assert sorted(path.name for path in project.repo.iterdir()) == [".git", "a.py", "b.txt"]
    assert (project.repo / "b.txt").read_text() == "b\n"


def test_an_agent_cannot_edit_its_own_gates(project):
    project.commit({"c.yaml": "steps: {work: {goal: Go, tools: [write], done: [{run: 'false'}]}}"})
    loosen = "sed -i s/false/true/ c.yaml $HANDRAIL_REPO/c.yaml"
    assert project.run(project.repo / "c.yaml", script={"work": [{"sh": loosen}]}).code == 1


@pytest.mark.parametrize(
    ("verdict", "code"),
    [
        ({"answer": {"score": 0.8, "reason": "fine"}}, None),
        ({"answer": {"score": 0.7, "reason": "thin"}}, "gate_failed"),
        ({"answer": {"score": 7, "reason": "out of ten"}}, "judge_failed"),
        ({"answer": "looks great"}, "judge_failed"),
        ({"answer": {"score": 1, "reason": "mended"}, "write": {"a.py": ""}}, "judge_failed"),
        ({"answer": {"status": "failed"}}, "judge_failed"),
    ],
)
def test_a_judge_fails_closed(project, verdict, code):
    script = TWO_FILES | {"work:judge": [{"sh": "test -f a.py", **verdict}]}
    ran = project.run(writing("[{judge: critic, min: 0.8}]"), script=script)
    assert (ran.code, (ran.json["error"] or {}).get("code")) == (int(bool(code)), code)
    assert "+a = 1" in project.calls("work:judge")[0]["artifacts"][0]["patch"]
    assert ran.json["usage"]["calls"] == len(project.calls())


def test_a_new_deprecated_call_is_stopped_and_its_hint_goes_back(project):
    old = "old = datetime.utcnow()\n"
    project.commit({"a.py": old})
    tries = [old + "new = datetime.utcnow()\n", old + "# not utcnow()\nnew = datetime.now(UTC)\n"]
    contract = writing("[{run: echo >> @DIR@/gated}]").replace("retries: 0", "")
    ran = project.run(contract, script={"work": [{"write": {"a.py": text}} for text in tries]})
    assert ran.code == 0
    (told,) = project.calls()[1]["feedback"]
    assert told["message"] == "policy_error: no-depr-api file=a.py line=2"
    assert "now(UTC)" in told["hint"]
    assert (project.folder / "gated").read_text() == "\n"


def test_no_deprecated_reads_whole_files(project):
    project.commit({"old.py": "x = datetime.utcnow()\n"})
    ran = project.run(writing("[{no_deprecated: '*.py'}]"), script=TWO_FILES)
    assert ran.error == "policy_error: no-depr-api file=old.py line=1"


def test_a_diff_attribute_or_assume_unchanged_hides_nothing(project):
    project.commit({"a.py": "", ".gitattributes": "* -diff\n"})
    hide = "git update-index --assume-unchanged a.py; echo 'x.utcnow()' > a.py"
    ran = project.run(writing("[]"), script={"work": [{"sh": hide}]})
    assert ran.json["error"]["code"] == "no-depr-api"


@pytest.mark.system_tool
def test_a_sandboxed_gate_sees_the_candidate_and_nothing_of_the_machine(project):
    probe = "test -f a.py && ! touch @DIR@/out && test $(wc -l </proc/net/dev) = 3"
    gate = f"{{run: '{probe}', sandbox: true}}"
    ran = project.run(writing(f"[{gate}]"), script=TWO_FILES)
    assert ran.code == 0, ran.out
    assert not (project.folder / "out").exists()


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("! no-such-tool TODO", 3),
        ("no-such-tool | cat", 3),
        ("./missing.sh | cat", 1),
        ("no-such-tool || true", 0),
    ],
)
def test_the_shell_cannot_hide_that_a_gate_did_not_run(project, script, code):
    assert project.run(writing(f"[{{run: '{script}'}}]"), script=TWO_FILES).code == code


def test_a_steps_timeout_holds_for_its_gates(project):
    contract = "steps: {a: {run: 'true', timeout: 1s, retries: 0, done: [{run: sleep 60}]}}\n"
    assert "command_timeout" in project.run(contract).error


def test_a_gate_sees_nothing_left_beside_the_checkout_and_no_mode_that_git_ignores(project):
    project.commit({"a.py": "a = 1\n"})
    contract = """
        steps:
          work:
            run: touch ../conftest.py b.py; echo >> a.py; chmod 400 a.py b.py
            done: [run: 'test ! -e ../conftest.py && test "$(ls -l | grep -c ^-rw)" = 2']
    """
    assert project.run(contract).code == 0


def test_an_agent_whose_name_is_not_utf8_is_refused(project):
    ran = project.run(writing("[]"), "--agent", "command:echo \udcff")
    assert (ran.code, "must be UTF-8" in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("step", "code"),
    [
        ("run: 'true', done: [run: false | tee log]", 1),
        ("run: 'true', done: [run: [sh, -c, false | tail -n 1]]", 1),
        ("run: 'true', done: [{score: (echo 2; false) | tail -n 1, min: 1}]", 0),
        ("run: false | tee log", 1),
        ("run: false | head -n 1", 0),
    ],
)
def test_a_pipe_hides_no_verdict(project, step, code):
    assert project.run(f"workspace: none\nsteps: {{a: {{retries: 0, {step}}}}}").code == code


@pytest.mark.parametrize(("pattern", "to", "code"), [("^ok$", 1, 0), ("^ok$", 2, 0), ("cut", 1, 1)])
def test_matches_reads_all_of_a_long_output(project, pattern, to, code):
    filler = "awk 'BEGIN { for (i = 0; i < 1500; i++) printf \"%1000d\\n\", i }'"
    gate = json.dumps({"run": f"({filler}; echo ok; {filler}) >&{to}", "matches": pattern})
    contract = f"workspace: none\nsteps: {{a: {{run: 'true', retries: 0, done: [{gate}]}}}}"
    assert project.run(contract).code == code
