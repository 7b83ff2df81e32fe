"""`handrail land`: merge branches onto the default one, and say which pass together."""

import json
from argparse import Namespace
from pathlib import Path

from msgspec import to_builtins

from handrail.api import branches
from handrail.cli.flags import Flags
from handrail.cli.run_flags import options_of
from handrail.records.revisions import Landing
from handrail.report.model.landing import blameless_failures, mending, why_left_out
from handrail.report.words import table
from handrail.system.text import one_line, safe_json


def flags(add: Flags) -> None:
    add("branches", nargs="+", metavar="BRANCH", help="merged in this order")
    add("--onto", metavar="REV", help="(default: the default branch)")
    add("--branch", metavar="NAME", help="make this new branch, of those that landed")
    add.tests()
    add.switch("--json", "print one JSON object")
    add.many_machines()


def main(args: Namespace) -> int:
    view, landing = branches.land(args.branches, options_of(args))
    onto, made = view.start.inputs["onto"], args.branch if landing.landed else None
    commands = {each.branch: mending(each, onto, made, _shared(args)) for each in landing.left_out}
    if args.json:
        result = {"run": view.id, "onto": onto, "branch": made, **to_builtins(landing)}
        result["left_out"] = [e | {"command": commands[e["branch"]]} for e in result["left_out"]]
        print(safe_json(json.dumps(result, ensure_ascii=False)))
    else:
        print("\n".join(_lines(landing, onto, made, list(filter(None, commands.values())))))
    return 0 if landing.ok else 1


def _shared(args: Namespace) -> list[str]:
    """The flags that `revise` needs too, to run the same tests."""
    given = {
        "--repo": [str(args.repo)] * (Path(args.repo).resolve() != Path.cwd()),
        "--test": [args.test] * bool(args.test),
        "--known-failure": args.known_failures,
        "--copy": args.copy,
        "--setup": args.setup,
        "--pass-env": args.pass_env,
    }
    return [word for flag, values in given.items() for value in values for word in (flag, value)]


def _lines(landing: Landing, onto: str, made: str | None, commands: list[str]) -> list[str]:
    rows = [["landed", branch, ""] for branch in landing.landed]
    rows += [["left out", each.branch, why_left_out(each, onto)] for each in landing.left_out]
    lines = blameless_failures(landing, onto)
    if landing.failing:
        lines.append("To accept that, add --known-failure GLOB.")
    if made:
        lines.append(f"Made the branch {made}.")
    elif landing.landed:
        lines.append(
            "Nothing was written. To make a branch of those that landed, add --branch NAME."
        )
    if commands:
        lines += ["To mend:", *(f"  {command}" for command in commands)]
    return [table(rows), "", *map(one_line, lines)]
