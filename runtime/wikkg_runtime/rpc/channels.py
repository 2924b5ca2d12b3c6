"""The one way to call another service: traced, within the deadline, raising WikKGError."""

from collections.abc import AsyncIterator, Callable
from typing import Any, cast

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message_factory import GetMessageClass
from opentelemetry.instrumentation.grpc import aio_client_interceptors

from wikkg.channels import CHANNEL_OPTIONS, KEEPALIVE_OPTIONS, target
from wikkg.errors import calling
from wikkg_runtime.rpc import deadlines, local, tls
from wikkg_runtime.settings import Settings

Channel = grpc.aio.Channel
Options = list[tuple[str, Any]]


def connect(service: str, address: str, settings: Settings) -> grpc.aio.Channel:
    """Open a channel. It connects at its first call, and again whenever the service is back."""
    ours = [kind(service, address) for kind in (_UnaryUnary, _UnaryStream, _StreamStream)]
    interceptors = [*ours, *aio_client_interceptors(), _Abandoning()]
    credentials, options = mesh_channel(address, settings)
    options += KEEPALIVE_OPTIONS
    if credentials:
        return grpc.aio.secure_channel(target(address), credentials, options, None, interceptors)
    channel = grpc.aio.insecure_channel(target(address), options, None, interceptors)
    return cast("Channel", local.nearby(service, address, channel))


def mesh_channel(
    address: str, settings: Settings
) -> tuple[grpc.ChannelCredentials | None, Options]:
    if address.startswith("unix:") or not (credentials := tls.mesh_client(settings)):
        return None, [*CHANNEL_OPTIONS]
    return credentials, [*CHANNEL_OPTIONS, ("grpc.default_authority", tls.MESH_NAME)]


def method_of(channel: grpc.aio.Channel, method: MethodDescriptor) -> Callable[..., Any]:
    """Return what a stub would hold for this method."""
    make = getattr(channel, call_kind(method))
    call: Callable[..., Any] = make(
        f"/{method.containing_service.full_name}/{method.name}",
        request_serializer=GetMessageClass(method.input_type).SerializeToString,
        response_deserializer=GetMessageClass(method.output_type).FromString,
    )
    return call


def call_kind(method: MethodDescriptor) -> str:
    """Return gRPC's name for the method's shape, such as "unary_stream"."""
    streams = (method.client_streaming, method.server_streaming)
    return "_".join("stream" if stream else "unary" for stream in streams)


class _Interceptor:
    def __init__(self, service: str, address: str) -> None:
        self._peer = service, address

    def _in_time(self, details: Any) -> Any:
        timeouts = [left for left in (details.timeout, deadlines.remaining()) if left is not None]
        return details._replace(timeout=min(timeouts, default=None))

    async def _replies(self, call: Any) -> AsyncIterator[Any]:
        with calling(*self._peer):
            async for reply in call:
                yield reply


class _UnaryUnary(_Interceptor, grpc.aio.UnaryUnaryClientInterceptor):
    async def intercept_unary_unary(self, continuation: Any, details: Any, request: Any) -> Any:
        with calling(*self._peer):
            call = await continuation(self._in_time(details), request)
            await call
        return call


class _UnaryStream(_Interceptor, grpc.aio.UnaryStreamClientInterceptor):
    async def intercept_unary_stream(self, continuation: Any, details: Any, request: Any) -> Any:
        return self._replies(await continuation(self._in_time(details), request))


class _StreamStream(_Interceptor, grpc.aio.StreamStreamClientInterceptor):
    async def intercept_stream_stream(self, continuation: Any, details: Any, requests: Any) -> Any:
        return self._replies(await continuation(self._in_time(details), requests))


class _Abandoning(grpc.aio.UnaryUnaryClientInterceptor):
    """Cancels a call whose caller has gone. It comes last, as the only one that holds the call."""

    async def intercept_unary_unary(self, continuation: Any, details: Any, request: Any) -> Any:
        call = await continuation(details, request)
        try:
            await call.code()
        finally:
            call.cancel()
        return call
