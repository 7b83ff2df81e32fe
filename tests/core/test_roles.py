"""A role's limits, checked against the real diff and the tool log."""

import pytest

from handrail.evals.role import role_violation
from handrail.records.facts import Diff, ToolUse
from handrail.records.specs import Permissions

FILES = {"src/a.py": "a\n", "src/lock.txt": "l\n", "tests/test_a.py": "t\n", "README": "r\n"}
LIMITED = "{tools: [read, write], write: /src/**, create: /tests/**, protect: lock.txt}"


def contract(role):
    return f"""
        roles: {{writer: {role}}}
        steps:
          work: {{role: writer, goal: Work, retries: 0}}
    """


def test_a_read_only_role_that_writes_is_a_breach(project):
    project.commit(FILES)
    ran = project.run(contract("{}"), script={"work": [{"write": {"README": "x"}}]})
    assert ran.error == "contract_error: role_violation agent=writer tool=filesystem_write"


@pytest.mark.parametrize(
    ("change", "path"),
    [
        ("echo x > src/a.py; echo x > tests/test_new.py", None),
        ("echo x > tests/test_a.py", "tests/test_a.py"),
        ("rm tests/test_a.py", "tests/test_a.py"),
        ("mv tests/test_a.py src/test_a.py", "tests/test_a.py"),
        ("chmod +x README", "README"),
        ("echo x > src/lock.txt", "src/lock.txt"),
        ("echo x > src/../new", "new"),
        ("ln -s .. src/up; echo x > src/up/README", "README"),
    ],
)
def test_globs_limit_the_real_diff(project, change, path):
    project.commit(FILES)
    ran = project.run(contract(LIMITED), script={"work": [{"sh": change}]})
    assert (ran.json["error"] or {"fields": {}})["fields"].get("path") == path
    assert ran.code == (1 if path else 0)


def test_read_globs_limit_the_checkout_and_a_write_outside_is_still_seen(project):
    project.commit(FILES)
    role = "{tools: [read, write], read: /src/**, write: /src/**}"
    look = f"ls > {project.folder}/seen; echo x > README"
    ran = project.run(contract(role), script={"work": [{"sh": look}]})
    assert (project.folder / "seen").read_text() == "src\n"
    assert ran.json["error"]["fields"]["path"] == "README"


def test_a_role_with_no_tools_gets_no_checkout(project):
    project.commit(FILES)
    look = f"ls -A > {project.folder}/seen"
    assert project.run(contract("{tools: []}"), script={"work": [{"sh": look}]}).code == 0
    assert (project.folder / "seen").read_text() == ""


@pytest.mark.parametrize(("said", "code"), [(["./src/a.py"], 0), ([], 1), (["src/a.py", "b"], 1)])
def test_files_modified_must_equal_the_real_diff(project, said, code):
    project.commit(FILES)
    call = {"write": {"src/a.py": "x"}, "answer": {"files_modified": said}}
    assert project.run(contract(LIMITED), script={"work": [call]}).code == code


@pytest.mark.parametrize(
    ("uses", "tool"),
    [
        ([ToolUse("shell", "sh", "pytest -q"), ToolUse("mcp", "notes/read")], None),
        ([ToolUse("shell", "sh", "pytest -q; rm -r x")], "shell"),
        ([ToolUse("shell", "sh", "pytest $(rm -r x)")], "shell"),
        ([ToolUse("shell", "sh")], "shell"),
        ([ToolUse("mcp", "notes/delete")], "mcp:notes/delete"),
        ([ToolUse("web", "fetch")], "web"),
        ([ToolUse("subagent", "Task")], "subagent"),
        ([ToolUse("write", "Edit", paths=("a",), denied=True)], "filesystem_write"),
        ([ToolUse("read", "Read")] * 3, "max_tool_calls"),
    ],
)
def test_the_tool_log_is_held_to_the_role(uses, tool):
    tools = ("read", "shell", "mcp:notes/read")
    role = Permissions(tools, commands=("pytest",), max_tool_calls=2)
    breach = role_violation("writer", role, uses, Diff(), ())
    assert (breach and breach.fields["tool"]) == tool


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("app/[id]/page.test.ts", "role_violation"),
        ("[z-a].txt", "role_violation"),
        ("#notes", "role_violation"),
        ("!", "bad_expression"),
    ],
)
def test_an_oddly_named_file_from_an_earlier_diff_is_protected(project, name, code):
    contract = """
        steps:
          test: {goal: Test, tools: [write]}
          work: {goal: Work, tools: [write], protect: "{{ steps.test.diff.added }}", retries: 0}
    """
    script = {"test": [{"write": {name: "strict"}}], "work": [{"write": {name: "weak"}}]}
    assert project.run(contract, script=script).json["error"]["code"] == code
