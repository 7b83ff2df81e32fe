"""Each way in which a scenario could pass without having tested what it says."""

import pytest
from support.harness import handrail

CONTRACT = """
    workspace: none
    inputs: {n: "integer?"}
    steps:
      first:
        goal: One
        output: {count: integer, tags: list(string)}
        done: [{name: small, assert: output.count < 30}]
      each: {for_each: [a], steps: {inner: {run: "true"}}}
      never: {run: "true", when: inputs.n == 1, done: [{name: gate, run: "true"}]}
"""
FIRST = "answer: {count: 1, tags: [x, y]}"


def scenario(script=f"first: {{{FIRST}}}", expect="", more=""):
    return f"""
        scenarios:
          it:
            script: {{{script}}}
            expect: {{status: succeeded, {expect}}}
            {more}
    """


def test_the_base_passes(scenarios):
    expect = "calls: 1, error: null, steps: {first: {output: {tags: [x, y]}}, never: skipped}"
    assert scenarios(CONTRACT, scenario(expect=expect)).code == 0


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "the file must be a mapping"),
        ("scenarios: {}", 1, "there is no scenario"),
        ("scenarios:\n  it: {}", 2, 'missing key "expect"'),
        ("scenarios:\n  it:\n    expect: {}", 3, 'missing key "status"'),
        ("contract: gone.yaml\nscenarios: {}", 1, "no such contract file"),
        ("scenarios: {}\nagent: codx", 2, 'did you mean "codex"'),
        ("scenarios: {}\nrepo: gone", 2, "is not a folder"),
        (scenario(more="expcet: {}"), 5, 'unknown key "expcet"'),
        (scenario(more="expect: {status: failed}"), 5, 'duplicate key "expect"'),
        (scenario(more="inputs: {m: 1}"), 5, "input m"),
        (scenario(more="files: {../x: y}"), 5, "is not the path of a file"),
        (scenario(more="then: [{do: resume, budget: {call: 1}}]"), 5, 'did you mean "calls"'),
        (scenario("frist: {}"), 3, 'unknown step "frist"; did you mean "first"?'),
        (scenario("inner: {}"), 3, 'unknown step "inner"'),
        (scenario("finally: {}"), 3, 'unknown step "finally"'),
        (scenario("first:compensate: {}"), 3, "has no compensation"),
        (scenario("first: {anwser: {}}"), 3, 'did you mean "answer"'),
        (scenario("first: {exit: 1}"), 3, 'an agent step takes no "exit"'),
        (scenario("first: {fault: rate_limit}"), 3, 'did you mean "rate_limited"'),
        (scenario("first: {fault: quota, answer: x}"), 3, "not both"),
        (scenario("never: {fault: quota}"), 3, "unknown fault"),
        (scenario("first: {tools: [{}]}"), 3, "one call"),
        (scenario("first: {takes: soon}"), 3, "not a duration"),
        (scenario("first: {gates: {small: {exit: 0}}}"), 3, 'gate "small"'),
        (scenario("first: {expect: {}}"), 3, "this expectation is empty"),
        (scenario("first: {expect: }"), 3, "must be a mapping"),
        (scenario(expect="steps: {}"), 4, "this expectation is empty"),
        (scenario(expect="steps: {first: {}}"), 4, "this expectation is empty"),
        (scenario(expect="steps: {frist: skipped}"), 4, 'unknown step "frist"'),
        (scenario(expect="files: {a: null}"), 4, "has no files"),
    ],
)
def test_a_bad_file_is_refused_at_its_line(scenarios, text, line, words):
    ran = scenarios(CONTRACT, text)
    assert (ran.code, ran.out) == (2, "")
    assert any(f"flow.test.yaml:{line}: " in each and words in each for each in ran.err.split("\n"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (scenario(""), "first has no script for attempt 1"),
        (scenario("first: {answer: {count: 99, tags: []}}"), "no script for attempt 2"),
        (scenario(f"first: [{{{FIRST}}}, {{}}]"), "attempt 2: this script was never used"),
        (scenario(f"first: {{{FIRST}}}, never: {{}}"), "never used"),
        (scenario(f"first: {{{FIRST}}}, 'each[b].inner': {{}}"), "never used"),
        (scenario(f"first: {{{FIRST}}}, 'each[a].inner': []"), "no script for attempt 1"),
        (scenario(f"first: {{{FIRST}, reply: x}}"), '"reply" was never used'),
        (scenario(f"first: {{{FIRST}, write: {{a: b}}}}"), "no checkout"),
        (scenario(f"first: {{{FIRST}, expect: {{error: gate_failed}}}}"), "got null"),
        (scenario(f"first: {{{FIRST}, expect: {{envelope: {{}}}}}}"), "envelope: expected {}"),
        (scenario(f"first: {{{FIRST}, expect: {{envelope: {{gaol: null}}}}}}"), 'mean "goal"'),
        (scenario(f"first: {{{FIRST}, expect: {{envelope: {{contains: ''}}}}}}"), "expected"),
        (scenario(expect="calls: 0"), "calls: expected 0, got 1"),
        (scenario(expect="compensated: [first]"), "got []"),
        (scenario(expect="steps: {'each[b].inner': pending}"), "has no step each[b].inner"),
        (scenario(expect="steps: {'each[*].inner': failed}"), "each[a].inner: status"),
        (scenario(expect="steps: {first: {output: {count: true}}}"), "expected true, got 1"),
        (scenario(expect="steps: {first: {output: {tags: [x]}}}"), "output.tags"),
        (scenario(more="then: [retry]"), "there is nothing to retry"),
        (
            scenario(
                f"first: {{{FIRST}}}, never: {{gates: {{gate: [{{}}, {{}}]}}}}",
                more="inputs: {n: 1}",
            ),
            '"gate" was never used',
        ),
        (
            scenario(f"first: [{{answer: x, expect: {{error: invalid}}}}, {{{FIRST}}}]"),
            'expected "invalid", got validation_error: invalid_json',
        ),
    ],
)
def test_a_scenario_that_is_wrong_fails(scenarios, text, words):
    ran = scenarios(CONTRACT, text)
    assert ran.code == 1
    assert words in ran.out


def test_finding_nothing_is_an_error(scenarios, tmp_path):
    assert scenarios(CONTRACT, scenario(), "-k", "other").code == 2
    (tmp_path / "empty").mkdir()
    for path in ("empty", "gone.test.yaml"):
        ran = handrail("test", tmp_path, tmp_path / path)
        assert (ran.code, ran.out) == (2, "")
        assert path in ran.err
    contract = (tmp_path / "flow.yaml").rename(tmp_path / "flow.yml")
    (tmp_path / "flow.test.yaml").rename(tmp_path / "flow.test.yml")
    assert handrail("test", contract).code == 0
    (tmp_path / "flow.test.yml").unlink()
    ran = handrail("test", contract)
    assert (ran.code, "is a contract, with no scenario" in ran.err) == (2, True)


def test_a_folder_is_not_taken_for_absent(scenarios):
    ran = scenarios(
        "steps: {build: {run: mkdir out; touch out/a}}",
        "scenarios: {it: {expect: {status: succeeded, files: {out: null, ou: null}}}}",
    )
    assert (ran.code, ran.out.count("error:"), "files.out is a folder" in ran.out) == (1, 1, True)


def test_a_patch_must_apply_and_a_file_must_stay_inside(scenarios, tmp_path):
    ran = scenarios(
        "steps: {link: {run: ln -s @DIR@ out}, edit: {goal: x, tools: [write]}}",
        """
        scenarios:
          patch:
            script: {edit: {patch: "--- a/gone\\n+++ b/gone\\n@@ -1 +1 @@\\n-a\\n+b\\n"}}
            expect: {status: paused}
          link:
            script: {edit: {write: {out/escaped: x}}}
            expect: {status: paused}
        """,
    )
    assert "flow.test.yaml:3: error: the patch does not apply" in ran.out
    assert "flow.test.yaml:6: error: out/escaped lies beyond a link" in ran.out
    assert not (tmp_path / "escaped").exists()
