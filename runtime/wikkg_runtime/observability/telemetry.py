"""Logs, spans and stage times. Users' text stays out of all three unless log_user_text is set."""

import logging
import os
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

from opentelemetry import propagate, trace
from opentelemetry.trace import NonRecordingSpan, SpanContext, SpanKind

from wikkg_runtime.observability import metrics

TRACE_ID_HEADER = "wikkg-trace-id"

tracer = trace.get_tracer("wikkg")
# The service that the current task works for. A process may run several.
serving: ContextVar[str] = ContextVar("serving", default="")


@contextmanager
def stage(name: str, backend: Mapping[str, str] | None = None) -> Iterator[None]:
    """Trace and time a part of a call. `backend` has a span's attributes if a server does it."""
    kind = SpanKind.CLIENT if backend else SpanKind.INTERNAL
    began, outcome = time.perf_counter(), "error"
    try:
        with tracer.start_as_current_span(name, kind=kind, attributes=backend):
            yield
        outcome = "ok"
    finally:
        if service := serving.get():
            elapsed = time.perf_counter() - began
            metrics.STAGE_SECONDS.labels(service, name, outcome).observe(elapsed)


def trace_id() -> str:
    context = trace.get_current_span().get_span_context()
    return trace.format_trace_id(context.trace_id) if context.is_valid else ""


def trace_headers() -> dict[str, str]:
    """Return the headers that make another server's spans children of the current one."""
    headers: dict[str, str] = {}
    if trace.get_current_span().is_recording():
        propagate.inject(headers)
    return headers


def untraced() -> AbstractContextManager[object]:
    """Keep routine checks from filling a collector, by giving them a parent that is not sampled."""
    return trace.use_span(NonRecordingSpan(SpanContext(1, 1, is_remote=False)))


class _Formatter(logging.Formatter):
    def __init__(self, user_text: bool) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s%(trace)s: %(message)s")
        self._user_text = user_text

    def format(self, record: logging.LogRecord) -> str:
        traced = trace_id() if serving.get() else ""
        record.trace = traced and f" trace={traced}"
        record.exc_text = None  # another handler may have left its own here
        return super().format(record)

    def formatException(self, info: Any) -> str:  # noqa: N802
        if self._user_text:
            return super().formatException(info)
        return "".join(["Traceback:\n", *traceback.format_tb(info[2]), info[0].__name__])


def configure_logging(level: str, user_text: bool) -> None:
    """Log our own records at `level` to standard error, and libraries' only if they are errors."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(user_text))
    logging.basicConfig(handlers=[handler], level="ERROR")
    logging.getLogger("wikkg").setLevel(level.upper())
    # The driver logs each failure that it also raises, or recovers from.
    logging.getLogger("neo4j").setLevel("CRITICAL")
    # Its gRPC interceptor logs a harmless traceback for every stream that ends early.
    logging.getLogger("opentelemetry.context").setLevel("CRITICAL")


def configure_tracing(service: str, user_text: bool) -> None:
    """Give every call a trace id, and export spans if the standard variables name a collector."""
    if not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        return
    # Imported late, since a command that only calls a server needs none of it.
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider

    from wikkg_runtime.observability.exporters import span_processors

    named = "service.name=" in os.getenv("OTEL_RESOURCE_ATTRIBUTES", "")
    named = named or bool(os.getenv("OTEL_SERVICE_NAME"))
    provider = TracerProvider(resource=Resource.create({} if named else {"service.name": service}))
    for processor in span_processors(user_text):
        provider.add_span_processor(processor)
    trace.set_tracer_provider(provider)
