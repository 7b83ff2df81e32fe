"""`handrail events`: print a run's log as JSON Lines."""

import time
from argparse import Namespace

import msgspec

from handrail.cli.common import opened
from handrail.cli.flags import Flags
from handrail.report.model.view import RunView
from handrail.store.base import earlier_log
from handrail.store.cursor import Cursor
from handrail.system.text import safe_json, say

_POLL_SECONDS = 0.2

_START_SECONDS = 10


def flags(add: Flags) -> None:
    add.run()
    add.switch("--follow", "go on printing until the run ends or waits")
    add.switch("--original", "of a run that was adopted: the log that its first version wrote")
    add.many_machines()


def main(args: Namespace) -> int:
    with opened(args) as (_, store):
        view = RunView(store, store.find(args.run).id)
        is_earlier = args.original and store.adoptions(view.id)
        cursor = Cursor(store, earlier_log(view.id, 1) if is_earlier else view.id)
        while True:
            row = store.find(view.id)
            # A run is stored a moment before its process takes hold of it.
            starting = cursor.seq <= 1 and time.time() - row.created < _START_SECONDS
            abandoned = not starting and store.status(row) == "interrupted"
            for entry in cursor.new_entries():
                line = msgspec.to_builtins(entry)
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
