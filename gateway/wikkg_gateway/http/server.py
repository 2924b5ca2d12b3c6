"""Runs the HTTP bridge beside the gRPC server, on the same event loop."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn

from wikkg_gateway.http.bridge import make_app
from wikkg_runtime.calling import connect
from wikkg_runtime.serving import listen
from wikkg_runtime.settings import Settings


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the launcher stops every server, in order


@asynccontextmanager
async def serve_http(settings: Settings, gateway: str, grace_seconds: int) -> AsyncIterator[str]:
    """Serve for the length of the block, and yield the address with its real port."""
    with listen(settings.http) as socket:
        async with (
            connect("gateway", gateway) as channel,
            connect("retriever", settings.retriever_address) as retriever,
        ):
            config = uvicorn.Config(
                make_app(channel, retriever, settings.max_request_bytes),
                log_config=None,
                access_log=False,
                lifespan="off",
                timeout_graceful_shutdown=grace_seconds,
            )
            server = _Server(config)
            running = asyncio.create_task(server.serve([socket]))
            try:
                yield f"{settings.http.rpartition(':')[0]}:{socket.getsockname()[1]}"
            finally:
                server.should_exit = True
                await running
