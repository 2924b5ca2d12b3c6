"""A process's HTTP server for its operator: metrics, and probes that need no certificate."""

import secrets
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

import prometheus_client
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from wikkg_runtime.rpc.http_server import probe_routes, serve_web
from wikkg_runtime.settings import Settings, revealed


def serve_monitoring(
    address: str, settings: Settings, is_ready: Callable[[], bool]
) -> AbstractAsyncContextManager[str]:
    token = revealed(settings.metrics_token)

    async def metrics(request: Request) -> Response:
        given = request.headers.get("authorization", "")
        if token and not secrets.compare_digest(given.encode(), f"Bearer {token}".encode()):
            advice = "Send metrics_token as a bearer token.\n"
            return PlainTextResponse(advice, 401, {"WWW-Authenticate": "Bearer"})
        return Response(
            prometheus_client.generate_latest(),
            media_type=prometheus_client.CONTENT_TYPE_PLAIN_0_0_4,
        )

    app = Starlette(routes=[Route("/metrics", metrics), *probe_routes(is_ready)])
    return serve_web(app, address, None if token else "metrics_token", grace_seconds=1)
