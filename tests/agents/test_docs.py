"""docs/agents.md against the code. The conformance suite checks each cell of its own table."""

import re
from pathlib import Path

from support.agent_docs import outcomes, table
from support.real_agents import AGENTS

from handrail.agents import verdicts
from handrail.agents.registry import BUILT_IN
from handrail.contract.checking.enforcement import enforcement
from handrail.records.specs import Permissions


def test_the_conformance_table_has_every_case_and_agent():
    suite = Path(__file__).with_name("test_conformance.py").read_text(encoding="utf-8")
    cases = [name.replace("_", " ") for name in re.findall(r"(?m)^def test_(\w+)", suite)]
    listed = {case: tuple(row) for case, row in outcomes().items()}
    assert listed == dict.fromkeys(cases, AGENTS)


def test_the_limits_table_is_what_check_reports():
    globs = dict.fromkeys(("read", "write", "create", "protect"), ("a",))
    roles = [
        Permissions(()),
        Permissions(("write", "mcp:a"), commands=("a",), max_tool_calls=1, **globs),
    ]
    documented = table("Limit")
    for provider in BUILT_IN:
        levels = enforcement(provider, Permissions(sandbox=True))
        levels = {"sandbox": levels["sandbox"]}
        for role in roles:
            levels |= enforcement(provider, role)
        assert {limit: row[provider] for limit, row in documented.items()} == levels


def test_a_reader_on_codex_is_not_said_to_be_kept_from_running_programs():
    roles = [(), ("read",), ("read", "write")]
    levels = [enforcement("codex", Permissions(tools))["no shell"] for tools in roles]
    assert levels == ["prevented", "trusted", "detected"]


def test_every_failure_of_a_call_is_listed_under_its_kind():
    listed = {
        code: kind for kind, row in table("Kind").items() for code in row["Codes"].split(", ")
    }
    assert {code: kind for code, (kind, _) in verdicts._CODES.items()}.items() <= listed.items()
