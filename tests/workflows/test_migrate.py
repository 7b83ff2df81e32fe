import pytest
from support.harness import handrail

OLD = "from datetime import datetime\nNOW = datetime.utcnow()\n"
NEW = "from datetime import UTC, datetime\nNOW = datetime.now(UTC)\n"


def migrate(project, packages, script, test='test -s "$PACKAGE/clock.py"'):
    inputs = ("-i", f"packages={packages}", "-i", f"test={test}")
    return project.run("migrate", *inputs, "--apply", script=script)


def test_each_package_is_migrated_in_a_lane_and_the_merge_is_applied(project):
    project.commit(
        {
            "api/clock.py": OLD,
            "api/more.py": OLD,
            "web [x]/clock.py": NEW,
            "web [x]/a.js": "const b = new Buffer('a');\n",
            "other/clock.py": OLD,
        }
    )
    whole = {"api/clock.py": NEW, "api/more.py": NEW}
    script = {
        "each[api].migrate": [
            {"write": {"api/clock.py": NEW}},
            {"write": whole | {"other/clock.py": NEW}},
            {"write": whole},
        ],
        "each[web [x]].migrate": [
            {"write": {"web [x]/a.js": None}},
            {"write": {"web [x]/a.js": "const b = Buffer.from('a');\n"}},
        ],
    }
    ran = migrate(project, "[api, 'web [x]']", script)
    assert ran.code == 0, ran.err
    assert [told["message"] for told in project.calls("each[api].migrate")[2]["feedback"]] == [
        "policy_error: no-depr-api file=api/more.py line=2",
        "contract_error: role_violation agent=migrator tool=filesystem_write path=other/clock.py",
    ]
    changed = project.git("diff", "--name-status").splitlines()
    assert changed == ["M\tapi/clock.py", "M\tapi/more.py", "M\tweb [x]/a.js"]
    assert (project.repo / "api/more.py").read_text() == NEW


@pytest.mark.parametrize("sensitive", ["a", "b"])
@pytest.mark.slow
def test_lanes_that_pass_alone_but_not_together_fail_the_run(project, sensitive):
    project.commit({"a/clock.py": OLD, "b/clock.py": OLD})
    script = {f"each[{name}].migrate": [{"write": {f"{name}/clock.py": NEW}}] for name in "ab"}
    test = f'test "$PACKAGE" != {sensitive} || grep -q utcnow */clock.py'
    ran = migrate(project, "[a, b]", script, test)
    assert (ran.code, len(project.calls())) == (1, 2)
    assert "gate_failed" in ran.error
    assert project.git("status", "--short") == ""


@pytest.mark.parametrize("package", [".", "src/", "./src"])
def test_a_package_may_be_spelt_as_a_shell_would(project, package):
    project.commit({"src/clock.py": OLD})
    script = {"*": [{}, {"write": {"src/clock.py": NEW}}]}
    ran = migrate(project, f"['{package}']", script, "true")
    assert (ran.code, len(project.calls())) == (0, 2), ran.err
    assert (project.repo / "src/clock.py").read_text() == NEW


@pytest.mark.parametrize("unknown", [{}, {"scr/clock.go": "package clock\n"}])
def test_a_misspelt_package_or_one_that_no_rule_covers_does_not_pass(project, unknown):
    project.commit({"src/clock.py": OLD, **unknown})
    ran = migrate(project, "[scr]", {}, "true")
    assert ran.code == 1
    assert "no file that a rule covers matches /scr/**" in str(
        ran.steps["each[scr].migrate"]["error"]
    )


LOGS = {"write": {"a/m.py": "import logging\n"}}


@pytest.mark.parametrize(
    ("attempts", "verdict", "status"),
    [
        ([LOGS], "approve", "succeeded"),  # b needs no change
        ([{}, LOGS], "revise", "succeeded"),
        ([{}], "revise", "failed"),
        ([{}], "approve", "needs_input"),
    ],
)
def test_a_task_of_ones_own_is_not_done_by_doing_nothing(project, attempts, verdict, status):
    project.commit({"a/m.py": "print(1)\n", "b/m.py": "B = 1\n"})
    script = {
        "each[a].migrate": attempts,
        "each[a].verify": [{"answer": {"verdict": verdict, "notes": "m.py"}}],
        "each[b].verify": [{"answer": {"verdict": "approve", "notes": "It has no print"}}],
    }
    inputs = ("-i", "packages=[a, b]", "-i", "test=true", "-i", "task=Log, and do not print")
    assert project.run("migrate", *inputs, script=script).json["status"] == status
    if status == "needs_input":
        assert handrail("answer", "last", "false").code == 1


@pytest.mark.slow
@pytest.mark.parametrize(("called", "verdict"), [("clock.now()", "proved"), ("", "doubtful")])
def test_each_package_is_proved_as_a_refactoring_by_its_own_tests(project, called, verdict):
    old, new = (text.replace("NOW =", "def now(): return") for text in (OLD, NEW))
    checks = {"a/check.py": "import clock; clock.now()", "b/check.py": f"import clock; {called}"}
    project.commit({"a/clock.py": old, "b/clock.py": old, ".gitignore": "__pycache__"} | checks)
    script = {f"each[{name}].migrate": [{"write": {f"{name}/clock.py": new}}] for name in "ab"}
    proof = migrate(project, "[a, b]", script, 'python3 "$PACKAGE/check.py"').json["proof"]
    assert (proof["verdict"], proof["kind"]) == (verdict, "refactor")
    assert [doubt["file"] for doubt in proof["doubts"]] == ([] if called else ["b/clock.py"])


def test_a_task_of_ones_own_needs_no_python_or_node(project):
    project.commit({"guide/a.md": "colour\n"})
    script = {"each[guide].migrate": [{"write": {"guide/a.md": "color\n"}}]}
    inputs = ("packages=[guide]", "test=true", "task=Spell it as in America", "kind=docs")
    ran = project.run("migrate", *(f"--input={each}" for each in inputs), script=script)
    assert (ran.code, ran.json["proof"]["verdict"]) == (0, "proved")
