"""Declaring a command's flags, and those that many commands share."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from handrail.records.work_kinds import AUTO, WORK_KINDS

RUN = "a run's id, a unique prefix of it, or `last`"
AGENT = "NAME[:MODEL]: an entry of `agents` or a provider (default: $HANDRAIL_AGENT)"


class Flags:
    """Calling it adds one argument, as `add_argument` does."""

    def __init__(self, parser: argparse.ArgumentParser, *, shows_all: bool) -> None:
        self._parser, self._shows_all = parser, shows_all

    def __call__(self, *names: str, **how: Any) -> None:
        self._parser.add_argument(*names, **how)

    def switch(self, name: str, summary: str) -> None:
        self(name, action="store_true", help=summary)

    def run(self) -> None:
        self("run", metavar="RUN", help=RUN)

    def which_work(self) -> None:
        self.run()
        self("--lane", metavar="KEY", help="one lane's result, by its key or as STEP[KEY]")
        self("--step", metavar="ID", help="an attempt at this step, accepted or not")
        self("--attempt", type=int, metavar="N", help="(default: the last one that changed files)")

    def repo(self) -> None:
        self("--repo", type=Path, default=Path(), metavar="DIR", help="(default: this folder)")

    def budget(self) -> None:
        summary = "a limit for calls, tokens, usd or time; `none` lifts it"
        self("--budget", action="append", default=[], metavar="NAME=LIMIT", help=summary)

    def inputs(self) -> None:
        self("-i", "--input", action="append", default=[], metavar="KEY=VALUE", help="or KEY=@FILE")
        self("--inputs", type=Path, metavar="FILE", help="inputs as YAML or JSON")

    def run_flags(self, *, for_audit: bool = False, for_rerun: bool = False) -> None:
        """Those that change a contract for one run."""
        several = partial(self, action="append", default=[])
        if not for_audit:
            several("--copy", metavar="GLOB", help="also bring these ignored files into checkouts")
            several("--setup", metavar="COMMAND", help="prepare each checkout with this")
        several("--pass-env", metavar="NAME", help="give this variable to agents and commands")
        self.budget()
        if not for_rerun:
            summary = "start from this revision, not the working tree"
            self("--from", dest="from_", metavar="REV", help=summary)
            self.switch("--reuse", "take the answers of unchanged calls from any stored run")

    def tests(self, *, runners: bool = True) -> None:
        """How a command that judges branches runs their tests."""
        several = partial(self, action="append", default=[])
        self("--test", metavar="CMD", help="runs the tests (default: `test` in the settings)")
        self.repo()
        summary = "tests with such a name may fail"
        several("--known-failure", dest="known_failures", metavar="GLOB", help=summary)
        if runners:
            several("--report", metavar="GLOB", help="JUnit XML files, for an unknown runner")
            self("--timeout", help="of each run of the tests, as 90s or 2h (default: 30m)")
        several("--copy", metavar="PATH", help="an ignored file or folder that the tests need")
        several("--setup", metavar="CMD", help="installs the dependencies in a checkout")
        several("--pass-env", metavar="NAME", help="a variable that the tests need")

    def allow(self) -> None:
        summary = "accept this kind of doubt"
        self("--allow", action="append", default=[], metavar="DOUBT", help=summary)

    def kind(self, default: str) -> None:
        summary = f"the kind of work; `auto` goes by the diff and the commits (default: {default})"
        self("--kind", choices=[*WORK_KINDS, AUTO], help=summary)

    def driving(self) -> None:
        self.switch("--json", "print the result as one JSON object")
        self.switch("--no-input", "never prompt; a question ends the command with exit code 3")
        self.switch("--wait", "sleep until a provider's limit ends or a reply comes, and go on")
        self.switch("--detach", self._seldom("on Temporal: print the run's id and return"))

    def many_machines(self) -> None:
        for name, metavar, summary in (
            ("--store", "URL", "postgresql://... ($HANDRAIL_STORE)"),
            ("--engine", "URL", "temporal://HOST:PORT ($HANDRAIL_ENGINE)"),
            ("--remote", "GIT_URL", "carries commits between machines ($HANDRAIL_REMOTE)"),
        ):
            self(name, metavar=metavar, help=self._seldom(summary))
        self("--help-all", action="help", help="also show the flags for many machines")

    def _seldom(self, summary: str) -> str:
        return summary if self._shows_all else argparse.SUPPRESS
