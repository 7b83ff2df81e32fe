"""`handrail prove`: the `tests` gate on a change that is already there."""

import json
import os
import shlex
from argparse import Namespace

from msgspec import to_builtins

from handrail.api import branches
from handrail.api.client import connect
from handrail.cli import stop_hook
from handrail.cli.flags import AGENT, Flags
from handrail.cli.run_flags import options_of
from handrail.github import check
from handrail.records.failures import HandrailError
from handrail.records.proof import Proof
from handrail.report.model.result import result_json
from handrail.report.model.view import RunView
from handrail.report.terminal.proof import proof_markdown, proof_text
from handrail.report.terminal.summary import summary
from handrail.runs.prove import STEP, judgement_of
from handrail.system.text import printable, safe_json

_MOST_LINES = 50
_FORMS = ("json", "markdown", "hook", "github")


def flags(add: Flags) -> None:
    add("--base", metavar="REV", help="compare with this (default: where the branch began)")
    add("--onto", metavar="REV", help="judge the change as it would be merged onto this")
    add("--task", metavar="TEXT", help="what the change is for (default: its commits' messages)")
    add.kind("fix")
    add.allow()
    add.tests()
    add.switch("--challenge", "if it passes, have an agent try to write a test that it fails")
    add("--agent", help=AGENT)
    add.budget()
    add.switch("--json", "print the proof as one JSON object")
    add.switch("--markdown", "print the proof as Markdown, for a pull request")
    add.switch("--hook", "answer an agent that is about to stop (see `init --hook`)")
    add.switch("--github", "judge this job's pull request, with a summary and annotations")
    add.many_machines()


def main(args: Namespace) -> int:
    if len(forms := [name for name in _FORMS if getattr(args, name)]) > 1:
        raise HandrailError(f"--{forms[0]} cannot stand beside --{forms[1]}")
    if not args.challenge and args.agent == os.environ.get("HANDRAIL_AGENT"):
        args.agent = None  # the default for other commands is no request for a review
    options = options_of(args)
    if args.hook:
        return stop_hook.serve(options)
    if args.github:
        return check.judge(options)
    with connect(options) as client:
        return _report(args, branches.prove(client, options))


def _report(args: Namespace, view: RunView) -> int:
    proof, feedback, code = judgement_of(view)
    error = view.announced.error
    if args.onto and error and error.code == "merge_conflict":
        mend = shlex.join(["handrail", "revise", "HEAD", "--onto", args.onto])
        proof = Proof("refused")
        feedback = (
            f"The change conflicts in {error.fields['files']}.\n"
            f"To have an agent resolve that, commit your work and run: {mend}"
        )
    if not proof:
        print(result_json(view) if args.json else summary(view))
    elif args.json:
        assert view.start.snapshot
        result = {"run": view.id, "base": view.start.snapshot.head, **to_builtins(proof)}
        print(safe_json(json.dumps(result | {"feedback": feedback}, ensure_ascii=False)))
    elif args.markdown:
        print(proof_markdown(proof, feedback))
    else:
        print(proof_text(proof, _MOST_LINES))
        if proof.doubts:  # its feedback would repeat them, with advice for an agent
            kinds = ",".join(dict.fromkeys(doubt.kind for doubt in proof.doubts))
            print(f"\nIf that is as you meant it, add --allow {kinds}")
            print(f"For what the tests printed: handrail show {view.id} {STEP}")
        elif feedback:
            print(f"\n{printable(feedback)}")
    return code
