"""Sends spans to an OpenTelemetry collector, from a thread of the SDK's. Needs the otel extra."""

import logging
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import NonRecordingSpan, SpanContext, StatusCode, set_span_in_context

from gateway.monitoring.ids import span_id, trace_id
from gateway.monitoring.spans import ROOT, Span, trace
from gateway.store.transaction import Store

MOST_WAITING = 2048  # spans; beyond that the oldest are dropped
BATCH_MILLISECONDS = 1000
SHUTDOWN_SECONDS = 2
FAILURES = ("failed", "interrupted", "held")


class _DerivedIds(IdGenerator):
    """The SDK takes ids only from a generator. This one hands out those of the span in hand."""

    turn = part = ""

    def generate_trace_id(self) -> int:
        return trace_id(self.turn)

    def generate_span_id(self) -> int:
        return span_id(self.turn, self.part)


class Tracing:
    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        # One line for a batch that is lost, and none for each try.
        logging.getLogger("opentelemetry.exporter").setLevel(logging.ERROR)
        self._ids = _DerivedIds()
        resource = Resource.create({"service.name": "orcalink"})
        self._provider = TracerProvider(
            ALWAYS_ON, resource, shutdown_on_exit=False, id_generator=self._ids
        )
        exporter = OTLPSpanExporter(url, headers=headers)
        self._provider.add_span_processor(
            BatchSpanProcessor(exporter, MOST_WAITING, BATCH_MILLISECONDS)
        )
        self._tracer = self._provider.get_tracer("orcalink")

    @contextmanager
    def following(self, store: Store) -> Iterator[None]:
        store.followers.append(trace)
        try:
            with store.listening(Span, self._send):
                yield
        finally:
            store.followers.remove(trace)

    def close(self) -> None:
        """Send what is left. The SDK alone would wait half a minute for a silent collector."""
        closing = threading.Thread(target=self._provider.shutdown, daemon=True)
        closing.start()
        closing.join(SHUTDOWN_SECONDS)

    def _send(self, span: Span) -> None:
        begun, parent = span.begun, Context()
        if begun.part != ROOT:
            root = SpanContext(trace_id(span.turn), span_id(span.turn, ROOT), is_remote=False)
            parent = set_span_in_context(NonRecordingSpan(root), parent)
        self._ids.turn, self._ids.part = span.turn, begun.part
        attributes = begun.attributes | {"turn": span.turn, "outcome": span.outcome}
        sent = self._tracer.start_span(
            begun.name,
            parent,
            attributes={f"orcalink.{key}": value for key, value in attributes.items()},
            start_time=_nanoseconds(begun.start),
        )
        if span.outcome in FAILURES:
            sent.set_status(StatusCode.ERROR)
        sent.end(_nanoseconds(max(begun.start, span.end)))  # a clock may have been set back


def _nanoseconds(seconds: float) -> int:
    return int(seconds * 1e9)
