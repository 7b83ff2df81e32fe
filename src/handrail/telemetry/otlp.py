"""A thread that follows a run's log and posts its spans. The log is its queue."""

import logging
import threading
from collections.abc import Iterator
from contextlib import suppress

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExportResult
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags

from handrail.records.inputs import RunStarted
from handrail.report.model.view import RunView
from handrail.store.base import StoreError
from handrail.store.cursor import Cursor
from handrail.system.text import say
from handrail.telemetry.spans import Span, Spans

_BATCH = 512
_EVERY_SECONDS = 1.0
_PATIENCE_SECONDS = 2.0
_SCOPE = InstrumentationScope("handrail")
_SAMPLED = TraceFlags(TraceFlags.SAMPLED)
# Or Python prints each retry, with the collector's address and whatever password it holds.
logging.getLogger("opentelemetry").addHandler(logging.NullHandler())


class Sender:
    def __init__(self, view: RunView, *, patient: bool) -> None:
        """`patient` leaves the timeout to the user's variable."""
        self._store, self._run, self._redactor = view.store, view.id, view.redactor
        self._patience = None if patient else _PATIENCE_SECONDS
        self._exporter = OTLPSpanExporter(timeout=self._patience)
        ours = Resource.create({"service.name": "handrail"})
        self._resource = ours.merge(OTELResourceDetector().detect())
        self._cursor = Cursor(view.store, view.id)
        self._batch: list[tuple[int, Span]] = []  # each with the seq that ended it
        self._mark = f"spans:{view.id}"  # in the store: the seq up to which spans are sent
        self._unconfirmed: tuple[str, str] | None = None  # its old and new value, during a post
        self._closing, self._delivered = threading.Event(), False
        self._thread = threading.Thread(target=self._follow, name="spans", daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        """Waits only while spans are getting through."""
        self._closing.set()
        seen = None
        while self._thread.is_alive() and seen != (seen := self._cursor.seq):
            self._thread.join(self._patience and self._patience + 1)
        if not self._delivered:
            with suppress(StoreError):
                self._take_back_mark()  # a stalled post will find the store closed
            again = f"handrail resume {self._run}"
            say(f"warning: the OTLP collector did not take every span; to send the rest: {again}")

    def _follow(self) -> None:
        with suppress(StoreError):  # the run reports it, or has left and closed the store
            while not self._closing.wait(_EVERY_SECONDS):
                if not self._send_all() and self._closing.is_set():
                    break
            else:
                self._delivered = self._send_all()
        self._exporter.shutdown()  # type: ignore[no-untyped-call]

    def _send_all(self) -> bool:
        if not self._send_batch():
            return False
        for entry in self._cursor.new_entries():
            if isinstance(entry.event, RunStarted):  # again, if the run was adopted
                self._spans = Spans(self._run, entry.event.contract)
            self._batch += [(entry.seq, span) for span in self._spans.ended_by(entry)]
            if len(self._batch) >= _BATCH and not self._send_batch():
                return False
        return self._send_batch()

    def _send_batch(self) -> bool:
        """A mark in the store is moved first, so no other process sends the same spans."""
        last = str(self._cursor.seq)
        while self._batch:
            sent = self._store.meta(self._mark) or "0"
            self._batch = [(seq, span) for seq, span in self._batch if seq > int(sent)]
            if self._batch and self._store.swap_meta(self._mark, sent, last):
                self._unconfirmed = sent, last
                if self._exporter.export(list(self._readable())) != SpanExportResult.SUCCESS:
                    self._take_back_mark()
                    return False
                self._batch, self._unconfirmed = [], None
        return True

    def _take_back_mark(self) -> None:
        if unconfirmed := self._unconfirmed:
            old, new = unconfirmed
            self._store.swap_meta(self._mark, new, old)
            self._unconfirmed = None

    def _readable(self) -> Iterator[ReadableSpan]:
        def context(id: int) -> SpanContext:
            return SpanContext(self._spans.trace_id, id, is_remote=False, trace_flags=_SAMPLED)

        redact = self._redactor.redact_data
        for _, span in self._batch:
            yield ReadableSpan(
                redact(span.name),
                context(span.id),
                context(span.parent) if span.parent else None,
                self._resource,
                {key: redact(value) for key, value in span.attributes.items() if value is not None},
                status=Status(StatusCode.ERROR, span.error) if span.error else Status(),
                start_time=int(span.start * 1e9),
                end_time=int(span.end * 1e9),
                instrumentation_scope=_SCOPE,
            )
