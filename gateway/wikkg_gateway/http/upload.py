"""Takes a file as the body of a PUT, which unlike JSON streams, and has no limit but a file's."""

from collections.abc import AsyncIterator
from contextlib import suppress

from starlette.requests import ClientDisconnect, Request

from wikkg.errors import InvalidArgument
from wikkg.v1.collection_pb2 import Document
from wikkg.v1.gateway_pb2 import FilePart, IngestRequest
from wikkg_formats.limits import check_file_size
from wikkg_runtime.settings import Settings

UPLOAD_TEMPLATE = "/v1/collections/{collection}/files/{id=**}"


def upload_parts(request: Request, settings: Settings) -> AsyncIterator[IngestRequest]:
    collection, id = request.path_params["collection"], request.path_params["id"]
    if dict(request.query_params) not in ({}, {"replace": "true"}, {"replace": "false"}):
        raise InvalidArgument("The only parameter of an upload is replace=true.")
    check_file_size(settings, int(request.headers.get("content-length", 0)))
    document = Document(id=id, origin=f"upload:{id}")
    document.metadata.update({"path": id, "type": id.rpartition(".")[2].lower()})

    def carrying(part: FilePart) -> IngestRequest:
        replace = request.query_params.get("replace") == "true"
        return IngestRequest(collection=collection, replace=replace, files=[part])

    async def parts() -> AsyncIterator[IngestRequest]:
        yield carrying(FilePart(document=document, continued=True))
        with suppress(ClientDisconnect):  # a file without its last part is not stored
            async for chunk in request.stream():
                yield carrying(FilePart(content=chunk, continued=True))
            yield carrying(FilePart())

    return parts()
