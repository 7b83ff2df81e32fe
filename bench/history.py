"""Replays a project's newest commits, whatever they are, through `handrail prove --kind auto`.

    python bench/history.py CLONE --test 'pytest -q' --tests 'tests/*' --count 34

Install the clone's dependencies first. The script checks out old commits there, so the clone must
be clean. It follows first parents, so a merge stands for its pull request. Each commit that is
proved as a fix is tried again with its changes to the tests taken out.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter


def git(*words):
    return subprocess.check_output(["git", *words], text=True).strip()


def prove(args, commit):
    flags = ["--json", "--kind=auto", f"--base={commit}^", f"--test={args.test}"]
    command = [sys.executable, "-m", "handrail", "prove", *flags]
    ran = subprocess.run(command, capture_output=True, text=True)
    proof = json.loads(ran.stdout or "{}")
    return proof if "verdict" in proof else {"verdict": "no verdict", "feedback": ran.stderr}


def replay(args, commit, tally):
    git("checkout", "--quiet", "--force", "--detach", commit)
    proof = prove(args, commit)
    result = proof["verdict"]
    if result == "proved":
        result += f" as {proof['kind']}"
    elif result == "doubtful":
        result += ": " + ", ".join(sorted({doubt["kind"] for doubt in proof["doubts"]}))
    elif (
        result != "passed" and subprocess.run(args.test, shell=True, capture_output=True).returncode
    ):
        result += ", and its own tests fail"
    tally[result] += 1
    print(git("log", "-1", "--format=%h %<(60,trunc)%s"), result, flush=True)
    if proof["verdict"] not in ("proved", "passed"):
        print("   ", " ".join(str(proof["feedback"]).split())[:400], flush=True)
    if result == "proved as fix":
        changed = git(
            "diff", "--name-only", "--no-renames", f"{commit}^", commit, "--", *args.tests
        )
        if changed:
            git("restore", f"--source={commit}^", "--", *changed.splitlines())
            tally[f"without its tests, {(verdict := prove(args, commit)['verdict'])}"] += 1
            print(f"    without its tests: {verdict}", flush=True)
            git("clean", "--quiet", "--force", "--", *changed.splitlines())


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("clone")
    parser.add_argument("--test", required=True, help="the command that runs the tests")
    parser.add_argument("--tests", required=True, nargs="+", help="globs of the test files")
    parser.add_argument("--count", type=int, default=34)
    args, tally = parser.parse_args(), Counter()
    os.chdir(args.clone)
    if git("status", "--porcelain"):
        sys.exit(f"{args.clone} has uncommitted changes, which this script would discard")
    start = git("branch", "--show-current") or git("rev-parse", "HEAD")
    with tempfile.TemporaryDirectory() as os.environ["HANDRAIL_HOME"]:
        try:
            for commit in git("rev-list", "--first-parent", f"-{args.count}", "HEAD").split():
                replay(args, commit, tally)
        finally:
            git("checkout", "--quiet", "--force", start)
    print(json.dumps(tally, indent=2, sort_keys=True))


if __name__ == "__main__":
    main()
