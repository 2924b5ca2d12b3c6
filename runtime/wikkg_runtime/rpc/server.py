"""The one way to serve: a gRPC server with its credentials, health, reflection and draining."""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from opentelemetry.instrumentation.grpc import aio_server_interceptor, filters

from wikkg.channels import KEEPALIVE_MS
from wikkg_runtime.rpc import local, tls
from wikkg_runtime.rpc.admission import Admission
from wikkg_runtime.rpc.health import Check, Health
from wikkg_runtime.rpc.interceptors import Handler, Handling
from wikkg_runtime.rpc.sockets import listen
from wikkg_runtime.settings import Settings

# A caller looks a name up again only when it reconnects, and that is how it finds new replicas.
_CONNECTION_AGE_MS = 60_000


class Guard(Protocol):
    """Tells callers apart by their keys. A service that has none admits the mesh's certificates."""

    @property
    def enforced(self) -> bool: ...

    def authenticate(self, authorization: str) -> str:
        """Raise, or return a word for the log on who is calling."""


@dataclass(frozen=True)
class Service:
    """What one service offers to the runtime."""

    handlers: Mapping[MethodDescriptor, Handler]
    # Each loads something slow ahead of the first request. One-off commands leave that to it.
    warm_ups: Sequence[Check] = ()
    # Raises while the back end is away.
    probe: Check | None = None
    guard: Guard | None = None
    # How much larger than a caller's requests its own may be.
    spare_bytes: int = 0


@dataclass(frozen=True)
class Server:
    """A service that is being served. The address has its real port."""

    address: str
    health: Health
    handling: Handling
    # The credentials that it would need to listen beyond loopback, and does not have.
    lacking: str | None


def handlers_of(servicer: object, *services: ServiceDescriptor) -> dict[MethodDescriptor, Handler]:
    """Pair each method of `services` with the servicer's method of that name in snake_case."""
    return {
        method: getattr(servicer, re.sub(r"(?<!^)([A-Z])", r"_\1", method.name).lower())
        for service in services
        for method in service.methods
    }


@asynccontextmanager
async def serve(
    name: str,
    service: Service,
    address: str,
    settings: Settings,
    *,
    lasting: bool = True,
    private_address: str | None = None,
) -> AsyncIterator[Server]:
    """Serve for the length of the block, at `private_address` too, which is a Unix socket.

    A server that is `lasting` warms up, follows its back end, and drains when it stops.
    """
    server = grpc.aio.server(
        interceptors=[aio_server_interceptor(filter_=filters.service_prefix("wikkg."))],
        options=[
            # With it on, a second server would silently take half of the first one's calls.
            ("grpc.so_reuseport", 0),
            (
                "grpc.max_receive_message_length",
                min(2**31 - 1, settings.max_request_bytes + service.spare_bytes),
            ),
            ("grpc.http2.min_ping_interval_without_data_ms", KEEPALIVE_MS // 2),
            ("grpc.keepalive_permit_without_calls", 1),
            ("grpc.max_connection_age_ms", _CONNECTION_AGE_MS),
        ],
    )
    authenticate = service.guard.authenticate if service.guard else None
    admission = Admission(name, settings.max_calls)
    handling = Handling(name, admission, authenticate, settings.log_user_text)
    methods: dict[str, dict[str, grpc.RpcMethodHandler[Any, Any]]] = {}
    for method, handler in service.handlers.items():
        of_service = methods.setdefault(method.containing_service.full_name, {})
        of_service[method.name] = handling.rpc_handler(method, handler)
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(*entry) for entry in methods.items()]
    )
    status = Health(name, methods)
    await status.set(not lasting)
    health_pb2_grpc.add_HealthServicer_to_server(status.servicer, server)
    reflection.enable_server_reflection(
        [*methods, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    credentials, lacking = credentials_of(service.guard, settings)
    address = _bind(server, address, credentials, lacking)
    if private_address:
        server.add_insecure_port(private_address)
    await server.start()
    following = (
        asyncio.create_task(status.follow(service.warm_ups, service.probe)) if lasting else None
    )
    by_path = {f"/{owner}/{name}": it for owner in methods for name, it in methods[owner].items()}
    try:
        # A guard needs a real call's metadata, and only a whole mesh has such addresses.
        with local.offered(
            address, by_path if address.startswith("unix:") and not service.guard else {}
        ):
            yield Server(address, status, handling, lacking)
    finally:
        if following:
            following.cancel()
        await status.set(False)
        await server.stop(settings.grace_seconds if lasting else 0)


def credentials_of(
    guard: Guard | None, settings: Settings
) -> tuple[grpc.ServerCredentials | None, str | None]:
    """Return a server's certificate, and what it lacks if it is to listen beyond loopback."""
    if guard:
        credentials = tls.gateway_server(settings)
        needs = [] if guard.enforced else ["an API key (`wikkg key create`)"]
        needs += [] if credentials else ["TLS (tls_cert and tls_key)"]
    else:
        credentials = tls.mesh_server(settings)
        needs = [] if credentials else ["mutual TLS (mesh_ca, mesh_cert and mesh_key)"]
    return credentials, " and ".join(needs) or None


def _bind(
    server: grpc.aio.Server,
    address: str,
    credentials: grpc.ServerCredentials | None,
    lacking: str | None,
) -> str:
    if address.startswith("unix:"):
        server.add_insecure_port(address)
        return address
    listen(address, lacking).close()  # gRPC's own failure to bind does not say why
    if credentials:
        port = server.add_secure_port(address, credentials)
    else:
        port = server.add_insecure_port(address)
    return f"{address.rpartition(':')[0]}:{port}"
