"""The standard variables choose where spans go."""

import pytest

from wikkg.errors import InvalidArgument
from wikkg_runtime.observability.exporters import span_processors


@pytest.mark.parametrize(
    ("exporter", "endpoint", "expected"),
    [
        ("", "", []),
        ("", "http://127.0.0.1:1", ["OTLPSpanExporter"]),
        ("otlp", "", ["OTLPSpanExporter"]),
        ("none", "http://127.0.0.1:1", []),
        ("console", "http://127.0.0.1:1", ["ConsoleSpanExporter"]),
        ("otlp, Console", "", ["ConsoleSpanExporter", "OTLPSpanExporter"]),
    ],
)
def test_the_exporters_are_those_that_are_named(monkeypatch, exporter, endpoint, expected):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", exporter)
    if endpoint:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
    processors = span_processors(user_text=False)
    assert sorted(type(processor.span_exporter).__name__ for processor in processors) == expected
    for processor in processors:
        processor.shutdown()


def test_an_exporter_that_we_lack_is_named(monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "zipkin")
    with pytest.raises(InvalidArgument, match="zipkin"):
        span_processors(user_text=False)
