"""The list of commands. Each is a module of `cli/commands`, imported only when it is run."""

import argparse
from collections.abc import Sequence
from importlib import import_module

from handrail.cli.flags import Flags

_GROUPS = {
    "Most days": {
        "init": "write this repository's settings and a contract",
        "prove": "check that the tests prove a change, with no agent",
        "run": "run a contract, such as fix or backlog",
        "show": "show a run, or each attempt at one of its steps",
        "answer": "reply to a run's question, and go on",
        "apply": "bring a run's changes into the working tree, or onto branches",
        "revise": "go on with a branch: a review's note, red tests, or a main that moved",
        "land": "merge branches, and say which pass the tests together",
    },
    "Look at the work": {
        "runs": "list runs, newest first",
        "ui": "serve a read-only web view of the runs, on loopback",
        "diff": "print a run's changes",
        "watch": "show what the running agents are doing",
        "events": "print a run's log as JSON Lines",
        "audit": "audit each package of a repository, in parallel",
    },
    "Go on with a run": {
        "resume": "go on with a run that was interrupted or paused",
        "retry": "give a run's dead letters new retries",
        "rerun": "run it again as edited, and pay only for what changed",
        "cancel": "stop a run, and compensate",
    },
    "Write a contract": {
        "check": "report every problem in a contract",
        "test": "run *.test.yaml scenarios",
        "record": "turn a run into a scenario",
        "replay": "confirm that a log gives the same transitions",
        "schema": "print the contract's JSON Schema",
    },
    "Set up and operate": {
        "doctor": "say which agents work here, and try the repository's test command",
        "github": "work through labelled issues and review comments, in GitHub Actions",
        "completion": "print a shell's completion script",
        "gc": "remove old runs that have ended, and idle checkouts",
        "relay": "show what the relay has learned",
        "metrics": "print Prometheus metrics of all runs",
        "worker": "carry out effects for runs on Temporal",
    },
}
COMMANDS = {name: summary for group in _GROUPS.values() for name, summary in group.items()}


def build(argv: Sequence[str] | None = None) -> argparse.ArgumentParser:
    """With the flags of the command that `argv` names, or of every command."""
    parser = argparse.ArgumentParser(
        "handrail",
        description=_overview(),
        epilog="`handrail COMMAND --help` lists a command's flags.\n"
        "Exit codes: 0 succeeded, 1 failed, 2 nothing ran, 3 waiting, 130 interrupted.",
        usage="handrail [--version] COMMAND ...",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(
        dest="command",
        metavar="COMMAND",
        prog="handrail",
        help=None if argv is None else argparse.SUPPRESS,
    )
    named = next((word for word in argv or () if not word.startswith("-")), None)
    for name in [named] if named in COMMANDS else COMMANDS:
        summary = COMMANDS[name]
        own = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if argv is None or name == named:
            module = import_module(f"handrail.cli.commands.{name}")
            shows_all = argv is None or "--help-all" in argv or name == "worker"
            module.flags(Flags(own, shows_all=shows_all))
            own.set_defaults(main=module.main)
    return parser


def _overview() -> str:
    lines = ["Run coding agents under written contracts, and prove their work by its tests."]
    for title, group in _GROUPS.items():
        lines += ["", f"{title}:", *(f"  {name:<12}{summary}" for name, summary in group.items())]
    return "\n".join(lines)
