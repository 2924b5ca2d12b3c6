"""The one way to serve: validation, deadlines, error mapping, tracing, health and reflection."""

import ipaddress
import logging
import re
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from opentelemetry.instrumentation.grpc import aio_server_interceptor, filters

from wikkg.errors import OWN_STATUS, FailedPrecondition, InvalidArgument, WikKGError
from wikkg_runtime import deadlines
from wikkg_runtime.calling import call_kind
from wikkg_runtime.settings import Settings
from wikkg_runtime.validation import validate

log = logging.getLogger("wikkg.serving")

# A status travels in metadata, percent-encoded, and gRPC drops metadata past 8 KB.
_MAX_DETAILS_BYTES = 2000

Context = grpc.aio.ServicerContext[Any, Any]
Handler = Callable[[Any], Any]


@dataclass(frozen=True)
class Service:
    """What one service offers to the runtime."""

    handlers: Mapping[MethodDescriptor, Handler]
    # Each loads something slow ahead of the first request. One-off commands leave that to it.
    warm_ups: Sequence[Callable[[], Awaitable[object]]] = ()


def handlers_of(servicer: object, *services: ServiceDescriptor) -> dict[MethodDescriptor, Handler]:
    """Pair each method of `services` with the servicer's method of that name in snake_case."""
    return {
        method: getattr(servicer, re.sub(r"(?<!^)([A-Z])", r"_\1", method.name).lower())
        for service in services
        for method in service.methods
    }


@asynccontextmanager
async def serve(
    name: str, service: Service, address: str, settings: Settings, grace_seconds: float
) -> AsyncIterator[str]:
    """Serve for the length of the block, and yield the address with its real port."""
    server = grpc.aio.server(
        interceptors=[aio_server_interceptor(filter_=filters.service_prefix("wikkg."))],
        options=[
            # With it on, a second server would silently take half of the first one's calls.
            ("grpc.so_reuseport", 0),
            ("grpc.max_receive_message_length", settings.max_request_bytes),
        ],
    )
    methods: dict[str, dict[str, grpc.RpcMethodHandler[Any, Any]]] = {}
    for method, handler in service.handlers.items():
        of_service = methods.setdefault(method.containing_service.full_name, {})
        of_service[method.name] = _rpc_handler(name, method, handler)
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(*entry) for entry in methods.items()]
    )
    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection(
        [*methods, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    address = _bind(server, address)
    await server.start()
    for full_name in methods:
        await checks.set(full_name, health_pb2.HealthCheckResponse.SERVING)
    try:
        yield address
    finally:
        await checks.enter_graceful_shutdown()
        await server.stop(grace_seconds)


def listen(address: str) -> socket.socket:
    """Bind a TCP socket on loopback, or say why that cannot be done."""
    host, _, port = address.rpartition(":")
    host = "127.0.0.1" if host == "localhost" else host.strip("[]")
    if not is_loopback(host):
        raise InvalidArgument(
            f"Cannot listen on {address}: WikKG has no access control, so it listens on loopback "
            "only. Use 127.0.0.1, behind a proxy that checks its callers."
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, int(port)), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0].lower()
        raise FailedPrecondition(
            f"Cannot listen on {address}: {cause}. Stop what listens there, or choose another port."
        ) from None


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _bind(server: grpc.aio.Server, address: str) -> str:
    if address.startswith("unix:"):
        server.add_insecure_port(address)
        return address
    listen(address).close()  # gRPC's own failure to bind does not say why
    return f"{address.rpartition(':')[0]}:{server.add_insecure_port(address)}"


def _rpc_handler(
    service: str, method: MethodDescriptor, handler: Handler
) -> "grpc.RpcMethodHandler[Any, Any]":
    async def each_checked(requests: AsyncIterator[Message]) -> AsyncIterator[Message]:
        async for request in requests:
            validate(request)
            yield request

    def start(request: Any, context: Context) -> Any:
        deadlines.begin(context.time_remaining())
        if method.client_streaming:
            return handler(each_checked(request))
        validate(request)
        return handler(request)

    async def unary(request: Any, context: Context) -> Any:
        try:
            return await start(request, context)
        except Exception as error:
            await _abort(context, service, method, error)

    async def stream(request: Any, context: Context) -> AsyncIterator[Any]:
        try:
            async for reply in start(request, context):
                yield reply
        except Exception as error:
            await _abort(context, service, method, error)

    make = getattr(grpc, f"{call_kind(method)}_rpc_method_handler")
    made: grpc.RpcMethodHandler[Any, Any] = make(
        stream if method.server_streaming else unary,
        request_deserializer=GetMessageClass(method.input_type).FromString,
        response_serializer=GetMessageClass(method.output_type).SerializeToString,
    )
    return made


async def _abort(
    context: Context, service: str, method: MethodDescriptor, error: Exception
) -> None:
    if not isinstance(error, WikKGError):
        log.error("%s failed", method.full_name, exc_info=error)
        error = WikKGError(f"The {service} failed with {type(error).__name__}. See its log.")
    details = " ".join(str(error).split()).encode(errors="replace")[:_MAX_DETAILS_BYTES]
    log.info("%s: %s", method.full_name, error.code.name)
    await context.abort(error.code, details.decode(errors="ignore"), (OWN_STATUS,))
