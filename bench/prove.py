"""Times `handrail prove` on any clone, beside the bare suite and, if it is given, catchscore.

    python bench/prove.py CLONE --test 'pytest -q' --base HEAD~1 --catchscore 'catchscore'

It judges what the clone has changed since the base, so check out a fix that brings a new test, and
install its dependencies first. The targets against the bare suite are for one of 20 s or more.
catchscore mutates a change's lines, and takes only pytest projects.
"""

import argparse
import os
import shlex
import tempfile
from functools import partial
from itertools import count
from pathlib import Path

from timing import medians, print_header, print_row, timed, versions


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("clone", type=lambda path: Path(path).resolve())
    parser.add_argument("--test", required=True, help="the command that runs the tests")
    parser.add_argument("--base", default="HEAD~1")
    parser.add_argument("--catchscore", metavar="CMD", help="how to start it, with any flags")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        [now] = versions(release=None)

        def prove(rounds):
            """A base is remembered for one command, so each round has a command of its own."""
            flags = ("--base", args.base, "--test", f": {next(rounds)}; {args.test}")
            return now.handrail("prove", *flags, cwd=args.clone, home="kept")

        bare = partial(timed, "sh", "-c", args.test, cwd=args.clone)
        jobs = [bare, partial(prove, count(1)), partial(prove, count(1))]
        if args.catchscore:
            rival = (*shlex.split(args.catchscore), "--base", args.base)
            jobs.append(partial(timed, *rival, cwd=args.clone))
        bare()  # both sides now get their caches, and the checkout its dependencies
        cold = prove(count(0)).seconds
        suite, first, again, *rivals = (took.seconds for took in medians(jobs, args.rounds))

    print_header()
    print_row("`prove` / the bare suite", 2.5, (first, suite))
    print_row("`prove`, with the base remembered / the bare suite", 1.5, (again, suite))
    print_row("The first `prove` in a new home, once / the bare suite", 2.5, (cold, suite))
    for seconds in rivals:
        print_row("`prove` / catchscore", 1.0, (first, seconds))


if __name__ == "__main__":
    main()
