"""The two settings files, the flags of `run`, and which of them wins."""

import pytest
from support.harness import handrail

from handrail.contract.settings import REPO_FILE, repo_settings, user_file, user_settings

WORK = "steps:\n  work: {goal: Work}\n"
TOLD_THE_TEST = "steps:\n  work: {goal: '{{ inputs.test }}'}\n"
THRICE = "steps:\n  a: {goal: A}\n  b: {goal: B}\n  c: {goal: C}\n"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def seen_by(project, command, *flags, keys=""):
    """What a command prints in a checkout."""
    ran = project.run(f"{keys}\nsteps:\n  look: {{run: '({command}) > @DIR@/seen'}}", *flags)
    assert ran.code == 0, ran.err
    return (project.folder / "seen").read_text().split()


@pytest.mark.parametrize(
    ("whose", "text", "said"),
    [
        ("team", "tset: pytest", 'did you mean "test"'),
        ("team", "test: [a, b]", "must be text"),
        ("team", "test: ' '", "must give a command"),
        ("team", "\ttest: a", "not valid YAML"),
        ("team", "agent: codex", "neither choose an agent"),
        ("team", "agents: {a: {provider: codex}}", "neither choose an agent"),
        ("team", "pass_env: [TOKEN]", "nor let a variable through"),
        ("team", "workspace: {setup: [{run: make, pass_env: [TOKEN]}]}", "variable through"),
        ("team", "workspace: {copy: [../secrets]}", "not in the repository"),
        ("team", "policy: {redact: ['(']}", "regular expression"),
        ("team", "audit: {exclude: ['#']}", "not a glob"),
        ("user", "test: pytest", "unknown key"),
        ("user", "agent: codx", "unknown agent"),
        ("user", "agents: {a: {provider: command}}", 'needs "run"'),
        ("user", "pass_env: [TOKEN=hunter2]", "names of variables"),
        ("user", "budget: {time: soon}", "not a duration"),
    ],
)
def test_a_bad_file_is_named_with_its_line_and_nothing_runs(project, whose, text, said):
    path = project.repo / REPO_FILE if whose == "team" else user_file()
    write(path, f"\ufeff# A comment\r\n\r\n{text}\r\n")
    ran = project.run(WORK)
    assert ran.code == 2 and ran.err.startswith(f"{path}:3: error: ") and said in ran.err
    assert "hunter2" not in ran.err and not project.calls()


@pytest.mark.parametrize("flag", ["--copy=/etc", "--pass-env=A=b", "--budget=cals=1", "--from=no"])
def test_a_bad_flag_runs_nothing(project, flag):
    assert project.run(WORK, flag).code == 2 and not project.calls()


def test_a_bom_and_crlf_change_nothing(project):
    team = "test: |\n  make\n  make test\n\nworkspace:\n  copy:\n    - .env\n"
    user = "agent: codex\npass_env:\n  - A\nbudget: {calls: 3}\n"

    def read(saved):
        write(project.repo / REPO_FILE, saved(team))
        write(user_file(), saved(user))
        return repo_settings(project.repo), user_settings()

    clean = read(str)
    assert clean[0].test == "make\nmake test\n" and clean[1].pass_env == ["A"]
    assert read(lambda text: "\ufeff" + text.replace("\n", "\r\n")) == clean


@pytest.mark.parametrize("winner", ["flag", "variable", "contract", "user"])
def test_which_agent_wins(project, monkeypatch, winner):
    order = ["flag", "variable", "contract", "user"]
    given = order[order.index(winner) :]
    answer = write(project.folder / "answer", '{"status": "success"}')
    agents = (
        f"  {name}: {{provider: command, run: 'echo {name} > {answer}.by; cat {answer}'}}\n"
        for name in order
    )
    write(user_file(), "agent: user\nagents:\n" + "".join(agents))
    contract = project.contract(WORK + "defaults: {agent: contract}" * ("contract" in given))
    if "variable" in given:
        monkeypatch.setenv("HANDRAIL_AGENT", "variable")
    flags = ["--agent", "flag"] * ("flag" in given)
    assert handrail("run", contract, "--repo", project.repo, *flags).code == 0
    assert (project.folder / "answer.by").read_text().strip() == winner


@pytest.mark.parametrize(
    ("keys", "flags", "calls"),
    [
        ("", [], 1),
        ("budget: {time: 1h}", [], 1),
        ("budget: {calls: 2}", [], 2),
        ("budget: {calls: 2}", ["--budget", "calls=0"], 0),
        ("budget: {calls: 2}", ["--budget", "calls=none"], 3),
    ],
)
def test_which_budget_wins(project, keys, flags, calls):
    write(user_file(), "budget: {calls: 1}")
    project.run(THRICE + keys, *flags)
    assert len(project.calls()) == calls


def test_which_setup_wins(project):
    project.commit({str(REPO_FILE): "workspace: {setup: echo team > by}"})
    own = "workspace: {setup: echo contract > by}"
    assert seen_by(project, "cat by") == ["team"]
    assert seen_by(project, "cat by", keys=own) == ["contract"]
    assert seen_by(project, "cat by", "--setup", "echo flag > by", keys=own) == ["flag"]


def test_what_to_copy_adds_up(project):
    project.commit({str(REPO_FILE): "workspace: {copy: a.env}", ".gitignore": "*.env"})
    for name in "abcd":
        (project.repo / f"{name}.env").touch()
    seen = seen_by(project, "ls", "--copy", "c.env", keys="workspace: {copy: [b.env]}")
    assert seen == ["a.env", "b.env", "c.env"]


def test_from_starts_at_a_revision(project):
    project.commit({"a": "first"})
    project.commit({"a": "second"})
    (project.repo / "a").write_text("uncommitted")
    assert seen_by(project, "cat a", "--from", "HEAD~", keys="workspace: {from: HEAD}") == ["first"]


def test_only_toolchain_variables_and_those_asked_for_get_through(project, monkeypatch):
    names = ["APP_FLAG", "APP_USER_1", "APP_SECRET", "JAVA_HOME", "GOFLAGS"]
    for name in names:
        monkeypatch.setenv(name, "set")
    write(user_file(), "pass_env: [APP_USER_*]")
    look = f"env | cut -d= -f1 | grep -x -e {' -e '.join(names)} | sort"
    contract = f"""
        workspace: {{setup: "{look} > @DIR@/setup"}}
        steps:
          work: {{goal: Work, done: [run: "{look} > @DIR@/gate"]}}
    """
    script = {"work": [{"sh": f"{look} > {project.folder}/agent"}]}
    assert project.run(contract, "--pass-env", "APP_FLAG", script=script).code == 0
    for who in ("setup", "agent", "gate"):
        seen = (project.folder / who).read_text().split()
        assert seen == ["APP_FLAG", "APP_USER_1", "GOFLAGS", "JAVA_HOME"]


@pytest.mark.parametrize(
    ("declared", "flags", "winner"),
    [
        ("string", [], "team"),
        ("{type: string, default: contract}", [], "contract"),
        ("string", ["-i", "test=flag"], "flag"),
    ],
)
def test_which_test_command_wins(project, declared, flags, winner):
    project.commit({str(REPO_FILE): "test: team"})
    assert project.run(f"inputs: {{test: {declared}}}\n{TOLD_THE_TEST}", *flags).code == 0
    assert project.calls()[0]["goal"] == winner


def test_a_used_contract_gets_the_test_command_and_the_users_agent(project):
    project.commit({str(REPO_FILE): """test: echo "it's" '{{ x }}'"""})
    write(user_file(), f"agent: {project.agent}")
    project.contract("inputs: {test: string}\n" + TOLD_THE_TEST, "child.yaml")
    parent = project.contract("steps:\n  child: {uses: child.yaml}")
    assert handrail("run", parent, "--repo", project.repo).code == 0
    assert project.calls()[0]["goal"] == """echo "it's" '{{ x }}'"""


def test_the_teams_policy_holds(project):
    project.commit({str(REPO_FILE): "policy: {redact: ['acme-[0-9]+']}"})
    contract = "steps:\n  work: {goal: Work, tools: [read, write], retries: 0}"
    ran = project.run(contract, script={"work": [{"write": {"key": "acme-12345"}}]})
    assert ran.code == 1 and "no-secret" in ran.error


def test_a_run_keeps_the_settings_that_it_started_with(project, monkeypatch):
    monkeypatch.setenv("APP_MODE", "user")
    team = write(project.repo / REPO_FILE, "test: team\nworkspace: {setup: echo setup > by}")
    write(user_file(), "pass_env: APP_MODE")
    contract = """
        inputs: {test: string}
        steps:
          ask: {ask: Go on?}
          look: {run: [sh, -c, "echo $0 $(cat by) $APP_MODE > @DIR@/seen", "{{ inputs.test }}"]}
    """
    assert project.run(contract).code == 3
    for path in (team, user_file()):
        path.write_text("[ broken")
    assert handrail("gc").code == 0 and handrail("answer", "last", "yes").code == 0
    assert (project.folder / "seen").read_text() == "team setup user\n"


def test_a_contract_is_found_by_its_name(project):
    project.commit({".handrail/tidy.yaml": WORK, str(REPO_FILE): "test: x"})
    assert project.run("tidy").code == 0 and len(project.calls()) == 1
    assert project.run("settings").code == 2
