"""Runs the HTTP bridge beside the gateway's gRPC server."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wikkg_gateway.http.bridge import make_app
from wikkg_runtime.rpc.channels import connect
from wikkg_runtime.rpc.http_server import serve_web
from wikkg_runtime.rpc.server import Server
from wikkg_runtime.settings import Settings


@asynccontextmanager
async def serve_http(
    settings: Settings, gateway: Server, private_address: str
) -> AsyncIterator[str]:
    """Serve for the length of the block, and yield the address with its real port."""
    certificate = settings.tls_cert, settings.tls_key
    async with connect("gateway", private_address, settings) as channel:
        app = make_app(channel, gateway, settings)
        async with serve_web(
            app, settings.http, gateway.lacking, settings.grace_seconds, certificate
        ) as address:
            yield address
