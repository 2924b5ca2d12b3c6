"""Sends spans to a collector by OTLP, as the standard OTEL_* variables say."""

import importlib
import os

from opentelemetry.sdk.trace import Event, ReadableSpan, SpanProcessor
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Status

from wikkg.errors import InvalidArgument

_PROTOCOLS = {"grpc": "grpc", "http/protobuf": "http"}


def span_processor(user_text: bool) -> SpanProcessor | None:
    if not _variable("ENDPOINT") or os.getenv("OTEL_TRACES_EXPORTER") == "none":
        return None
    if not (transport := _PROTOCOLS.get(_variable("PROTOCOL") or "grpc")):
        raise InvalidArgument(f"OTEL_EXPORTER_OTLP_PROTOCOL must be {' or '.join(_PROTOCOLS)}.")
    module = importlib.import_module(
        f"opentelemetry.exporter.otlp.proto.{transport}.trace_exporter"
    )
    return (BatchSpanProcessor if user_text else _WithoutMessages)(module.OTLPSpanExporter())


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
