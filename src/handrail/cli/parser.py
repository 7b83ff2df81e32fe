"""Every command and its flags. A command's code is imported only when it is run."""

import argparse
from pathlib import Path
from typing import Any

_RUN = "a run's id, a unique prefix of it, or `last`"
_AGENT = "NAME[:MODEL]: an entry of `agents` or a provider (default: $HANDRAIL_AGENT)"


class _Commands:
    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self._all = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")

    def add(self, name: str, module: str, summary: str, *, store: bool = True) -> Any:
        """Handled by the function `name` in `module`. Gives the way to add its arguments."""
        self._last = self._all.add_parser(
            name, help=summary, description=summary, allow_abbrev=False
        )
        self._last.set_defaults(module=module)
        if store:
            shared = self._last.add_argument_group("many machines").add_argument
            shared("--store", metavar="URL", help="postgresql://... ($HANDRAIL_STORE)")
            shared("--engine", metavar="URL", help="temporal://HOST:PORT ($HANDRAIL_ENGINE)")
            shared("--remote", metavar="GIT_URL", help="carries commits ($HANDRAIL_REMOTE)")
        return self._last.add_argument

    def flag(self, name: str, summary: str) -> None:
        self._last.add_argument(name, action="store_true", help=summary)

    def driving(self) -> None:
        self.flag("--json", "print the result as one JSON object")
        self.flag("--no-input", "never prompt; a question ends the command with exit code 3")
        self.flag("--wait", "sleep until a provider's limit ends or a reply comes, and go on")
        self.flag("--detach", "on Temporal: print the run's id and return")


def build() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "handrail",
        description="Run coding agents under written contracts: every step is a transaction.",
        epilog="Exit codes: 0 succeeded, 1 failed, 2 nothing ran, 3 waiting, 130 interrupted.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = _Commands(parser)
    for add in (_starting, _going_on, _looking, _without_a_model, _upkeep):
        add(commands)
    return parser


def _starting(commands: _Commands) -> None:
    arg = commands.add("audit", "audit", "audit each package of a repository, in parallel")
    arg("path", nargs="?", type=Path, default=Path(), metavar="PATH")
    arg("--agent", help=f"{_AGENT}; without one, `static`, which uses no model")
    arg("--scope", action="append", default=[], metavar="GLOB", help="audit these folders")
    commands.flag("--list", "print the scopes, and call nothing")
    arg("--task", metavar="TEXT", help="replace the question")
    arg("--jobs", type=int, default=4, help="agents at once (default: 4)")
    arg("--retries", type=int, default=1, help="for each scope (default: 1)")
    arg("--timeout", help="of each call, as 90s or 2h (default: 30m)")
    arg("--max-failure-rate", type=float, default=0.25, help="fail above this (default: 0.25)")
    commands.flag("--fail-fast", "start no more scopes once the audit is sure to fail")
    arg("--out", type=Path, metavar="DIR", help="for the reports (default: the run's folder)")
    arg("--format", action="append", default=[], help="also write any of sarif,junit,html")
    arg("--key", help="a second audit with this key joins the first")
    commands.driving()

    arg = commands.add("run", "drive", "run a contract")
    arg("workflow", metavar="WORKFLOW", help="a file, or the name of a built-in contract")
    arg("-i", "--input", action="append", default=[], metavar="KEY=VALUE", help="or KEY=@FILE")
    arg("--inputs", type=Path, metavar="FILE", help="inputs as YAML or JSON")
    arg("--repo", type=Path, default=Path(), help="the folder to work on (default: this one)")
    arg("--agent", help=_AGENT)
    arg("--key", help="a second run with this key joins or reports the first")
    commands.flag("--apply", "if it succeeds, bring its diff into the working tree")
    commands.driving()


def _going_on(commands: _Commands) -> None:
    for name, summary in (
        ("resume", "go on with a run that was interrupted or paused"),
        ("retry", "give a run's dead letters new retries"),
    ):
        arg = commands.add(name, "drive", summary)
        arg("run", metavar="RUN", help=_RUN)
        limit = "a new limit for calls, tokens, usd or time; `none` lifts it"
        arg("--budget", action="append", default=[], metavar="NAME=LIMIT", help=limit)
        commands.driving()

    arg = commands.add("answer", "drive", "reply to a run's question, and go on")
    arg("run", metavar="RUN", help=_RUN)
    arg("value", metavar="VALUE", help="text, or JSON for a reply of several fields")
    arg("--step", metavar="ID", help="the step that asks, if several do")
    commands.driving()

    commands.add("cancel", "drive", "stop a run, and compensate")("run", metavar="RUN", help=_RUN)
    commands.driving()


def _looking(commands: _Commands) -> None:
    arg = commands.add("runs", "look", "list runs, newest first")
    commands.flag("--dead", "only those with dead letters")
    arg("--limit", type=int, default=50, help="0 lists all (default: 50)")
    commands.flag("--json", "print a JSON list")

    arg = commands.add("show", "show", "show a run, or each attempt at one of its steps")
    arg("run", metavar="RUN", help=_RUN)
    arg("step", nargs="?", metavar="STEP", help="as fix, or each[KEY].fix")
    arg("--html", type=Path, metavar="FILE", help="write one self-contained page")
    commands.flag("--json", "print one JSON object")

    commands.add("events", "look", "print a run's log as JSON Lines")(
        "run", metavar="RUN", help=_RUN
    )
    commands.flag("--follow", "go on printing until the run ends or waits")

    commands.add("diff", "take", "print a run's changes")("run", metavar="RUN", help=_RUN)

    arg = commands.add("apply", "take", "bring a run's changes into the working tree")
    arg("run", metavar="RUN", help=_RUN)
    arg("--branch", metavar="NAME", help="commit them onto the starting HEAD instead")
    arg("--repo", type=Path, help="with --remote: the repository's path on this machine")
    commands.flag("--partial", "take the last checkpoint of a run that has not succeeded")

    arg = commands.add("ui", "ui", "serve a read-only web view of the runs, on loopback")
    arg("--port", type=int, default=0, help="(default: any that is free)")


def _without_a_model(commands: _Commands) -> None:
    arg = commands.add("check", "check", "report every problem in a contract", store=False)
    arg("workflow", nargs="+", metavar="WORKFLOW")
    arg("--agent", help=_AGENT)
    commands.flag("--graph", "print the contract as a Mermaid graph")
    commands.flag("--json", "print one JSON object")

    arg = commands.add("test", "scenarios", "run *.test.yaml scenarios", store=False)
    arg("paths", nargs="*", type=Path, metavar="PATH")
    arg("-k", default="", metavar="TEXT", help="only the scenarios whose name holds this")
    commands.flag("--all-routes", "fail if a contract has a route that no scenario takes")
    commands.flag("--faults", "inject each class of failure, and a crash, at every step")
    arg("--junit", type=Path, metavar="FILE", help="write JUnit XML")

    arg = commands.add("record", "scenarios", "turn a run into a scenario")
    arg("run", metavar="RUN", help=_RUN)
    arg("--out", type=Path, metavar="FILE", help="(default: stdout)")

    arg = commands.add("replay", "scenarios", "confirm that a log gives the same transitions")
    arg("run", metavar="RUN", help=_RUN)
    arg("--against", metavar="FILE", help="use its answers and patches under an edited contract")


def _upkeep(commands: _Commands) -> None:
    arg = commands.add("init", "init", "write a starter contract and a scenario", store=False)
    arg("file", nargs="?", type=Path, default=Path("handrail.yaml"), metavar="FILE")

    commands.add("doctor", "doctor", "say which agents work here, and what to fix", store=False)
    commands.flag("--json", "print JSON")

    commands.add("schema", "check", "print the contract's JSON Schema", store=False)

    commands.add("relay", "relay", "show what the relay has learned")
    commands.flag("--reset", "forget all outcomes so far")
    commands.flag("--json", "print one JSON object")

    commands.add("metrics", "metrics", "print Prometheus metrics of all runs")

    arg = commands.add("gc", "take", "remove old runs that have ended, and idle checkouts")
    arg("--older-than", default="30d", metavar="AGE", help="(default: 30d)")
    commands.flag("--dry-run", "say what would go")

    arg = commands.add("worker", "worker", "carry out effects for runs on Temporal")
    arg("--jobs", type=int, default=4, help="agent calls and commands at once (default: 4)")

    arg = commands.add("completion", "completion", "print a shell's completion script", store=False)
    arg("shell", choices=("bash", "zsh", "fish"))
