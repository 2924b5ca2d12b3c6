"""Turns HTTP requests into gRPC calls to the gateway, so that both behave alike."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import grpc
from google.protobuf import json_format
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health_pb2, health_pb2_grpc
from opentelemetry import propagate
from opentelemetry.trace import SpanKind
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from wikkg import to_dict
from wikkg.errors import InvalidArgument, ResourceExhausted, WikKGError
from wikkg_gateway.http.openapi import openapi
from wikkg_gateway.http.routes import HttpRoute, http_routes
from wikkg_runtime.calling import method_of
from wikkg_runtime.serving import is_loopback
from wikkg_runtime.telemetry import tracer

# As google/rpc/code.proto maps them.
_HTTP_STATUS = {
    grpc.StatusCode.INVALID_ARGUMENT: 400,
    grpc.StatusCode.FAILED_PRECONDITION: 400,
    grpc.StatusCode.NOT_FOUND: 404,
    grpc.StatusCode.RESOURCE_EXHAUSTED: 429,
    grpc.StatusCode.INTERNAL: 500,
    grpc.StatusCode.UNAVAILABLE: 503,
    grpc.StatusCode.DEADLINE_EXCEEDED: 504,
}
_READY_TIMEOUT_SECONDS = 2


def make_app(gateway: grpc.aio.Channel, retriever: grpc.aio.Channel, max_bytes: int) -> Starlette:
    async def healthz(request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def readyz(request: Request) -> Response:
        """Only the retriever is needed. Without the other services, replies are degraded."""
        health: Any = health_pb2_grpc.HealthStub(retriever)
        reply = await health.Check(health_pb2.HealthCheckRequest(), timeout=_READY_TIMEOUT_SECONDS)
        ready = reply.status == health_pb2.HealthCheckResponse.SERVING
        return JSONResponse({"status": "ok" if ready else "stopping"}, 200 if ready else 503)

    async def specification(request: Request) -> Response:
        return JSONResponse(openapi())

    routes = [
        Route(
            route.template.replace("=**", ":path"),
            _endpoint(route, method_of(gateway, route.method), max_bytes),
            methods=[route.verb],
        )
        for route in http_routes()
    ]
    routes += [Route("/healthz", healthz), Route("/readyz", readyz)]
    routes += [Route("/openapi.json", specification)]
    return Starlette(
        routes=routes, exception_handlers={WikKGError: _failed, HTTPException: _refused}
    )


def _endpoint(
    route: HttpRoute, call: Callable[..., Any], max_bytes: int
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        _refuse_other_sites(request)
        message = await _parse(route, request, max_bytes)
        parent = propagate.extract(request.headers)
        with tracer.start_as_current_span(
            f"{route.verb} {route.template}", parent, SpanKind.SERVER
        ):
            called = call(iter([message]) if route.method.client_streaming else message)
            if not route.method.server_streaming:
                return JSONResponse(to_dict(await called))
            # Waiting for the first reply lets a call that fails at once have its HTTP status.
            replies = aiter(called)
            first = await anext(replies, None)
        return StreamingResponse(_lines(first, replies, called), media_type="application/x-ndjson")

    return endpoint


def _refuse_other_sites(request: Request) -> None:
    """Any web page can make a browser call loopback, by its address or by a name that it owns."""
    own = f"{request.url.scheme}://{request.url.netloc}"
    if not is_loopback(request.url.hostname or "") or request.headers.get("origin", own) != own:
        raise HTTPException(
            403, "The gateway answers only requests made to a loopback host, by no other site."
        )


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


async def _failed(request: Request, error: Exception) -> Response:
    assert isinstance(error, WikKGError)
    return JSONResponse({"code": error.code.name, "message": str(error)}, _HTTP_STATUS[error.code])


async def _refused(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if error.status_code == 403:
        return JSONResponse({"code": "PERMISSION_DENIED", "message": error.detail}, 403)
    message = f"There is no call {request.method} {request.url.path}. /openapi.json lists them."
    return JSONResponse({"code": "NOT_FOUND", "message": message}, error.status_code, error.headers)
