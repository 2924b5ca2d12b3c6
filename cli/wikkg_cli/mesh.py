"""Runs any set of services in this process. They call each other by gRPC, wherever they are."""

import asyncio
import importlib
import logging
import tempfile
import threading
from collections.abc import AsyncIterator, Collection, Iterator
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass

from wikkg.errors import WikKGError
from wikkg_runtime.models import Models
from wikkg_runtime.serving import Service, serve
from wikkg_runtime.settings import Settings

log = logging.getLogger("wikkg.mesh")

# Each is started after those that it calls, and stopped before them.
SERVICES = ("kg", "retriever", "linker", "generator", "gateway")
_GRACE_SECONDS = 20


@dataclass(frozen=True)
class Mesh:
    """What is running here. `addresses` has each service's, and "http" if that is served."""

    addresses: dict[str, str]
    services: dict[str, Service]

    async def warm_up(self) -> None:
        for name, service in self.services.items():
            for warm_up in service.warm_ups:
                try:
                    await warm_up()
                except WikKGError as error:
                    log.warning("The %s is not ready: %s", name, error)


@asynccontextmanager
async def run(settings: Settings, names: Collection[str], *, public: bool) -> AsyncIterator[Mesh]:
    """Run services for the length of the block.

    A whole mesh talks over sockets in a private folder. Unless `public`, its gateway does too.
    """
    async with AsyncExitStack() as stack:
        if set(names) == set(SERVICES):
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="wikkg-"))
            private = {address_setting(name): f"unix:{folder}/{name}" for name in SERVICES}
            settings = settings.model_copy(
                update=private | ({"grpc": settings.grpc} if public else {})
            )
        models, mesh = Models(settings), Mesh({}, {})
        grace = _GRACE_SECONDS if public else 0
        for name in (name for name in SERVICES if name in names):
            start = importlib.import_module(f"wikkg_{name}.service").start
            service = mesh.services[name] = await stack.enter_async_context(start(settings, models))
            serving = serve(
                name, service, getattr(settings, address_setting(name)), settings, grace
            )
            mesh.addresses[name] = await stack.enter_async_context(serving)
        if public and "gateway" in names:
            from wikkg_gateway.http.server import serve_http

            bridge = serve_http(settings, mesh.addresses["gateway"], grace)
            mesh.addresses["http"] = await stack.enter_async_context(bridge)
        yield mesh


def address_setting(service: str) -> str:
    return "grpc" if service == "gateway" else f"{service}_address"


@contextmanager
def in_background(
    settings: Settings, names: Collection[str] = SERVICES, *, public: bool = False
) -> Iterator[Mesh]:
    """Run services on a thread of their own, for a caller that blocks."""
    started: Future[Mesh] = Future()
    stop: Future[None] = Future()

    async def host() -> None:
        try:
            async with run(settings, names, public=public) as mesh:
                started.set_result(mesh)
                await asyncio.wrap_future(stop)
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    thread = threading.Thread(target=lambda: asyncio.run(host()), name="mesh", daemon=True)
    thread.start()
    try:
        yield started.result()
    finally:
        stop.set_result(None)
        thread.join()
