"""The typed client of WikKG. Replies are the messages of `wikkg.v1`."""

from wikkg.aio import AsyncClient
from wikkg.client import Client
from wikkg.errors import WikKGError
from wikkg.messages import Range, SearchOptions, document, to_dict

__all__ = ["AsyncClient", "Client", "Range", "SearchOptions", "WikKGError", "document", "to_dict"]
