"""What every HTTP route shares: its trace, its key, its body, and the gRPC call behind it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import grpc
from google.protobuf.descriptor import MethodDescriptor
from opentelemetry import propagate
from opentelemetry.trace import SpanKind
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from wikkg.channels import Metadata
from wikkg.errors import ResourceExhausted, WikKGError
from wikkg_runtime.observability import telemetry
from wikkg_runtime.rpc.admission import Admission
from wikkg_runtime.rpc.channels import Channel, method_of
from wikkg_runtime.rpc.server import Server
from wikkg_runtime.settings import Settings

Reply = TypeVar("Reply")
Call = Callable[..., Any]
Respond = Callable[[Request], Awaitable[Response]]

# As google/rpc/code.proto maps them.
HTTP_STATUS = {
    grpc.StatusCode.INVALID_ARGUMENT: 400,
    grpc.StatusCode.FAILED_PRECONDITION: 400,
    grpc.StatusCode.UNAUTHENTICATED: 401,
    grpc.StatusCode.PERMISSION_DENIED: 403,
    grpc.StatusCode.NOT_FOUND: 404,
    grpc.StatusCode.RESOURCE_EXHAUSTED: 429,
    grpc.StatusCode.INTERNAL: 500,
    grpc.StatusCode.UNAVAILABLE: 503,
    grpc.StatusCode.DEADLINE_EXCEEDED: 504,
}
_CANCELLED = 499


class Relay:
    def __init__(self, channel: Channel, gateway: Server, settings: Settings) -> None:
        self._channel, self._handling, self.settings = channel, gateway.handling, settings
        self._reading = Admission("gateway", settings.max_calls)

    def stub(self, method: MethodDescriptor) -> Call:
        return method_of(self._channel, method)

    @contextmanager
    def admitted(self, method: MethodDescriptor, request: Request) -> Iterator[Metadata]:
        """The call checks the key again. Here that keeps a body from being read for nothing."""
        # Anything but printable ASCII is no key, and gRPC would refuse to carry it.
        authorization = ascii(request.headers.get("authorization", ""))[1:-1]
        try:
            if self._handling.authenticate:
                self._handling.authenticate(authorization)
            yield (("authorization", authorization),)
        except WikKGError as error:
            self._handling.record(method, error.code, 0)
            raise

    async def body(self, request: Request) -> bytes:
        body, limit = bytearray(), self.settings.max_request_bytes
        with self._reading.place():
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise ResourceExhausted(
                        f"The request has over {limit:,} bytes. Send less at once, or raise "
                        "max_document_mb."
                    )
        return bytes(body)


def traced_route(
    verb: str, template: str, respond: Respond, failure: Callable[[WikKGError], object]
) -> Route:
    """`failure` gives the body of an error."""

    async def endpoint(request: Request) -> Response:
        telemetry.serving.set("gateway")
        name, parent = f"{verb} {template}", propagate.extract(request.headers)
        with telemetry.tracer.start_as_current_span(name, parent, SpanKind.SERVER) as span:
            try:
                response = await respond(request)
            except WikKGError as error:
                status = HTTP_STATUS[error.code]
                headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
                response = JSONResponse(failure(error), status, headers)
            except ClientDisconnect:
                response = Response(status_code=_CANCELLED)
            span.set_attribute("http.response.status_code", response.status_code)
            response.headers[telemetry.TRACE_ID_HEADER] = telemetry.trace_id()
            return response

    return Route(template.replace("=**", ":path"), endpoint, methods=[verb])


async def while_connected(request: Request, call: Any, reply: Awaitable[Reply]) -> Reply:
    """Wait for a reply, and cancel the call if the caller hangs up first."""
    replying, leaving = asyncio.ensure_future(reply), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([replying, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not replying.done():
            raise ClientDisconnect
        return replying.result()
    finally:
        leaving.cancel()
        if replying.cancel():
            call.cancel()
