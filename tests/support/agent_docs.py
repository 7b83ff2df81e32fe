"""The tables of docs/agents.md, which the tests take as their expected values."""

from pathlib import Path

from support.real_agents import AGENTS

PAGE = Path(__file__).parents[2] / "docs" / "agents.md"


def table(corner):
    """{row: {column: cell}} of the table whose first heading is `corner`."""
    blocks = PAGE.read_text(encoding="utf-8").replace("`", "").split("\n\n")
    [block] = [block for block in blocks if block.startswith(f"| {corner} |")]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in block.splitlines()]
    return {
        name: dict(zip(rows[0][1:], cells, strict=True))
        for names, *cells in rows[2:]
        for name in names.split(", ")
    }


def outcomes():
    """{case: {agent: outcome}} of the conformance suite."""
    found = {}
    for case, row in table("Case").items():
        agents, _, other = row["Except"].partition(": ")
        exceptions = dict.fromkeys(filter(None, agents.split(", ")), other)
        found[case] = dict.fromkeys(AGENTS, row["Outcome"]) | exceptions
    return found
