"""`handrail prove`: the `tests` gate on a change that is already there."""

import json
from argparse import Namespace

from msgspec import to_builtins

from handrail.api import branches
from handrail.api.client import connect
from handrail.cli.flags import Flags
from handrail.cli.run_flags import options_of
from handrail.records.failures import HandrailError
from handrail.report.model.result import exit_code, result_json
from handrail.report.model.view import RunView
from handrail.report.terminal.proof import proof_lines, proof_markdown
from handrail.report.terminal.summary import summary
from handrail.runs.prove import STEP
from handrail.system.text import one_line, printable, safe_json

_EXIT_CODES = {"proved": 0, "passed": 0, "refused": 1, "doubtful": 3}


def flags(add: Flags) -> None:
    add("--base", metavar="REV", help="compare with this (default: where the branch began)")
    add("--onto", metavar="REV", help="judge the change as it would be merged onto this")
    add("--task", metavar="TEXT", help="what the change is for (default: its commits' messages)")
    add.allow()
    add.tests()
    add.switch("--json", "print the proof as one JSON object")
    add.switch("--markdown", "print the proof as Markdown, for a pull request")
    add.many_machines()


def main(args: Namespace) -> int:
    if args.json and args.markdown:
        raise HandrailError("--json cannot stand beside --markdown")
    with connect(options := options_of(args)) as client:
        return _report(args, branches.prove(client, options))


def _report(args: Namespace, view: RunView) -> int:
    step = view.steps.get(STEP)
    if not step or not (proof := step.proof):  # it paused, conflicts, or broke a policy
        print(result_json(view) if args.json else summary(view))
        return 2 if view.status == "paused" else exit_code(view.status)
    feedback = step.error.detail if step.error else None
    if step.error and proof.verdict == "refused":  # then the hint is the reason
        feedback = f"{step.error.hint}\n\n{feedback or ''}".strip()
    if args.json:
        assert view.start.snapshot
        result = {"run": view.id, "base": view.start.snapshot.head, **to_builtins(proof)}
        print(safe_json(json.dumps(result | {"feedback": feedback}, ensure_ascii=False)))
    elif args.markdown:
        print(proof_markdown(proof))
    else:
        print(*proof_lines(proof), *(one_line(f"  Note: {n}") for n in proof.notes), sep="\n")
        if feedback:
            print(f"\n{printable(feedback)}")
    return _EXIT_CODES[proof.verdict]
