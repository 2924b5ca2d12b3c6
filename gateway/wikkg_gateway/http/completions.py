"""OpenAI's chat protocol. A model is a collection, or several with commas between them."""

import json
import time
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from wikkg import to_dict
from wikkg.errors import NotFound, Unauthenticated, WikKGError
from wikkg.v1.collection_pb2 import Collection, GetCollectionRequest, ListCollectionsRequest
from wikkg.v1.gateway_pb2 import AskResponse, StreamAskResponse
from wikkg_gateway.http.chat_messages import BadParameter, Chat, content_of
from wikkg_gateway.http.relay import HTTP_STATUS, Relay, traced_route, while_connected
from wikkg_gateway.service import COLLECTIONS, GATEWAY
from wikkg_runtime.observability import telemetry

Json = dict[str, Any]

_LIST, _GET = (COLLECTIONS.methods_by_name[it] for it in ("ListCollections", "GetCollection"))
_ASK, _STREAM_ASK = (GATEWAY.methods_by_name[it] for it in ("Ask", "StreamAsk"))
_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
# No tokens are billed, and clients expect the field.
_USAGE = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}


def openai_routes(relay: Relay) -> list[Route]:
    return [
        traced_route(verb, template, partial(respond, relay), _failure)
        for verb, template, respond in (
            ("GET", "/v1/models", _list_models),
            ("GET", "/v1/models/{model}", _get_model),
            ("POST", "/v1/chat/completions", _complete),
        )
    ]


async def _list_models(relay: Relay, request: Request) -> Response:
    with relay.admitted(_LIST, request) as metadata:
        call = relay.stub(_LIST)(ListCollectionsRequest(), metadata=metadata)
    return JSONResponse({"object": "list", "data": list(map(_model, (await call).collections))})


async def _get_model(relay: Relay, request: Request) -> Response:
    with relay.admitted(_GET, request) as metadata:
        wanted = GetCollectionRequest(collection=request.path_params["model"])
    return JSONResponse(_model((await relay.stub(_GET)(wanted, metadata=metadata)).collection))


async def _complete(relay: Relay, request: Request) -> Response:
    with relay.admitted(_ASK, request) as metadata:
        chat = Chat.parse(await relay.body(request))
        asked = chat.as_request()
    head = {
        "id": f"chatcmpl-{telemetry.trace_id()}",
        "created": int(time.time()),
        "model": chat.model,
    }
    call = relay.stub(_STREAM_ASK if chat.stream else _ASK)(asked, metadata=metadata)
    if chat.stream:
        # The hits come first, and by then a wrong model or key has had its HTTP status.
        await while_connected(request, call, anext(parts := aiter(call)))
        return StreamingResponse(_events(chat, head, parts, call), media_type="text/event-stream")
    reply = await while_connected(request, call, call)
    message = {"role": "assistant", "content": content_of(reply)}
    choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
    completion = {"object": "chat.completion", "choices": choices, "usage": _USAGE}
    return JSONResponse(head | completion | _grounds(reply))


async def _events(
    chat: Chat, head: Json, parts: AsyncIterator[StreamAskResponse], call: Any
) -> AsyncIterator[str]:
    """An LLM's draft is not sent, since this protocol could not take it back if it proved wrong."""

    def chunk(fields: Json) -> str:
        return f"data: {json.dumps(head | {'object': 'chat.completion.chunk'} | fields)}\n\n"

    def delta(fields: Json, finish: str | None = None) -> Json:
        return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}

    try:
        yield chunk(delta({"role": "assistant", "content": ""}))
        async for part in parts:
            if part.HasField("answered"):
                yield chunk(delta({"content": content_of(part.answered)}))
                yield chunk(delta({}, "stop") | _grounds(part.answered))
        if chat.stream_options and chat.stream_options.include_usage:
            yield chunk({"choices": [], "usage": _USAGE})
        yield "data: [DONE]\n\n"
    except WikKGError as error:
        yield f"data: {json.dumps(_failure(error))}\n\n"
    finally:
        call.cancel()


def _grounds(reply: AskResponse) -> Json:
    plain = ("answer", "abstained", "confidence", "working", "refusal_reason", "resolved_question")
    grounds = {name: getattr(reply, name) for name in plain}
    for name in ("citations", "conflicts", "degraded"):
        grounds[name] = list(map(to_dict, getattr(reply, name)))
    return {"wikkg": grounds}


def _model(collection: Collection) -> Json:
    return {"id": collection.name, "object": "model", "created": 0, "owned_by": "wikkg"}


def _failure(error: WikKGError) -> Json:
    status = HTTP_STATUS[error.code]
    usual = "server_error" if status >= 500 else "invalid_request_error"
    codes = {NotFound.code: "model_not_found", Unauthenticated.code: "invalid_api_key"}
    return {
        "error": {
            "message": str(error),
            "type": _ERROR_TYPES.get(status, usual),
            "param": error.name or None if isinstance(error, BadParameter) else None,
            "code": codes.get(error.code, error.code.name.lower()),
        }
    }
