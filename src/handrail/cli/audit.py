"""`handrail audit`: the built-in contract, with its scopes found and its flags applied."""

import json
import re
from argparse import Namespace

from handrail.audit.discovery import find_scopes
from handrail.cli.common import opened
from handrail.contract.building.values import seconds
from handrail.contract.document import ContractDoc
from handrail.contract.loading import BUILT_IN_FOLDER, load
from handrail.records.failures import HandrailError
from handrail.system.text import is_utf8, one_line, say


def audit(args: Namespace) -> int:
    from handrail.audit import reports
    from handrail.cli.drive import go_on
    from handrail.runs.starting import create_run

    _refuse_bad_flags(args)
    formats = sorted({name.strip() for each in args.format for name in each.split(",")})
    if unknown := [name for name in formats if name not in reports.FORMATS]:
        raise HandrailError(f'--format "{unknown[0]}": it takes {", ".join(reports.FORMATS)}')
    repo = args.path.resolve()
    scopes = find_scopes(repo, args.scope)
    if args.list:
        print(json.dumps(scopes) if args.json else "\n".join(map(one_line, scopes)))
        return 0
    out = args.out and args.out.resolve()
    for name in (*scopes, str(out)):
        if not is_utf8(name):
            raise HandrailError(f"the folder {name} has a name that is not UTF-8")

    def apply_flags(doc: ContractDoc) -> None:
        doc.defaults.retries, doc.defaults.timeout = args.retries, args.timeout
        lanes = doc.steps["each"]
        lanes.concurrency, lanes.fail_fast = args.jobs, args.fail_fast
        lanes.max_failure_rate = args.max_failure_rate

    workflow = load(BUILT_IN_FOLDER / "audit.yaml", agent=args.agent, edit=apply_flags)
    with opened(args) as (settings, store):
        if args.detach and not settings.engine:
            raise HandrailError("--detach needs --engine temporal://HOST:PORT")
        if out:
            reports.prepare(out, repo)
        inputs = {"scopes": scopes, "task": args.task}
        how = {"out": out and str(out), "formats": formats}
        run = create_run(settings, store, workflow, inputs, repo, key=args.key, audit=how)
        reports.remove_old(reports.folder_of(settings, run, store.start(run)[0]))
        say(f"Run {run} of audit")
        return go_on(args, settings, store, run)


def _refuse_bad_flags(args: Namespace) -> None:
    try:
        has_time = args.timeout is None or seconds(args.timeout) > 0
    except ValueError:
        has_time = False
    has_model = not re.search(r"(^|,)\s*static\s*([:,]|$)", args.agent or "static")
    for holds, problem in (
        (args.jobs >= 1, "--jobs must be 1 or more"),
        (args.retries >= 0, "--retries must be 0 or more"),
        (0 <= args.max_failure_rate <= 1, "--max-failure-rate must be from 0 to 1"),
        (has_time, "--timeout must be a duration above 0, such as 90s, 10m or 2h"),
        (args.task is None or args.task.strip(), "--task must not be empty"),
        (
            args.task is None or has_model,
            "--task needs a model, and the static agent has none; name one, as with --agent codex",
        ),
    ):
        if not holds:
            raise HandrailError(problem)
