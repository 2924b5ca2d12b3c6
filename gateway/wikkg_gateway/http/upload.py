"""Takes a file as the body of a PUT, which unlike JSON streams, and has no limit but a file's."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC, datetime

from starlette.requests import ClientDisconnect, Request

from wikkg.errors import InvalidArgument
from wikkg.v1.collection_pb2 import Document
from wikkg.v1.gateway_pb2 import FilePart, IngestRequest
from wikkg_formats.limits import check_file_size
from wikkg_runtime.settings import Settings

UPLOAD_TEMPLATE = "/v1/collections/{collection}/files/{id=**}"


def upload_parts(
    request: Request, settings: Settings, received: asyncio.Event
) -> AsyncIterator[IngestRequest]:
    collection, id = request.path_params["collection"], request.path_params["id"]
    parameters = dict(request.query_params)
    replace, modified = parameters.pop("replace", "false"), parameters.pop("modified", None)
    no_wait = parameters.pop("no_wait", "false")
    if parameters or {replace, no_wait} - {"true", "false"}:
        raise InvalidArgument(
            "The only parameters of an upload are replace=true, no_wait=true and modified."
        )
    check_file_size(settings, int(request.headers.get("content-length", 0)))
    document = Document(id=id, origin=f"upload:{id}")
    document.metadata.update({"path": id, "type": id.rpartition(".")[2].lower()})
    if modified is not None:
        document.metadata["modified"] = _in_utc(modified)

    def carrying(part: FilePart) -> IngestRequest:
        return IngestRequest(
            collection=collection,
            replace=replace == "true",
            no_wait=no_wait == "true",
            files=[part],
        )

    async def parts() -> AsyncIterator[IngestRequest]:
        yield carrying(FilePart(document=document, continued=True))
        with suppress(ClientDisconnect):  # a file without its last part is not stored
            async for chunk in request.stream():
                yield carrying(FilePart(content=chunk, continued=True))
            received.set()
            yield carrying(FilePart())

    return parts()


def _in_utc(timestamp: str) -> str:
    try:
        moment = datetime.fromisoformat(timestamp)
        return f"{moment.astimezone(UTC) if moment.tzinfo else moment:%Y-%m-%dT%H:%M:%SZ}"
    except (ValueError, OverflowError):
        raise InvalidArgument("Give modified as an ISO time, like 2026-03-04T09:30:00Z.") from None
