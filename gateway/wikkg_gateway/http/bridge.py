"""Turns HTTP requests into gRPC calls to the gateway, so that both behave alike."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import grpc
from google.protobuf import json_format
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from opentelemetry import propagate
from opentelemetry.trace import SpanKind
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from wikkg import to_dict
from wikkg.channels import Metadata
from wikkg.errors import InvalidArgument, ResourceExhausted, WikKGError
from wikkg.v1.gateway_pb2 import IngestRequest, IngestResponse
from wikkg_gateway.http.download import download
from wikkg_gateway.http.openapi import openapi
from wikkg_gateway.http.page import page_routes
from wikkg_gateway.http.routes import HttpRoute, http_routes, upload_route
from wikkg_gateway.http.upload import upload_parts
from wikkg_runtime.observability import telemetry
from wikkg_runtime.rpc.admission import Admission
from wikkg_runtime.rpc.channels import Channel, method_of
from wikkg_runtime.rpc.http_server import probe_routes
from wikkg_runtime.rpc.server import Server
from wikkg_runtime.settings import Settings

Reply = TypeVar("Reply")
Call = Callable[..., Any]
Respond = Callable[[HttpRoute, Call, Request], Awaitable[Response]]

# As google/rpc/code.proto maps them.
_HTTP_STATUS = {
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


def make_app(channel: Channel, gateway: Server, settings: Settings) -> Starlette:
    async def specification(request: Request) -> Response:
        return JSONResponse(openapi())

    bridge = _Bridge(channel, gateway, settings)
    routes = [
        bridge.route(route, bridge.as_file if route.gives_a_file else bridge.with_json)
        for route in http_routes()
    ]
    routes += [bridge.route(upload_route(), bridge.with_file), *page_routes()]
    routes += [*probe_routes(lambda: gateway.health.ready), Route("/openapi.json", specification)]
    return Starlette(routes=routes, exception_handlers={HTTPException: _no_such_call})


class _Bridge:
    def __init__(self, channel: Channel, gateway: Server, settings: Settings) -> None:
        self._channel, self._handling = channel, gateway.handling
        self._settings = settings
        self._reading = Admission("gateway", settings.max_calls)

    def route(self, route: HttpRoute, respond: Respond) -> Route:
        call, name = method_of(self._channel, route.method), f"{route.verb} {route.template}"

        async def endpoint(request: Request) -> Response:
            telemetry.serving.set("gateway")
            parent = propagate.extract(request.headers)
            with telemetry.tracer.start_as_current_span(name, parent, SpanKind.SERVER) as span:
                try:
                    response = await respond(route, call, request)
                except WikKGError as error:
                    response = _failure(error)
                except ClientDisconnect:
                    response = Response(status_code=_CANCELLED)
                span.set_attribute("http.response.status_code", response.status_code)
                response.headers[telemetry.TRACE_ID_HEADER] = telemetry.trace_id()
                return response

        return Route(route.template.replace("=**", ":path"), endpoint, methods=[route.verb])

    async def with_file(self, route: HttpRoute, call: Call, request: Request) -> Response:
        with self._admitted(route, request) as metadata:
            parts = upload_parts(request, self._settings)
        # gRPC loses a refusal's status if it comes during a write, so an empty call goes first.
        empty = iter([IngestRequest(collection=request.path_params["collection"])])
        return await _uploaded(call(message, metadata=metadata) for message in (empty, parts))

    async def with_json(self, route: HttpRoute, call: Call, request: Request) -> Response:
        with self._admitted(route, request) as metadata, self._reading.place():
            message = await _parse(route, request, self._settings.max_request_bytes)
        called = call(
            iter([message]) if route.method.client_streaming else message, metadata=metadata
        )
        if not route.method.server_streaming:
            return JSONResponse(to_dict(await _while_connected(request, called, called)))
        # Waiting for the first reply lets a call that fails at once have its HTTP status.
        replies = aiter(called)
        first = await _while_connected(request, called, anext(replies, None))
        return StreamingResponse(_lines(first, replies, called), media_type="application/x-ndjson")

    async def as_file(self, route: HttpRoute, call: Call, request: Request) -> Response:
        with self._admitted(route, request) as metadata:
            message = await _parse(route, request, self._settings.max_request_bytes)
        replies = aiter(called := call(message, metadata=metadata))
        return download(await _while_connected(request, called, anext(replies)), replies, called)

    @contextmanager
    def _admitted(self, route: HttpRoute, request: Request) -> Iterator[Metadata]:
        """The call checks the key again. Here that keeps a body from being read for nothing."""
        # Anything but printable ASCII is no key, and gRPC would refuse to carry it.
        authorization = ascii(request.headers.get("authorization", ""))[1:-1]
        try:
            if self._handling.authenticate:
                self._handling.authenticate(authorization)
            yield (("authorization", authorization),)
        except WikKGError as error:
            self._handling.record(route.method, error.code, 0)
            raise


async def _uploaded(calls: Iterable[Any]) -> Response:
    """Reply only at the end: a streamed reply listens for a hang-up, and would eat the body."""
    whole = IngestResponse()
    for call in calls:
        try:
            async for reply in call:
                whole.MergeFrom(reply)
        finally:
            call.cancel()
    whole.ClearField("reading")
    return JSONResponse(to_dict(whole))


async def _while_connected(request: Request, call: Any, reply: Awaitable[Reply]) -> Reply:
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


async def _parse(route: HttpRoute, request: Request, max_bytes: int) -> Message:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > max_bytes:
            raise ResourceExhausted(
                f"The request has over {max_bytes:,} bytes. Send less at once, or raise "
                "max_document_mb."
            )
    if route.has_body and request.query_params:
        raise InvalidArgument(
            "This call takes its fields in the JSON body, not in the URL's query."
        )
    try:
        fields = json.loads(body or b"{}") if route.has_body else dict(request.query_params)
    except (ValueError, RecursionError) as error:
        raise InvalidArgument(f"The body is not valid JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise InvalidArgument("The body must be a JSON object. /openapi.json gives its fields.")
    for name, value in request.path_params.items():
        if fields.setdefault(name, value) != value:
            raise InvalidArgument(f"The path and the fields give different values for {name}.")
    try:
        return json_format.ParseDict(fields, GetMessageClass(route.method.input_type)())
    except (json_format.ParseError, ValueError, SystemError) as error:
        raise InvalidArgument(" ".join(str(error).split())[:1000]) from None


async def _lines(
    first: Message | None, rest: AsyncIterator[Message], call: Any
) -> AsyncIterator[str]:
    try:
        if first is not None:
            yield json.dumps(to_dict(first)) + "\n"
        async for reply in rest:
            yield json.dumps(to_dict(reply)) + "\n"
    except WikKGError as error:  # too late for a status code
        yield json.dumps({"error": {"code": error.code.name, "message": str(error)}}) + "\n"
    finally:
        call.cancel()


def _failure(error: WikKGError) -> Response:
    status = _HTTP_STATUS[error.code]
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return JSONResponse({"code": error.code.name, "message": str(error)}, status, headers)


async def _no_such_call(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    message = f"There is no call {request.method} {request.url.path}. /openapi.json lists them."
    return JSONResponse({"code": "NOT_FOUND", "message": message}, error.status_code, error.headers)
