"""The commands that list: runs and events."""

import json
import time
from argparse import Namespace
from typing import Any

import msgspec

from handrail.cli.common import opened
from handrail.report.view import RunView
from handrail.report.words import table
from handrail.system.text import safe_json, say

_POLL_SECONDS = 0.2
_START_SECONDS = 10


def runs(args: Namespace) -> int:
    with opened(args) as (_, store):
        listed = [
            {
                "run": row.id,
                "status": store.status(row),
                "contract": {"name": row.contract, "version": row.version, "hash": row.hash},
                "key": row.key,
                "repo": row.repo,
                "created": row.created,
                "updated": row.updated,
                "dead_letters": row.dead,
            }
            for row in store.runs(limit=max(0, args.limit), dead=args.dead)
        ]
    if args.json:
        print(json.dumps(listed))
    elif listed:
        print(table([["RUN", "STATUS", "CONTRACT", "STARTED", "DEAD", "REPO"], *map(_row, listed)]))
    else:
        print("No run has a dead letter." if args.dead else "No runs yet.")
    return 0


def _row(run: dict[str, Any]) -> list[str]:
    started = time.strftime("%Y-%m-%d %H:%M", time.localtime(run["created"]))
    dead = str(run["dead_letters"] or "")
    return [run["run"], run["status"], run["contract"]["name"], started, dead, run["repo"]]


def events(args: Namespace) -> int:
    with opened(args) as (_, store):
        view, seq = RunView(store, store.find(args.run).id), 0
        while True:
            row = store.find(view.id)
            # A run is stored a moment before its process takes hold of it.
            starting = seq <= 1 and time.time() - row.created < _START_SECONDS
            abandoned = not starting and store.status(row) == "interrupted"
            for entry in store.entries(view.id, seq):
                seq, line = entry.seq, msgspec.to_builtins(entry)
                line = {
                    "run": view.id,
                    "contract": view.start.contract,
                    **line.pop("event"),
                    **line,
                }
                print(safe_json(view.redactor.redact(msgspec.json.encode(line).decode())))
            if abandoned and args.follow:
                say(f"The run was interrupted; go on with: handrail resume {view.id}")
            if row.settled or abandoned or not args.follow:
                return 0
            print(end="", flush=True)
            time.sleep(_POLL_SECONDS)
