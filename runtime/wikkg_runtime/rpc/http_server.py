"""Runs an HTTP server beside the gRPC ones, on the same event loop, closed to other web sites."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import uvicorn
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from wikkg.channels import host_of, is_loopback
from wikkg_runtime.rpc.sockets import listen


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the launcher stops every server, in order


@asynccontextmanager
async def serve_web(
    app: ASGIApp,
    address: str,
    lacking: str | None,
    grace_seconds: float,
    certificate: tuple[Path | None, Path | None] = (None, None),
) -> AsyncIterator[str]:
    """Serve for the length of the block, and yield the address with its real port."""
    with listen(address, lacking) as socket:
        config = uvicorn.Config(
            _OwnSiteOnly(app, any_host=not is_loopback(host_of(address))),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=math.ceil(grace_seconds),
            ssl_certfile=certificate[0],
            ssl_keyfile=certificate[1],
        )
        server = _Server(config)
        running = asyncio.create_task(server.serve([socket]))
        try:
            yield f"{address.rpartition(':')[0]}:{socket.getsockname()[1]}"
        finally:
            server.should_exit = True
            await running


def probe_routes(is_ready: Callable[[], bool]) -> list[Route]:
    """They need no credentials, so they say nothing of the cause. The log does."""

    async def healthz(request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def readyz(request: Request) -> Response:
        ready = is_ready()
        return JSONResponse({"status": "ok" if ready else "not ready"}, 200 if ready else 503)

    return [Route("/healthz", healthz), Route("/readyz", readyz)]


class _OwnSiteOnly:
    """Any web page can make a browser call loopback, by its address or by a name that it owns."""

    def __init__(self, app: ASGIApp, any_host: bool) -> None:
        self._app, self._any_host = app, any_host

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, app = Request(scope), self._app
        own = f"{request.url.scheme}://{request.url.netloc}"
        if not (self._any_host or is_loopback(request.url.hostname or "")):
            app = _refusal("On loopback, WikKG answers only under a loopback host name.")
        elif request.headers.get("origin", own) != own:
            app = _refusal("WikKG answers no request that another site has made.")
        await app(scope, receive, send)


def _refusal(message: str) -> Response:
    return JSONResponse({"code": "PERMISSION_DENIED", "message": message}, 403)
