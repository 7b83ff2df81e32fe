"""`handrail audit`: the built-in contract, with its scopes found and its flags applied."""

import json
import re
from argparse import Namespace
from pathlib import Path

import msgspec

from handrail.audit.inventory import inventory_of
from handrail.audit.plan import Choices, Plan, make_plan
from handrail.audit.since import touched
from handrail.cli.flags import AGENT, Flags
from handrail.cli.run_flags import flags_of, options_of
from handrail.contract.building.values import seconds
from handrail.contract.document import ContractDoc, RetriesDoc, WorkspaceDoc, listed
from handrail.contract.loading import BUILT_IN_FOLDER
from handrail.contract.model import Workflow
from handrail.contract.settings import RepoSettings, load_with_settings, repo_settings
from handrail.records.failures import HandrailError
from handrail.records.globs import is_valid
from handrail.records.inputs import Reuse
from handrail.system.text import is_utf8, one_line, say


def flags(add: Flags) -> None:
    add("path", nargs="?", type=Path, default=Path(), metavar="PATH")
    add("--agent", help=f"{AGENT}; without one, `static`, which uses no model")
    add("--scope", action="append", default=[], metavar="GLOB", help="audit these folders")
    add("--exclude", action="append", default=[], metavar="GLOB", help="leave these paths out")
    add("--since", metavar="REV", help="only the scopes touched since the branch left REV")
    add.switch("--list", "print the scopes, their sizes and what is left out; call nothing")
    add("--task", metavar="TEXT", help="replace the question")
    add.switch("--verify", "have a second agent try to refute each finding")
    add("--verify-agent", metavar="NAME[:MODEL]", help="--verify, by another agent than --agent")
    add("--baseline", type=Path, metavar="FILE", help="an earlier summary.json, to compare with")
    add("--fail-on", choices=("new", "any"), help="exit with 1 on such findings")
    add("--jobs", type=int, default=4, help="agents at once (default: 4)")
    add("--retries", type=int, default=1, help="for each scope (default: 1)")
    add("--timeout", help="of each call, as 90s or 2h (default: 30m)")
    add("--max-failure-rate", type=float, default=0.25, help="fail above this (default: 0.25)")
    add.switch("--fail-fast", "start no more scopes once the audit is sure to fail")
    add("--out", type=Path, metavar="DIR", help="for the reports (default: the run's folder)")
    add("--format", action="append", default=[], help="also write sarif,junit,html,tickets")
    add("--key", help="a second audit with this key joins the first")
    add.run_flags(for_audit=True)
    add.driving()
    add.many_machines()


def main(args: Namespace) -> int:
    from handrail.api.client import connect
    from handrail.audit import reports
    from handrail.audit.request import AuditRequest
    from handrail.audit.summary import read_baseline
    from handrail.cli.outcome import go_on
    from handrail.runs.start import create_run

    _refuse_bad_flags(args)
    formats = sorted({name.strip() for each in args.format for name in each.split(",")})
    if unknown := [name for name in formats if name not in reports.FORMATS]:
        raise HandrailError(f'--format "{unknown[0]}": it takes {", ".join(reports.FORMATS)}')
    repo = args.path.resolve()
    team = repo_settings(repo)
    plan = _plan(args, repo, team)
    if args.list:
        lines = [json.dumps(list(plan.scopes))] if args.json else map(one_line, plan.scopes)
        print("".join(f"{line}\n" for line in lines), end="", flush=True)
        say(plan.text())
        return 0
    out = args.out and args.out.resolve()
    for name in (*plan.scopes, str(out)):
        if not is_utf8(name):
            raise HandrailError(f"the folder {name} has a name that is not UTF-8")
    request = AuditRequest(
        out=out and str(out),
        formats=formats,
        coverage=plan.coverage(),
        left_out_at=plan.places(),
        files={name: len(scope.files) for name, scope in plan.scopes.items()},
        baseline=args.baseline and read_baseline(args.baseline),
        fail_on=args.fail_on,
    )
    workflow = _workflow(args, team, has_scopes=bool(plan.scopes))
    with connect(options_of(args)) as client:
        settings, store = client.settings, client.store
        news = client.before_start(workflow, repo)
        if out:
            reports.prepare(out, repo)
        run = create_run(
            settings,
            store,
            workflow,
            given=plan.inputs() | {"task": args.task, "verify": _verifies(args)},
            repo=repo,
            key=args.key,
            audit=msgspec.to_builtins(request),
            reuse=Reuse() if args.reuse else None,
        )
        reports.remove_old(AuditRequest.of(store.start(run)[0]).folder(settings, run))
        say("\n".join([plan.text(), f"Run {run} of audit", *news]))
        return go_on(args, settings, store, run)


def _plan(args: Namespace, repo: Path, team: RepoSettings) -> Plan:
    revision = flags_of(args).from_ or team.workspace.from_
    with inventory_of(repo, revision, listed(team.workspace.ignore)) as inventory:
        choices = Choices(
            scopes=args.scope or listed(team.audit.scopes),
            exclude=[*listed(team.audit.exclude), *args.exclude],
            from_flag=bool(args.scope),
            touched=None if args.since is None else touched(repo, args.since, revision),
        )
        return make_plan(inventory, choices)


def _workflow(args: Namespace, team: RepoSettings, *, has_scopes: bool) -> Workflow:
    def apply_flags(doc: ContractDoc) -> None:
        retries = doc.defaults.retries
        assert isinstance(retries, RetriesDoc)
        retries.format = retries.tool = retries.logic = retries.total = args.retries
        retries.wait = retries.wait if args.retries else None
        doc.defaults.timeout = args.timeout
        doc.roles["verifier"].agent = args.verify_agent
        lanes = doc.steps["each"]
        lanes.concurrency = args.jobs
        lanes.fail_fast = args.fail_fast
        lanes.max_failure_rate = args.max_failure_rate
        if not _has_model(args.agent):
            # It knows more findings than it shows, and a baseline needs them all. Otherwise
            # fixing one would make the next in line "new", and a small new one would be missed.
            output = (lanes.steps or {})["audit"].output
            assert isinstance(output, dict)
            output["unlisted?"] = "list(finding)"
        if not has_scopes:  # --since found none, and CI still wants its reports
            del doc.inputs["scopes"]["minItems"]

    # An audit runs none of the repository's commands, and needs none of its dependencies.
    files_only = WorkspaceDoc(from_=team.workspace.from_, ignore=team.workspace.ignore)
    return load_with_settings(
        BUILT_IN_FOLDER / "audit.yaml",
        agent=args.agent,
        repo=RepoSettings(workspace=files_only, policy=team.policy),
        flags=flags_of(args),
        edit=apply_flags,
    )


def _verifies(args: Namespace) -> bool:
    return bool(args.verify or args.verify_agent)


def _has_model(agent: str | None) -> bool:
    return not re.search(r"(^|,)\s*static\s*([:,]|$)", agent or "static")


def _refuse_bad_flags(args: Namespace) -> None:
    try:
        has_time = args.timeout is None or seconds(args.timeout) > 0
    except ValueError:
        has_time = False
    for holds, problem in (
        (args.jobs >= 1, "--jobs must be 1 or more"),
        (args.retries >= 0, "--retries must be 0 or more"),
        (0 <= args.max_failure_rate <= 1, "--max-failure-rate must be from 0 to 1"),
        (has_time, "--timeout must be a duration above 0, such as 90s, 10m or 2h"),
        (args.task is None or args.task.strip(), "--task must not be empty"),
        (
            args.task is None or _has_model(args.agent),
            "--task needs a model, and the static agent has none; name one, as with --agent codex",
        ),
        (
            not _verifies(args) or _has_model(args.verify_agent or args.agent),
            "--verify needs a model; name one, as with --agent codex or --verify-agent codex",
        ),
        (args.fail_on != "new" or args.baseline, "--fail-on new needs --baseline"),
        (all(map(is_valid, args.exclude)), "--exclude takes a glob, as .gitignore does"),
    ):
        if not holds:
            raise HandrailError(problem)
