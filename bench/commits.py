"""Replays a project's real fix commits through `handrail prove`.

    python bench/commits.py CLONE --test 'pytest -q' --tests 'tests/*' --count 12

Install the clone's dependencies first. The script checks out old commits there, so the clone must
be clean, and it goes back to where it was at the end.

It takes the newest commits whose subject speaks of a fix and that change both tests and code.
`--tests` says which files are tests, and plain runs of the command label each commit, so that no
label depends on Handrail. Each commit is proved twice: whole, and with only its changes to tests.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path

A_FIX = re.compile(r"(?i)\b(?:bug)?fix(?:e[sd])?\b|\bbug\b")
NO_BUG = re.compile(r"(?i)typo|lint|clippy|spelling|\bdocs?\b|flak[ey]|\bci\b|\btests?\b|typing")
CODE = (".py", ".js", ".cjs", ".mjs", ".ts", ".tsx", ".go", ".rs", ".java")
VERDICTS = {0: "proved", 1: "refused", 3: "doubtful"}


class Clone:
    def __init__(self, args, home):
        self.args, self.home = args, home

    def git(self, *words):
        return subprocess.check_output(["git", *words], cwd=self.args.clone, text=True).strip()

    def fixes(self):
        """Newest first, each with the test files that it changes."""
        seen = set()  # a backport repeats its subject
        for line in self.git("log", "--no-merges", "--min-parents=1", "--format=%h %s").split("\n"):
            commit, _, subject = line.partition(" ")
            if not A_FIX.search(subject) or NO_BUG.search(subject) or subject in seen:
                continue
            seen.add(subject)
            changed = self.git("diff", "--name-only", "--no-renames", "-z", f"{commit}^", commit)
            paths = set(filter(None, changed.split("\0")))
            tests = {path for path in paths if any(fnmatch(path, g) for g in self.args.tests)}
            if tests and any(path.endswith(CODE) for path in paths - tests):
                yield commit, subject, sorted(tests)

    def arrange(self, source, tests_from=None, tests=()):
        self.git("checkout", "--quiet", "--force", "--detach", source)
        if tests:
            self.git("restore", "--staged", "--worktree", "--source", tests_from, "--", *tests)

    def passes(self):
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        options = {"cwd": self.args.clone, "env": env, "stdin": subprocess.DEVNULL}
        ran = subprocess.run(self.args.test, shell=True, capture_output=True, **options)
        return ran.returncode == 0

    def prove(self, base):
        command = [*shlex.split(self.args.handrail), "prove", "--json", "--base", base]
        ran = subprocess.run(
            [*command, "--test", self.args.test],
            cwd=self.args.clone,
            env=os.environ | {"HANDRAIL_HOME": self.home},
            capture_output=True,
            text=True,
        )
        result = json.loads(ran.stdout or "{}")
        if "verdict" not in result:
            return "no verdict", result["error"]["message"] if result else ran.stderr.strip()
        return VERDICTS[ran.returncode], (result["feedback"] or "").partition("\n")[0]


def replay(clone, tally):
    for commit, subject, tests in clone.fixes():
        if tally["commits"] == clone.args.count:
            return
        clone.arrange(commit)
        if not clone.passes():
            tally["left out, since their own tests fail here"] += 1
            continue
        whole, why = clone.prove(f"{commit}^")
        clone.arrange(commit, f"{commit}^", tests)
        label = "keeps expectations" if clone.passes() else "changes expectations"
        clone.arrange(f"{commit}^", commit, tests)
        without, _ = clone.prove("HEAD")
        tally.update(["commits", f"{label}: {whole}", f"without the source: {without}"])
        print(f"{commit} {label}: {whole}; without the source: {without}. {subject[:60]}")
        print(f"    {why[:300]}\n" if why else "", end="", flush=True)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--test", required=True, help="the command that runs the tests")
    parser.add_argument("--tests", required=True, nargs="+", help="globs of the test files")
    parser.add_argument("--count", type=int, default=12)
    parser.add_argument("--handrail", default=shlex.join([sys.executable, "-m", "handrail"]))
    args, tally = parser.parse_args(), Counter()
    with tempfile.TemporaryDirectory() as home:
        clone = Clone(args, home)
        if clone.git("status", "--porcelain"):
            sys.exit(f"{args.clone} has uncommitted changes, which this script would discard")
        start = clone.git("branch", "--show-current") or clone.git("rev-parse", "HEAD")
        try:
            replay(clone, tally)
        finally:
            clone.git("checkout", "--quiet", "--force", start)
    print(json.dumps(tally, indent=2, sort_keys=True))


if __name__ == "__main__":
    main()
