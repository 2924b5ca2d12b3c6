"""Exports spans, as the standard OTEL_* variables say."""

import importlib
import os
import sys

from opentelemetry.sdk.trace import Event, ReadableSpan, SpanProcessor
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter, SpanExporter
from opentelemetry.trace import Status

from wikkg.errors import InvalidArgument

_PROTOCOLS = {"grpc": "grpc", "http/protobuf": "http"}


def span_processors(user_text: bool) -> list[SpanProcessor]:
    """Unlike the standard, nothing is exported unless an exporter or an endpoint is named."""
    named = os.getenv("OTEL_TRACES_EXPORTER") or ("otlp" if _variable("ENDPOINT") else "none")
    processor = BatchSpanProcessor if user_text else _WithoutMessages
    return [
        processor(_exporter(name))
        for name in set(named.lower().replace(",", " ").split()) - {"none"}
    ]


def _exporter(name: str) -> SpanExporter:
    if name == "console":
        return ConsoleSpanExporter(out=sys.stderr)  # standard output is for results
    if name != "otlp":
        raise InvalidArgument(f"OTEL_TRACES_EXPORTER names {name}. Use otlp, console or none.")
    if not (transport := _PROTOCOLS.get(_variable("PROTOCOL") or "grpc")):
        raise InvalidArgument(f"OTEL_EXPORTER_OTLP_PROTOCOL must be {' or '.join(_PROTOCOLS)}.")
    module = importlib.import_module(
        f"opentelemetry.exporter.otlp.proto.{transport}.trace_exporter"
    )
    exporter: SpanExporter = module.OTLPSpanExporter()
    return exporter


def _variable(name: str) -> str | None:
    return os.getenv(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.getenv(f"OTEL_EXPORTER_OTLP_{name}")


class _WithoutMessages(BatchSpanProcessor):
    """Instrumentation records errors' messages, which can quote a request. This drops them."""

    def on_end(self, span: ReadableSpan) -> None:
        if span.status.description or span.events:
            span = ReadableSpan(
                span.name,
                span.context,
                span.parent,
                span.resource,
                span.attributes,
                [_type_only(event) for event in span.events],
                span.links,
                span.kind,
                status=Status(span.status.status_code),
                start_time=span.start_time,
                end_time=span.end_time,
                instrumentation_scope=span.instrumentation_scope,
            )
        super().on_end(span)


def _type_only(event: Event) -> Event:
    kept = {key: value for key, value in (event.attributes or {}).items() if key.endswith(".type")}
    return Event(event.name, kept, event.timestamp)
