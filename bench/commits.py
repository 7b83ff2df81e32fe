"""Replays a project's real fixes and features through `handrail prove`.

    python bench/commits.py CLONE --test 'pytest -q' --tests 'tests/*' --count 25

Install the clone's dependencies first. The script checks out old commits there, so the clone must
be clean, and it goes back to where it was at the end.

It takes the newest commits whose subject speaks of a fix or a feature, and that change both tests
and code. A commit's message is its task. One that is not proved is left out if its own tests fail
here, in a plain run with no Handrail.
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

WORK = re.compile(r"(?i)\b(?:(?:bug)?fix|bug|feat|add|support|allow|implement|handle)")
OTHER_WORK = re.compile(
    r"(?i)typo|lint|clippy|spelling|\bdocs?\b|flak[ey]|\bci\b|\btests?\b|typing|refactor|revert"
)
SECONDS = "300"  # for one run of the tests; an old suite may never end on today's tools
CODE = (".py", ".js", ".cjs", ".mjs", ".ts", ".tsx", ".go", ".rs", ".java")


class Clone:
    def __init__(self, args, home):
        self.args, self.home = args, home

    def git(self, *words):
        return subprocess.check_output(["git", *words], cwd=self.args.clone, text=True).strip()

    def commits(self):
        """Newest first."""
        seen = set()  # a backport repeats its subject
        for line in self.git("log", "--no-merges", "--min-parents=1", "--format=%h %s").split("\n"):
            commit, _, subject = line.partition(" ")
            if WORK.search(subject) and not OTHER_WORK.search(subject) and subject not in seen:
                seen.add(subject)
                if self.changes_tests_and_code(commit):
                    yield commit, subject

    def changes_tests_and_code(self, commit):
        diff = ("diff", "--name-only", "--no-renames", "-z", f"{commit}^", commit)
        paths = set(filter(None, self.git(*diff).split("\0")))
        tests = {path for path in paths if any(fnmatch(path, g) for g in self.args.tests)}
        changes_tests = tests or self.git(*diff, "-S#[test]")  # Rust's stand in the source
        return changes_tests and any(path.endswith(CODE) for path in paths - tests)

    def passes(self):
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        options = {"cwd": self.args.clone, "env": env, "stdin": subprocess.DEVNULL}
        command = ["timeout", SECONDS, "sh", "-c", self.args.test]
        return subprocess.run(command, capture_output=True, **options).returncode == 0

    def prove(self, commit):
        self.git("checkout", "--quiet", "--force", "--detach", commit)
        task = self.git("log", "-1", "--format=%B")
        flags = ["--json", f"--base={commit}^", f"--test={self.args.test}", f"--task={task}"]
        ran = subprocess.run(
            [*shlex.split(self.args.handrail), "prove", f"--timeout={SECONDS}", *flags],
            cwd=self.args.clone,
            env=os.environ | {"HANDRAIL_HOME": self.home},
            capture_output=True,
            text=True,
        )
        result = json.loads(ran.stdout or "{}")
        if "verdict" in result:
            return result
        return {"verdict": "no verdict", "notes": [ran.stdout or ran.stderr]}


def replay(clone, tally):
    for commit, subject in clone.commits():
        proof = clone.prove(commit)
        if proof["verdict"] != "proved" and not clone.passes():
            tally["left out, since their own tests fail here"] += 1
            continue
        tally.update(["commits", proof["verdict"]])
        print(f"{commit} {proof['verdict']}: {subject[:70]}")
        for key in ("doubts", "marks"):
            found = proof.get(key, [])
            tally.update({f"{key}: {each['kind']}" for each in found})
            tally[f"with {key}"] += bool(found)
            for each in found:
                print(f"    {each['kind']} {each.get('file')}:{each.get('line')} {each['detail']}")
        for note in proof["notes"]:
            print(f"    note: {note}")
        sys.stdout.flush()
        if tally["commits"] == clone.args.count:
            return


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--test", required=True, help="the command that runs the tests")
    parser.add_argument("--tests", required=True, nargs="+", help="globs of the test files")
    parser.add_argument("--count", type=int, default=25)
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
