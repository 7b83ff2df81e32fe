"""The commands that try a contract with no model."""

from pathlib import Path

from handrail.cli.flags.commands import AGENT, RUN, Commands


def add_to(commands: Commands) -> None:
    arg = commands.add("check", "check", "report every problem in a contract", store=False)
    arg("workflow", nargs="+", metavar="WORKFLOW")
    arg("--agent", help=AGENT)
    commands.flag("--graph", "print the contract as a Mermaid graph")
    commands.flag("--json", "print one JSON object")

    arg = commands.add("test", "scenarios", "run *.test.yaml scenarios", store=False)
    arg("paths", nargs="*", type=Path, metavar="PATH")
    arg("-k", default="", metavar="TEXT", help="only the scenarios whose name holds this")
    commands.flag("--all-routes", "fail if a contract has a route that no scenario takes")
    commands.flag("--faults", "inject each class of failure, and a crash, at every step")
    arg("--junit", type=Path, metavar="FILE", help="write JUnit XML")

    arg = commands.add("record", "scenarios", "turn a run into a scenario")
    arg("run", metavar="RUN", help=RUN)
    arg("--out", type=Path, metavar="FILE", help="(default: stdout)")

    arg = commands.add("replay", "scenarios", "confirm that a log gives the same transitions")
    arg("run", metavar="RUN", help=RUN)
    arg("--against", metavar="FILE", help="use its answers and patches under an edited contract")

    commands.add("schema", "check", "print the contract's JSON Schema", store=False)
