"""`handrail runs`: list runs, newest first."""

import json
import sys
import time
from argparse import Namespace
from functools import partial
from itertools import islice
from typing import Any

import msgspec

from handrail.cli.common import opened
from handrail.cli.flags import Flags
from handrail.records.failures import HandrailError
from handrail.records.words import and_more
from handrail.report.model.attention import concerns_of, when
from handrail.report.model.open_concerns import needing_attention
from handrail.report.model.run_list import STATUSES, runs_with
from handrail.report.terminal.colour import painted
from handrail.report.words import table
from handrail.store.base import RunRow
from handrail.system.text import one_line

_MOST_CONCERNS = 10  # of each run


def flags(add: Flags) -> None:
    add.switch("--attention", "only those that need a person, each with its cause and command")
    add("--status", action="append", default=[], help="only those with it, as failed,paused")
    add.switch("--dead", "only those with dead letters")
    add("--limit", type=int, default=50, help="0 lists all (default: 50)")
    add.switch("--exit-code", "exit with 3 if any run is listed")
    add.switch("--json", "print a JSON list")
    add.many_machines()


def main(args: Namespace) -> int:
    statuses, limit = _statuses(args.status), max(0, args.limit) or None
    with opened(args) as (_, store):
        if args.attention:
            status_of = dict(runs_with(store, statuses=statuses, dead=args.dead, limit=None))
            read = partial(concerns_of, store)
            troubled = islice(needing_attention(store, status_of, read), limit)
            listed = [_run(row, status_of[row]) | {"attention": found} for row, found in troubled]
        else:
            chosen = runs_with(store, statuses=statuses, dead=args.dead, limit=limit)
            listed = [_run(row, status) for row, status in chosen]
    if args.json:
        print(json.dumps(msgspec.to_builtins(listed)))
    elif not listed:
        print(_none_found(args))
    elif args.attention:
        print(painted("\n\n".join(map(_with_concerns, listed)), sys.stdout))
    else:
        columns = ["RUN", "STATUS", "CONTRACT", "STARTED", "DEAD", "REPO"]
        print(painted(table([columns, *map(_row, listed)]), sys.stdout))
    return 3 if args.exit_code and listed else 0


def _statuses(given: list[str]) -> list[str]:
    statuses = [status for each in given for status in each.split(",")]
    for status in statuses:
        if status not in STATUSES:
            raise HandrailError(f'--status "{status}": it takes {", ".join(STATUSES)}')
    return statuses


def _run(row: RunRow, status: str) -> dict[str, Any]:
    return {
        "run": row.id,
        "status": status,
        "contract": {"name": row.contract, "version": row.version, "hash": row.hash},
        "key": row.key,
        "repo": row.repo,
        "created": row.created,
        "updated": row.updated,
        "dead_letters": row.dead,
    }


def _none_found(args: Namespace) -> str:
    if args.attention:
        return "No run needs attention."
    if args.status:
        return "No run has that status."
    return "No run has a dead letter." if args.dead else "No runs yet."


def _with_concerns(run: dict[str, Any]) -> str:
    id, status, contract, started, _, repo = _row(run)
    lines = [f"{id}  {status}  {contract}  {started}  {repo}"]
    for concern in run["attention"][:_MOST_CONCERNS]:
        facts = (concern.kind, concern.step, when(concern))
        lines.append("  " + "  ".join(filter(None, facts)))
        if concern.task:
            lines.append(f"    Task: {concern.task}")
        lines.append(f"    | {concern.cause}")
        lines += [f"    {command}" for command in concern.commands]
    lines += and_more(len(run["attention"]) - _MOST_CONCERNS, form=f"  {{}}: handrail show {id}")
    return "\n".join(map(one_line, lines))


def _row(run: dict[str, Any]) -> list[str]:
    started = time.strftime("%Y-%m-%d %H:%M", time.localtime(run["created"]))
    dead = str(run["dead_letters"] or "")
    return [run["run"], run["status"], run["contract"]["name"], started, dead, run["repo"]]
