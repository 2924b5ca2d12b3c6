"""The one way to call another service: traced, within the deadline, raising WikKGError."""

from collections.abc import AsyncIterator, Callable
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message_factory import GetMessageClass
from opentelemetry.instrumentation.grpc import aio_client_interceptors

from wikkg.errors import calling
from wikkg.messages import CHANNEL_OPTIONS
from wikkg_runtime import deadlines

Channel = grpc.aio.Channel


def connect(service: str, address: str) -> grpc.aio.Channel:
    """Open a channel. It connects at its first call, and again whenever the service is back."""
    ours = [kind(service, address) for kind in (_UnaryUnary, _UnaryStream, _StreamStream)]
    return grpc.aio.insecure_channel(
        address, CHANNEL_OPTIONS, interceptors=[*ours, *aio_client_interceptors()]
    )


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
            try:
                await call
            finally:
                call.cancel()  # if our own caller has gone, the work stops too
        return call


class _UnaryStream(_Interceptor, grpc.aio.UnaryStreamClientInterceptor):
    async def intercept_unary_stream(self, continuation: Any, details: Any, request: Any) -> Any:
        return self._replies(await continuation(self._in_time(details), request))


class _StreamStream(_Interceptor, grpc.aio.StreamStreamClientInterceptor):
    async def intercept_stream_stream(self, continuation: Any, details: Any, requests: Any) -> Any:
        return self._replies(await continuation(self._in_time(details), requests))
