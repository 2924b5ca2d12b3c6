"""Prometheus metrics. No label holds anything that a caller chose."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)

CALLS = Counter("wikkg_calls", "Calls that have ended.", ["service", "method", "code"])
CALL_SECONDS = Histogram(
    "wikkg_call_seconds", "How long they took.", ["service", "method"], buckets=_SECONDS
)
IN_FLIGHT = Gauge("wikkg_calls_in_flight", "Calls that are running or waiting.", ["service"])
STAGE_SECONDS = Histogram(
    "wikkg_stage_seconds",
    "How long the stages of calls took.",
    ["service", "stage", "outcome"],
    buckets=_SECONDS,
)
READY = Gauge("wikkg_ready", "1 while the service is ready.", ["service"])
