"""Readiness: a service is ready once it has warmed up, and for as long as its back end answers."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Sequence

from grpc_health.v1.health import OVERALL_HEALTH, aio
from grpc_health.v1.health_pb2 import HealthCheckResponse

from wikkg.errors import WikKGError
from wikkg_runtime.observability import metrics
from wikkg_runtime.observability.telemetry import untraced

log = logging.getLogger("wikkg.health")

Check = Callable[[], Awaitable[object]]

_PROBE_SECONDS = 1
_PROBE_TIMEOUT_SECONDS = 10
# A warm-up may go to the hub, which is not to be asked every second.
_WARM_UP_SECONDS = 30


class Health:
    """Reports through gRPC's health service, and to whoever reads `ready`."""

    def __init__(self, service: str, names: Iterable[str]) -> None:
        self.ready = False
        self.servicer = aio.HealthServicer()
        self._service, self._names = service, [OVERALL_HEALTH, *names]
        self._cause: str | None = None

    async def set(self, ready: bool) -> None:
        self.ready = ready
        metrics.READY.labels(self._service).set(ready)
        for name in self._names:
            status = HealthCheckResponse.SERVING if ready else HealthCheckResponse.NOT_SERVING
            await self.servicer.set(name, status)

    async def follow(self, warm_ups: Sequence[Check], probe: Check | None) -> None:
        """Keep the status true until cancelled."""
        with untraced():
            while probe and not await self._passes(probe, _PROBE_TIMEOUT_SECONDS):
                await asyncio.sleep(_PROBE_SECONDS)
            for warm_up in warm_ups:
                while not await self._passes(warm_up, None):
                    await asyncio.sleep(_WARM_UP_SECONDS)
            while True:
                ready = not probe or await self._passes(probe, _PROBE_TIMEOUT_SECONDS)
                if ready and not self.ready:
                    self._cause = None
                    log.info("The %s is ready", self._service)
                await self.set(ready)
                await asyncio.sleep(_PROBE_SECONDS)

    async def _passes(self, check: Check, timeout: float | None) -> bool:
        try:
            await asyncio.wait_for(check(), timeout)
        except Exception as error:
            known = isinstance(error, WikKGError)
            cause = str(error) if known else f"Its check ended in {type(error).__name__}."
            if cause != self._cause:
                log.warning("The %s is not ready: %s", self._service, cause)
            self._cause = cause
            return False
        return True
