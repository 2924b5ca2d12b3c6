"""Turns HTTP requests into gRPC calls to the gateway, so that both behave alike."""

import asyncio
import json
from collections.abc import AsyncIterator, Sequence
from functools import partial
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from wikkg import to_dict
from wikkg.errors import InvalidArgument, WikKGError
from wikkg.v1.gateway_pb2 import IngestRequest, IngestResponse
from wikkg_gateway.http.completions import openai_routes
from wikkg_gateway.http.download import download
from wikkg_gateway.http.openapi import openapi
from wikkg_gateway.http.page import page_routes
from wikkg_gateway.http.relay import Relay, traced_route, while_connected
from wikkg_gateway.http.routes import HttpRoute, http_routes, upload_route
from wikkg_gateway.http.upload import upload_parts
from wikkg_runtime.rpc.channels import Channel
from wikkg_runtime.rpc.http_server import probe_routes
from wikkg_runtime.rpc.server import Server
from wikkg_runtime.settings import Settings

_LINES = "application/x-ndjson"


def make_app(channel: Channel, gateway: Server, settings: Settings) -> Starlette:
    async def specification(request: Request) -> Response:
        return JSONResponse(openapi())

    relay = Relay(channel, gateway, settings)
    handlers = [(route, _as_file if route.gives_a_file else _with_json) for route in http_routes()]
    routes = [
        traced_route(route.verb, route.template, partial(respond, relay, route), _failure)
        for route, respond in [*handlers, (upload_route(), _with_file)]
    ]
    routes += [*openai_routes(relay), *page_routes()]
    routes += [*probe_routes(lambda: gateway.health.ready), Route("/openapi.json", specification)]
    return Starlette(routes=routes, exception_handlers={HTTPException: _no_such_call})


async def _with_json(relay: Relay, route: HttpRoute, request: Request) -> Response:
    with relay.admitted(route.method, request) as metadata:
        message = _parse(route, request, await relay.body(request))
    sent = iter([message]) if route.method.client_streaming else message
    call = relay.stub(route.method)(sent, metadata=metadata)
    if not route.method.server_streaming:
        return JSONResponse(to_dict(await while_connected(request, call, call)))
    # Waiting for the first reply lets a call that fails at once have its HTTP status.
    replies = aiter(call)
    first = await while_connected(request, call, anext(replies, None))
    return StreamingResponse(
        _lines([] if first is None else [first], replies, call), media_type=_LINES
    )


async def _as_file(relay: Relay, route: HttpRoute, request: Request) -> Response:
    with relay.admitted(route.method, request) as metadata:
        message = _parse(route, request, await relay.body(request))
    replies = aiter(call := relay.stub(route.method)(message, metadata=metadata))
    return download(await while_connected(request, call, anext(replies)), replies, call)


async def _with_file(relay: Relay, route: HttpRoute, request: Request) -> Response:
    with relay.admitted(route.method, request) as metadata:
        parts = upload_parts(request, relay.settings, received := asyncio.Event())
    ingest = partial(relay.stub(route.method), metadata=metadata)
    # gRPC loses a refusal's status if it comes during a write, so an empty call goes first.
    empty = IngestRequest(collection=request.path_params["collection"])
    early = [reply async for reply in ingest(iter([empty]))]
    replies = aiter(call := ingest(parts))
    try:
        async for reply in replies:
            early.append(reply)
            # Not before: a streamed reply listens for a hang-up, and would eat the body.
            if received.is_set() and _LINES in request.headers.get("accept", ""):
                return StreamingResponse(_lines(early, replies, call), media_type=_LINES)
    except BaseException:
        call.cancel()
        raise
    whole = IngestResponse.FromString(b"".join(reply.SerializeToString() for reply in early))
    whole.ClearField("reading")
    return JSONResponse(to_dict(whole))


def _parse(route: HttpRoute, request: Request, body: bytes) -> Message:
    if route.has_body and request.query_params:
        raise InvalidArgument(
            "This call takes its fields in the JSON body, not in the URL's query."
        )
    try:
        fields = json.loads(body or b"{}") if route.has_body else dict(request.query_params)
        if not route.has_body and "filters" in fields:
            fields["filters"] = json.loads(fields["filters"])
    except (ValueError, RecursionError) as error:
        what = "The body" if route.has_body else "The parameter filters"
        raise InvalidArgument(f"{what} is not valid JSON: {error}.") from None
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
    first: Sequence[Message], rest: AsyncIterator[Message], call: Any
) -> AsyncIterator[str]:
    try:
        for reply in first:
            yield json.dumps(to_dict(reply)) + "\n"
        async for reply in rest:
            yield json.dumps(to_dict(reply)) + "\n"
    except WikKGError as error:  # too late for a status code
        yield json.dumps({"error": _failure(error)}) + "\n"
    finally:
        call.cancel()


def _failure(error: WikKGError) -> dict[str, str]:
    return {"code": error.code.name, "message": str(error)}


async def _no_such_call(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    message = f"There is no call {request.method} {request.url.path}. /openapi.json lists them."
    failure = {"code": "NOT_FOUND", "message": message}
    return JSONResponse(failure, error.status_code, error.headers)
