"""Runs any set of services in this process. They call each other by gRPC, wherever they are."""

import asyncio
import importlib
import tempfile
import threading
from collections.abc import AsyncIterator, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field

from wikkg_runtime.models import Models
from wikkg_runtime.rpc.server import Server, serve
from wikkg_runtime.settings import Settings

# Each is started after those that it calls, and stopped before them.
SERVICES = ("kg", "retriever", "linker", "reasoner", "generator", "gateway")
# Stores block a thread while they wait for a server, and Python's default allows few.
_STORE_THREADS = 16


@dataclass
class Mesh:
    """What is running here. `addresses` has each service's, and "http" and "metrics" if served."""

    addresses: dict[str, str] = field(default_factory=dict)
    servers: dict[str, Server] = field(default_factory=dict)
    # Where the gateway answers this user's commands, without TLS.
    private_address: str = ""

    def is_ready(self) -> bool:
        """A gateway does without the services beside it that are not."""
        needed = [self.servers["gateway"]] if "gateway" in self.servers else self.servers.values()
        return bool(needed) and all(server.health.ready for server in needed)


@asynccontextmanager
async def run(settings: Settings, names: Collection[str], *, public: bool) -> AsyncIterator[Mesh]:
    """Run services for the length of the block.

    A whole mesh talks over sockets in a private folder. Unless `public`, its gateway does too.
    """
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_STORE_THREADS))
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="wikkg-"))
        mesh = Mesh(private_address=f"unix:{folder}/gateway")
        if set(names) == set(SERVICES):
            sockets = {f"{name}_address": f"unix:{folder}/{name}" for name in SERVICES[:-1]}
            settings = settings.model_copy(update=sockets)
        if public and settings.metrics:
            from wikkg_runtime.rpc.monitor import serve_monitoring

            monitoring = serve_monitoring(settings.metrics, settings, mesh.is_ready)
            mesh.addresses["metrics"] = await stack.enter_async_context(monitoring)
        models = await stack.enter_async_context(Models(settings))
        for name in (name for name in SERVICES[:-1] if name in names):
            start = importlib.import_module(f"wikkg_{name}.service").start
            service = await stack.enter_async_context(start(settings, models))
            address = getattr(settings, address_setting(name))
            serving = serve(name, service, address, settings, lasting=public)
            mesh.servers[name] = await stack.enter_async_context(serving)
        if "gateway" in names:
            await _add_gateway(stack, mesh, settings, public)
        mesh.addresses |= {name: server.address for name, server in mesh.servers.items()}
        yield mesh


async def _add_gateway(stack: AsyncExitStack, mesh: Mesh, settings: Settings, public: bool) -> None:
    from wikkg_gateway.service import start

    service = await stack.enter_async_context(start(settings, private=not public))
    if not public:
        serving = serve("gateway", service, mesh.private_address, settings, lasting=False)
        mesh.servers["gateway"] = await stack.enter_async_context(serving)
        return
    from wikkg_gateway.http.server import serve_http

    serving = serve(
        "gateway", service, settings.grpc, settings, private_address=mesh.private_address
    )
    server = mesh.servers["gateway"] = await stack.enter_async_context(serving)
    bridge = serve_http(settings, server, mesh.private_address)
    mesh.addresses["http"] = await stack.enter_async_context(bridge)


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
