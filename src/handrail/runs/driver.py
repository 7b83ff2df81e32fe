"""Taking a run as far as it goes, on its engine, and stopping it cleanly on a signal."""

import sys
import threading
import time
from contextlib import ExitStack, closing, redirect_stderr, redirect_stdout
from dataclasses import replace
from typing import Any

from handrail.engines import local
from handrail.engines.options import Options
from handrail.records.failures import HandrailError
from handrail.records.inputs import Tick
from handrail.records.settings import Settings
from handrail.report.model.view import RunView
from handrail.report.terminal.progress import Progress
from handrail.store.base import Store
from handrail.system.masked_stream import MaskedStream
from handrail.system.signals import signals_deferred
from handrail.telemetry.tracing import traced


class Interrupted(KeyboardInterrupt):
    def __init__(self, run: str) -> None:
        super().__init__(f"go on with: handrail resume {run}")
        self.run = run


def drive(
    settings: Settings, store: Store, run: str, options: Options, *, progress: bool = False
) -> RunView:
    """Until it ends or waits."""
    view, engine = RunView.of(store, run), local.drive
    if store.find(run).engine == "temporal":
        from handrail.engines import temporal

        engine = temporal.drive
    elif options.detach:
        raise HandrailError("--detach needs --engine temporal://HOST:PORT")
    if any(asked.expires and asked.expires <= time.time() for _, asked in view.questions.values()):
        store.send(run, Tick())  # it expired while nobody held the run
    shown = Progress(view) if progress else None
    try:
        with traced(view), signals_deferred(options.interrupt), ExitStack() as stack:
            if progress and threading.current_thread() is threading.main_thread():
                for divert, to in ((redirect_stdout, sys.stdout), (redirect_stderr, sys.stderr)):
                    stream: Any = stack.enter_context(closing(MaskedStream(to, view.redactor)))
                    stack.enter_context(divert(stream))
            engine(settings, store, run, replace(options, watch=shown.update) if shown else options)
    except KeyboardInterrupt:
        raise Interrupted(run) from None
    finally:
        if shown:
            shown.update(last=True)
    for _ in view.follow():
        pass
    return view
