"""Sends a document's original as the body of a reply."""

import mimetypes
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import quote

from starlette.responses import Response, StreamingResponse

from wikkg.v1.collection_pb2 import GetOriginalResponse


def download(
    first: GetOriginalResponse, rest: AsyncIterator[GetOriginalResponse], call: Any
) -> Response:
    async def content() -> AsyncIterator[bytes]:
        try:
            yield first.content
            async for reply in rest:
                yield reply.content
        finally:
            call.cancel()

    original = first.original
    headers = {
        "Content-Type": mimetypes.guess_type(original.name)[0] or "application/octet-stream",
        # It lets a caller see that a reply was cut short.
        "Content-Length": str(original.size),
        # A user's HTML must run no script with the page's rights.
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(original.name, safe='')}",
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
    return StreamingResponse(content(), headers=headers)
