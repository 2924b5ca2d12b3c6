"""Logs and traces, set up once for a process."""

import logging
import os

from opentelemetry import trace

tracer = trace.get_tracer("wikkg")


def configure_logging(level: str) -> None:
    """Log our own records at `level` to standard error, and libraries' only if they are errors."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s", level="ERROR")
    logging.getLogger("wikkg").setLevel(level.upper())


def configure_tracing(service: str) -> None:
    """Export spans by OTLP if the standard variables name a collector."""
    if not any(os.getenv(f"OTEL_EXPORTER_OTLP{part}_ENDPOINT") for part in ("", "_TRACES")):
        return
    # Imported late because they slow every command's start.
    from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    name = os.getenv("OTEL_SERVICE_NAME", service)
    provider = TracerProvider(resource=Resource.create({"service.name": name}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
