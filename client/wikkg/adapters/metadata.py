"""What other libraries are told of a passage, beside its text."""

from typing import Any

from wikkg.messages import to_dict
from wikkg.sources import source_of
from wikkg.v1.retriever_pb2 import Hit


def metadata_of(hit: Hit) -> dict[str, Any]:
    """Where a document's own metadata has one of our keys, ours is given."""
    context = {"context": hit.context} if hit.context else {}
    return to_dict(hit.metadata) | source_of(hit) | context


def id_of(hit: Hit) -> str:
    return f"{hit.collection}/" * bool(hit.collection) + hit.passage_id
