"""Sending a run's spans while it is driven, if the standard OTEL_ variables ask for them."""

import os
from contextlib import AbstractContextManager, nullcontext

from handrail.records.failures import missing_extra
from handrail.report.model.view import RunView
from handrail.system.text import say


def traced(view: RunView) -> AbstractContextManager[object]:
    """Tracing never stops a run: the variables may be meant for other programs too."""
    exporters = os.environ.get("OTEL_TRACES_EXPORTER", "").replace(",", " ").lower().split()
    wanted = "otlp" in exporters if exporters else _otlp("ENDPOINT")
    if not wanted or os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return nullcontext()
    try:
        if _otlp("PROTOCOL") not in (None, "http/protobuf"):
            raise ValueError("OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf")
        from handrail.telemetry.otlp import Sender

        return Sender(view, patient=bool(_otlp("TIMEOUT")))
    except Exception as error:
        why = missing_extra("otel") if isinstance(error, ImportError) else str(error)
        say(view.redactor.redact(f"warning: no spans are sent: {why}"))
        return nullcontext()


def _otlp(name: str) -> str | None:
    names = (f"OTEL_EXPORTER_OTLP_TRACES_{name}", f"OTEL_EXPORTER_OTLP_{name}")
    return next(filter(None, map(os.environ.get, names)), None)
