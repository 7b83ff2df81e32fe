"""`handrail watch`: what the running agents are doing, as they do it."""

import shutil
import sys
import time
from argparse import Namespace
from collections.abc import Hashable

import msgspec

from handrail.cli.common import opened
from handrail.cli.flags import RUN, Flags
from handrail.report.model.run_list import runs_with
from handrail.report.model.running_work import running_work
from handrail.report.model.view import RunView
from handrail.report.terminal.colour import painted
from handrail.report.terminal.running_work import running_text
from handrail.report.terminal.summary import heading
from handrail.store.base import Store
from handrail.system.text import printable, safe_json

_EVERY_SECONDS = 1.0


def flags(add: Flags) -> None:
    add("run", nargs="?", metavar="RUN", help=f"{RUN} (default: all that are running)")
    add.switch("--once", "print it once, and return")
    add.switch("--json", "print it once, as a JSON list")
    add.many_machines()


def main(args: Namespace) -> int:
    with opened(args) as (_, store):
        views = {view.id: view for view in [RunView.of(store, args.run)]} if args.run else {}
        screen = _Screen()
        while True:
            _catch_up(store, views, add_new=not args.run)
            if args.json:
                print(_as_json(list(views.values())))
                return 0
            screen.show(list(views.values()))
            if args.once or all(view.status != "running" for view in views.values()):
                return 0
            time.sleep(_EVERY_SECONDS)


def _catch_up(store: Store, views: dict[str, RunView], *, add_new: bool) -> None:
    for row, _ in runs_with(store, statuses=["running"], dead=False, limit=None) if add_new else ():
        if row.id not in views:
            views[row.id] = RunView(store, row.id)
    for view in views.values():
        view.catch_up()


def _as_json(views: list[RunView]) -> str:
    runs = (
        view.redactor.redact(
            msgspec.json.encode(
                {"run": view.id, "status": view.status, "running": running_work(view)}
            ).decode()
        )
        for view in views
    )
    return safe_json(f"[{','.join(runs)}]")


class _Screen:
    """A terminal is drawn over in place. A pipe gets a new picture when something has happened."""

    def __init__(self) -> None:
        self._drawn = 0  # lines
        self._seen: Hashable = None

    def show(self, views: list[RunView]) -> None:
        text = "\n\n".join(map(_picture, views)) or "No run is running."
        if sys.stdout.isatty():
            self._draw(text)
        elif (news := tuple((view.status, *running_work(view)) for view in views)) != self._seen:
            print(text if self._seen is None else f"\n{text}", flush=True)
            self._seen = news

    def _draw(self, text: str) -> None:
        """Cut to the window, since a line that wraps or scrolls away cannot be erased."""
        columns, rows = shutil.get_terminal_size()
        lines = [line.expandtabs()[: columns - 1] for line in text.split("\n")][: max(1, rows - 1)]
        erase = f"\x1b[{self._drawn}F\x1b[J" if self._drawn else ""
        print(erase + painted("\n".join(lines), sys.stdout), flush=True)
        self._drawn = len(lines)


def _picture(view: RunView) -> str:
    return printable(view.redactor.redact("\n".join([heading(view), *running_text(view)])))
