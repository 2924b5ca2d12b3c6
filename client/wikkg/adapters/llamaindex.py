"""A LlamaIndex retriever."""

import asyncio
from typing import Unpack

from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import (
    NodeRelationship,
    NodeWithScore,
    QueryBundle,
    RelatedNodeInfo,
    TextNode,
)

from wikkg.adapters.metadata import id_of, metadata_of
from wikkg.client import Client
from wikkg.messages import SearchOptions
from wikkg.v1.retriever_pb2 import Hit

_TOP_K = 4
# The metadata that helps to read a passage. The rest would only lengthen a prompt.
_PROMPTED = {"title", "context", "date"}


class WikKGRetriever(BaseRetriever):
    """Gives the best passages, by default four. `options` are those of `Client.search`."""

    def __init__(self, client: Client | None = None, **options: Unpack[SearchOptions]) -> None:
        super().__init__()
        self._client = client or Client()
        self._options: SearchOptions = {"top_k": _TOP_K, **options}

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        found = self._client.search(query_bundle.query_str, **self._options)
        return [NodeWithScore(node=_node(hit), score=hit.score) for hit in found.passages]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)


def _node(hit: Hit) -> TextNode:
    metadata = metadata_of(hit)
    return TextNode(
        id_=id_of(hit),
        text=hit.text,
        metadata=metadata,
        excluded_llm_metadata_keys=sorted(metadata.keys() - _PROMPTED),
        relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id=hit.document_id)},
    )
