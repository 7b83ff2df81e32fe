"""Routes, state, checkpoints and command steps."""

import os

from support.harness import handrail

REVIEW = """
    steps:
      work: {goal: Work, tools: [write]}
      review:
        goal: Review
        artifacts: [run.diff.patch]
        output: {verdict: [approve, revise]}
        next: [{when: output.verdict == 'revise', to: work, max: 2}]
"""
REVISE, APPROVE = ({"answer": {"verdict": word}} for word in ("revise", "approve"))


def test_a_loop_builds_on_its_commits_and_passes_the_verdict_back(project):
    ran = project.run(REVIEW, script={"work": [{"sh": "echo x >> a"}], "review": [REVISE, APPROVE]})
    assert (ran.code, ran.json["state_version"]) == (0, 4)
    assert project.calls("work")[1]["feedback"][0]["detail"] == '{"verdict": "revise"}'
    assert project.calls("review")[1]["artifacts"][0].endswith("+x\n+x\n")


def test_needing_a_loop_once_more_fails_the_run(project):
    ran = project.run(REVIEW, script={"review": [REVISE]})
    assert (ran.code, ran.json["error"]["code"]) == (1, "loop_exhausted")
    assert len(project.calls("work")) == 3


def test_on_failure_routes_on_the_typed_error_and_rolls_back_one_step(project):
    contract = """
        steps:
          first: {run: echo 1 > first}
          risky:
            run: echo 2 > risky
            done: [{name: lint, run: 'false'}]
            on_failure:
              - {when: error.class == 'tool', to: fail}
              - {when: error.code == 'gate_failed', to: mend}
          never: {run: echo 3 > never}
          mend: {goal: "Mend {{ error.fields.gate }}", tools: [write]}
    """
    assert project.run(contract, "--apply").code == 0
    assert sorted(os.listdir(project.repo)) == [".git", "first"]
    assert project.calls()[0]["goal"] == "Mend lint"


def test_when_skips_and_end_and_fail_are_targets(project):
    contract = """
        inputs: {to: [end, fail]}
        steps:
          skipped: {when: 'false', goal: Never, output: {n: integer}}
          fork:
            run: 'true'
            next:
              - {when: inputs.to == 'end', to: end}
              - {when: inputs.to == 'fail', to: fail, reason: "asked to {{ inputs.to }}"}
          after: {goal: Never}
        outputs: {nothing: steps.skipped.output}
    """
    ended, failed = (project.run(contract, "-i", f"to={to}") for to in ("end", "fail"))
    assert (ended.code, ended.json["outputs"]) == (0, {"nothing": None})
    assert (failed.code, failed.json["error"]["fields"]["reason"]) == (1, "asked to fail")
    assert project.calls() == []


def test_invalid_state_rolls_back_state_and_files(project):
    contract = """
        state: {total: {type: integer, minimum: 0, default: 1}}
        steps:
          add:
            goal: Add
            tools: [write]
            output: {n: integer}
            set: {total: state.total + output.n}
            next: [{when: state.total < 5, to: add, max: 3}]
    """
    calls = [{"write": {f"file{n}": ""}, "answer": {"n": n}} for n in (2, -9, 3)]
    ran = project.run(contract, "--apply", script={"add": calls})
    assert (ran.json["state"], ran.json["state_version"]) == ({"total": 6}, 2)
    assert sorted(os.listdir(project.repo)) == [".git", "file2", "file3"]
    assert [call["state_version"] for call in project.calls()] == [0, 1, 1]
    assert "invalid_state" in project.calls()[2]["feedback"][-1]["message"]


def test_a_commands_output_is_typed_and_values_stay_text(project):
    contract = """
        inputs: {text: string}
        steps:
          echo:
            run: printf '{"n":2}'; printf %s "$TEXT" > env
            env: {TEXT: "{{ inputs.text }}"}
            output: {n: integer}
          argv: {run: [sh, -c, 'printf %s "$1" > argv', sh, "{{ inputs.text }}"]}
        outputs: {n: steps.echo.output.n}
    """
    text = "$(touch pwned); {{ 7 * 7 }} 'é"
    assert project.run(contract, "-i", f"text={text}", "--apply").json["outputs"] == {"n": 2}
    assert [(project.repo / name).read_text() for name in ("env", "argv")] == [text, text]
    assert not (project.repo / "pwned").exists()


def test_a_child_gets_only_the_variables_that_it_is_given(project, monkeypatch):
    monkeypatch.setenv("WANTED", "yes")
    monkeypatch.setenv("UNWANTED", "yes")
    project.run("steps:\n  a: {run: env > @DIR@/env, pass_env: [WANTED]}")
    names = {line.split("=")[0] for line in (project.folder / "env").read_text().splitlines()}
    assert {"WANTED", "HANDRAIL_RUN", "HANDRAIL_REPO", "HANDRAIL_IDEMPOTENCY_KEY"} <= names
    assert "UNWANTED" not in names


def test_odd_files_survive_a_rollback_and_an_apply(project):
    project.commit({"old": "moved\n"})
    contract = r"""
        steps:
          make:
            run: |
              printf '\0\1\377' > binary; echo x > tool; chmod +x tool; ln -s tool link
              mv old 'né w'; echo x > "$(printf 'line\nbreak')"; echo x > ./-dash
          spoil: {run: "rm -rf ./*; false", on_failure: end}
    """
    assert project.run(contract).code == 0
    assert sorted(os.listdir(project.repo)) == [".git", "old"]
    assert handrail("apply", "last").code == 0
    names = ["-dash", ".git", "binary", "line\nbreak", "link", "né w", "tool"]
    assert sorted(os.listdir(project.repo)) == names
    assert (project.repo / "binary").read_bytes() == b"\0\1\377"
    assert os.readlink(project.repo / "link") == "tool"
    assert os.access(project.repo / "tool", os.X_OK)


def test_apply_refuses_a_run_that_failed_and_can_commit_to_a_branch(project):
    project.commit({"a": "1\n"})
    project.run("steps:\n  a: {run: echo 2 > a}\n  b: {run: 'false'}")
    assert handrail("apply", "last").code == 2
    assert handrail("apply", "last", "--partial", "--branch", "result").code == 0
    assert project.git("show", "result:a") == "2\n"
    assert (project.repo / "a").read_text() == "1\n"


def test_half_a_surrogate_pair_fails_its_step(project):
    ran = project.run("steps:\n  work:\n    goal: Go {{ '%c' % 55296 }}\n")
    assert (ran.code, ran.json["error"]["code"], project.calls()) == (1, "bad_expression", [])
