"""The typed client of WikKG. Replies are the messages of `wikkg.v1`."""

from wikkg.aio import AsyncClient
from wikkg.client import Client
from wikkg.errors import WikKGError
from wikkg.messages import File, Range, SearchOptions, document, file, to_dict

__all__ = [
    "AsyncClient",
    "Client",
    "File",
    "Range",
    "SearchOptions",
    "WikKGError",
    "document",
    "file",
    "to_dict",
]
