"""`handrail prove`: the `tests` gate on a change that is already there, as a run with no agent."""

import json
import os
import sys
import tempfile
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from msgspec import to_builtins

from handrail.cli.common import opened
from handrail.cli.flags import Flags
from handrail.contract.reading.yaml_file import read_yaml
from handrail.contract.settings import REPO_FILE, load_with_settings, repo_settings
from handrail.engines.options import Options
from handrail.proof import doubts
from handrail.records.checkouts import Snapshot, WorkspaceSpec
from handrail.records.failures import HandrailError
from handrail.records.inputs import RunFlags
from handrail.report.model.result import exit_code, result_json
from handrail.report.model.view import RunView
from handrail.report.terminal.proof import proof_lines, proof_markdown
from handrail.report.terminal.summary import summary
from handrail.runs.driver import drive
from handrail.runs.start import create_run
from handrail.system.text import one_line, printable, safe_json, say
from handrail.workspace import Workspace
from handrail.workspace.git.branch_point import branch_point, file_at

_EXIT_CODES = {"proved": 0, "passed": 0, "refused": 1, "doubtful": 3}

_STEP = "change"


def flags(add: Flags) -> None:
    add("--base", metavar="REV", help="compare with this (default: where the branch began)")
    add("--test", metavar="CMD", help="runs the tests (default: `test` in the settings)")
    add("--repo", type=Path, default=Path(), metavar="DIR", help="(default: this folder)")
    many = {"action": "append", "default": []}
    add("--allow", **many, metavar="DOUBT", help="accept this kind of doubt")
    add("--known-failure", **many, metavar="GLOB", help="tests with such a name may fail")
    add("--report", **many, metavar="GLOB", help="JUnit XML files, for a runner that is not known")
    add("--timeout", help="of each run of the tests, as 90s or 2h (default: 30m)")
    add("--copy", **many, metavar="PATH", help="an ignored file or folder that the tests need")
    add("--setup", **many, metavar="CMD", help="installs the dependencies in a checkout")
    add("--pass-env", **many, metavar="NAME", help="a variable that the tests need")
    add.switch("--json", "print the proof as one JSON object")
    add.switch("--markdown", "print the proof as Markdown, for a pull request")
    add.many_machines()


def main(args: Namespace) -> int:
    allow = [kind.strip() for each in args.allow for kind in each.split(",")]
    _refuse_bad_flags(args, allow)
    repo = args.repo.resolve()
    base, team = branch_point(repo, args.base), repo_settings(repo)
    if not (test := args.test or _test_at(repo, base) or team.test):
        raise HandrailError(f"name the test command with --test, or as `test` in {REPO_FILE}")
    flags = RunFlags(
        copy=tuple(args.copy), setup=tuple(args.setup), from_=base, pass_env=tuple(args.pass_env)
    )
    workflow = load_with_settings(_contract(args), repo=team, flags=flags)
    assert workflow.workspace

    with opened(args) as (settings, store):
        # The run starts from the base, and its one step brings in the files as they are now.
        spec = WorkspaceSpec(copy=workflow.workspace.copy, ignore=workflow.workspace.ignore)
        holder = Workspace(settings.home, repo, f"prove-{os.urandom(6).hex()}", spec)
        try:
            tree = holder.snapshot().tree

            def start_from(workspace: Workspace) -> Snapshot:
                start = workspace.snapshot()
                workspace.pin(tree)
                return start

            inputs = {"test": test, "tree": tree, "allow": allow, "known": args.known_failure}
            run = create_run(settings, store, workflow, inputs, repo, start_from=start_from)
        finally:
            holder.forget()
        say(f"Run {run} of prove: `{test}` on the change since {base[:12]}")
        with redirect_stdout(sys.stderr):
            view = drive(settings, store, run, Options(), progress=False)
        return _report(args, view, base)


def _contract(args: Namespace) -> dict[str, Any]:
    gate = {
        "name": "tests pass",
        "tests": ["sh", "-c", "{{ inputs.test }}"],
        "prove": True,
        "allow": ["{{ inputs.allow }}"],
        "known_failures": ["{{ inputs.known }}"],
        "on_doubt": "fail",  # the exit code asks the question
        "report": args.report,
        **({"timeout": args.timeout} if args.timeout else {}),
    }
    step = {
        "run": ["git", "read-tree", "--reset", "-u", "{{ inputs.tree }}"],
        "done": [gate],
        "retries": {"logic": 0},
    }
    texts = "list(string)"
    return {
        "name": "prove",
        "inputs": {"test": "string", "tree": "string", "allow": texts, "known": texts},
        "workspace": {"copy": "auto"},
        "steps": {_STEP: step},
    }


def _test_at(repo: Path, base: str) -> str | None:
    """The base's own test command, since a change must not choose what it is judged by."""
    if (content := file_at(repo, base, str(REPO_FILE))) is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, REPO_FILE.name)).write_bytes(content)
        try:
            settings, _ = read_yaml(path)
        except HandrailError:  # the change may be what mends that file
            return None
    test = settings.get("test") if isinstance(settings, dict) else None
    return test if isinstance(test, str) else None


def _report(args: Namespace, view: RunView, base: str) -> int:
    step = view.steps.get(_STEP)
    if not step or not (proof := step.proof):  # it paused, or broke a policy before any test ran
        print(result_json(view) if args.json else summary(view))
        return 2 if view.status == "paused" else exit_code(view.status)
    feedback = step.error.detail if step.error else None
    if step.error and proof.verdict == "refused":  # then the hint is the reason
        feedback = f"{step.error.hint}\n\n{feedback or ''}".strip()
    if args.json:
        found = to_builtins(proof)
        result = {"run": view.id, "base": base, **found, "feedback": feedback}
        print(safe_json(json.dumps(result, ensure_ascii=False)))
    elif args.markdown:
        print(proof_markdown(proof))
    else:
        print(*proof_lines(proof), *(one_line(f"  Note: {n}") for n in proof.notes), sep="\n")
        if feedback:
            print(f"\n{printable(feedback)}")
    return _EXIT_CODES[proof.verdict]


def _refuse_bad_flags(args: Namespace, allow: list[str]) -> None:
    for kind in allow:
        if kind not in doubts.KINDS:
            raise HandrailError(f'--allow "{kind}": it takes {", ".join(doubts.KINDS)}')
    if args.json and args.markdown:
        raise HandrailError("--json cannot stand beside --markdown")
    if args.test is not None and not args.test.strip():
        raise HandrailError("--test must give a command")
