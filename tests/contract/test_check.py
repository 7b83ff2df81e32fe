"""`handrail check` and `handrail schema`."""

import json
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import jsonschema_rs
import pytest
from support.harness import handrail

from handrail.contract.loading import BUILT_IN_FOLDER, built_in_names
from handrail.contract.reading.yaml_file import parse_yaml

ROOT = Path(__file__).parents[2]
# Each `#!` comment gives, for one problem on its line, pieces of the message between `...`.
BROKEN = r"""
inputs:
  task: strng  #! unknown type "strng" ... "string"?
  n: {type: integer, minimun: 1}  #! keyword "minimun" ... "minimum"?
state:
  count: {type: integer, default: 0}
  size: {type: integer, default: big}  #! the default does not fit
types:
  ticket: {type: string, opened: date}  #! keyword "opened" ... under "properties"
  loop: loop?  #! made of itself
agents:
  script: {provider: command, run: ./agent}
  old: {provider: codex, deprecated: use claude}
  hosted: {provider: api}  #! needs "model"
roles:
  writer: {agent: codex, tools: [read, write, shel]}  #! tool "shel" ... "shell"?
  runner: {agent: script, tools: [shell], commands: [make]}  #! nor detect "commands"
  reader: {agent: cladue}  #! agent "cladue" ... "claude"?
  asker: {tools: ["mcp:notes/read"]}  #! MCP server "notes" ... mcp: {notes:
  picky: {protect: ["[z-a]*"]}  #! is not a glob
  idle: {write: [src]}  #! no effect without the tool "write"
policy:
  redact: ["("]  #! not a valid regular expression
  deprecated:
    - {pattern: "def (", language: python, use: x}  #! can never match ... brackets
    - {pattern: "a()", language: pyton, use: x}  #! can never match ... python
    - {regex: old, files: ["[z-a]"], use: x}  #! can never match ... not a glob
    - pyton  #! pack "pyton" ... "python"?
workspace: {setup: {run: make, timeout: 1m}}  #! setup takes no "timeout"
budjet: {calls: 3}  #! key "budjet" ... "budget"?
steps:
  plan:
    role: writter  #! role "writter" ... "writer"?
    goal: "{{ steps.verify.output.notes }}"  #! "verify" cannot have run yet
    output: {verdict: [approve, revise], notes: string}
    next:
      - when: output.verdict == 'revize'  #! never be 'revize' ... "revise"?
        to: end
      - {when: output.notes == '', to: plan}  #! has no "max" ... max: 2
      - {when: "true", to: verfy}  #! target "verfy" ... "verify"?
      - {to: verify}
      - {to: end}  #! warning ... never taken
  lost:  #! can never be reached
    run: echo {{ inputs.task }}  #! warning ... never templated
  verify:  #! warning ... writes files and has no gate
    role: writer
    goal: Check
    retires: 2  #! key "retires" ... "retries"?
    set: {cont: 1}  #! no field "cont" ... "count"?
    timeout: 5 parsecs  #! not a duration
    goal: Again  #! duplicate key "goal" ... line
  each:
    for_each: [a, b]
    concurrency: 0  #! at least 1
    steps:
      fix:
        role: runner
        goal: "{{ steps.plan.output.note }}"  #! no field "note" ... "notes"?
        set: {count: 1}  #! a lane cannot write state ... steps.each.lanes
        next: plan  #! unknown target "plan"
  last:  #! no-depr-api agent=old ... use claude
    agent: old
    goal: "{{ inputs.task | uper }}"  #! no filter "uper" ... "upper"?
    env: {A: b}  #! "env" cannot stand beside "goal" ... under "agents"
    done:
      - {judge: reader}  #! needs "min"
      - {name: nothing}  #! checks nothing
  count: {goal: Count, output: {status: integer}}  #! part of every answer ... another name
  empty: {description: To do}  #! does nothing
outputs:
  x: steps.fix.output  #! inside a lane ... steps.each.lanes
"""


def test_every_problem_is_reported_at_once_on_its_line_and_nothing_else_is(project):
    path = project.contract(BROKEN)
    lines = enumerate(BROKEN.split("\n"), 1)
    expected = [(number, line.partition("#! ")[2]) for number, line in lines if "#!" in line]
    ran = handrail("check", path)
    assert (ran.code, ran.out) == (2, "")
    for problem, (number, pieces) in zip(ran.err.splitlines(), expected, strict=True):
        assert problem.startswith(f"{path}:{number}: "), ran.err
        assert re.search(".*".join(map(re.escape, pieces.split(" ... "))), problem)
    problems = handrail("check", path, "--json").json["contracts"][0]["problems"]
    assert [problem["line"] for problem in problems] == [number for number, _ in expected]


def test_run_makes_the_same_checks_before_any_call(project):
    contract = """
        steps:
          first: {goal: Go, output: {n: integer}}
          second: {goal: "{{ steps.first.output.m }}"}
    """
    ran = project.run(contract)
    assert (ran.code, project.calls()) == (2, [])
    assert 'contract.yaml:4: error: steps.first.output has no field "m"' in ran.err


def test_a_warning_alone_passes_and_one_bad_file_fails_all(project):
    warned = project.contract("steps: {a: {goal: Go, tools: [read, write]}}")
    ran = handrail("check", warned)
    assert ran.code == 0 and "has no gate" in ran.err
    ran = handrail("check", project.folder / "absent.yaml", warned)
    assert ran.code == 2 and f"{warned}: ok" in ran.out and "no such contract" in ran.err


@pytest.mark.parametrize(
    ("contract", "most"),
    [
        ("steps: {a: {run: make}}", "0"),
        ("steps: {a: {goal: Go}}", "5"),
        ("steps: {a: {goal: Go, retries: 2}}", "3"),
        ("{budget: {calls: 2}, steps: {a: {goal: Go}}}", "2, by the budget (5 without it)"),
        (
            "{defaults: {retries: 0}, steps: {a: {goal: Go}, b: {goal: Go},"
            " c: {goal: Go, on_failure: {to: b, max: 3}}}}",
            "9",
        ),
        (
            "{defaults: {retries: 1}, roles: {j: {}},"
            " steps: {a: {goal: Go, done: [{judge: j, min: 0.5}]}}}",
            "6",
        ),
        (
            "{inputs: {files: list(path)}, steps: {a: {goal: Go, retries: 0},"
            " each: {for_each: inputs.files, steps: {b: {goal: Go}}}}}",
            "1 + 5 x len(inputs.files)",
        ),
    ],
)
def test_the_worst_case(project, contract, most):
    assert f"Agent calls: at most {most}\n" in handrail("check", project.contract(contract)).out


def test_a_run_can_reach_the_worst_case(project):
    contract = """
        workspace: none
        steps:
          a: {goal: Go, retries: 1, on_failure: {to: a, max: 2}}
    """
    predicted = handrail("check", project.contract(contract), "--json").json["contracts"][0]
    project.run(contract, script={"a": [{"answer": {"status": "failed"}}]})
    assert len(project.calls()) == predicted["calls"] == 6


def test_it_says_how_each_agent_holds_each_limit(project):
    path = project.contract("steps: {a: {goal: Go, tools: [read, write], write: [/src]}}")
    assert "No agent yet for a" in handrail("check", path).out
    both = (path, "--agent", "codex,api:some-model")
    codex, api = handrail("check", *both, "--json").json["contracts"][0]["limits"]
    assert "write" in codex["detected"] and "write" in api["prevented"]
    assert re.search(
        r"a on codex\n +prevented: .*\n +only detected: .*write", handrail("check", *both).out
    )


def test_the_graph_shows_lanes_and_routes_and_keeps_text_as_text(project):
    contract = """
        steps:
          each:
            for_each: [1]
            steps: {fix: {run: make}}
            on_failure: fail
          look:
            ask: Good?
            next: [{when: 'output.answer == "<b>"', to: each, max: 2}]
    """
    assert handrail("check", project.contract(contract), "--graph").out == dedent("""\
        flowchart TD
          subgraph s0 ["each (for_each)"]
            s0_0_0["fix (command)"]
          end
          s1["look (question)"]
          s_end(["end"])
          s_fail(["fail"])
          s0 -.->|"on failure"| s_fail
          s0 --> s1
          s1 -->|"output.answer == #34;#60;b#62;#34;<br>max 2"| s0
          s1 --> s_end
    """)


def shown_contracts():
    for name in built_in_names():
        yield pytest.param((BUILT_IN_FOLDER / f"{name}.yaml").read_text("utf-8"), id=name)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        blocks = re.findall(r"(?ms)^( *)```ya?ml\n(.*?)^\1```", page.read_text("utf-8"))
        for number, text in enumerate((dedent(text) for _, text in blocks), 1):
            if re.search(r"(?m)^steps:", text):
                yield pytest.param(text, id=f"{page.name}-{number}")


@pytest.fixture(scope="module")
def editor():
    return jsonschema_rs.validator_for(json.loads(handrail("schema").out))


@pytest.mark.parametrize("text", list(shown_contracts()))
def test_each_contract_that_users_are_shown_is_clean(project, editor, text):
    ran = handrail("check", project.contract(text))
    assert (ran.code, ran.err) == (0, "")
    editor.validate(parse_yaml(text, "shown")[0])


def test_the_schema_refuses_what_check_refuses(editor):
    assert editor.is_valid({"version": 1.1, "x-shared": [], "steps": {"a": {"run": ["sleep", 1]}}})
    for step in ({"gaol": "Go"}, {"goal": "Go", "retries": -1}, {"run": "a", "done": [{"x": 1}]}):
        assert not editor.is_valid({"steps": {"a": step}})


def test_the_reference_names_every_key():
    page = (ROOT / "docs/contracts.md").read_text("utf-8")
    shapes = json.loads(handrail("schema").out)["$defs"].values()
    keys = {key for shape in shapes for key in shape["properties"]}
    assert {key for key in keys if not re.search(rf"`{key}[`:]", page)} == set()


def test_a_contract_with_no_template_does_not_import_jinja(project):
    path = project.contract("steps: {a: {goal: Go, done: [{run: make}]}}")
    code = "import sys, handrail; handrail.load(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, path], text=True).split()
    assert "ruamel.yaml" in loaded and not {"jinja2", "jsonschema_rs", "pydantic"} & {*loaded}
