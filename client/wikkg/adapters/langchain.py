"""A LangChain retriever."""

from typing import Any

from langchain_core.callbacks import (
    AsyncCallbackManagerForRetrieverRun,
    CallbackManagerForRetrieverRun,
)
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import run_in_executor
from pydantic import Field, SkipValidation

from wikkg.adapters.metadata import id_of, metadata_of
from wikkg.client import Client
from wikkg.messages import DEFAULT_COLLECTION, SearchOptions


class WikKGRetriever(BaseRetriever):
    """Gives the `k` best passages. `options` are any more of those of `Client.search`."""

    client: Client = Field(default_factory=Client)
    collection: str | list[str] = DEFAULT_COLLECTION
    k: int = Field(default=4, ge=1)
    options: SkipValidation[dict[str, Any]] = Field(default_factory=dict)

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, k: int | None = None
    ) -> list[Document]:
        own: SearchOptions = {"collection": self.collection, "top_k": k or self.k}
        return [
            Document(hit.text, id=id_of(hit), metadata=metadata_of(hit) | {"score": hit.score})
            for hit in self.client.search(query, **{**own, **self.options}).passages
        ]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, k: int | None = None
    ) -> list[Document]:
        search = self._get_relevant_documents
        return await run_in_executor(None, search, query, run_manager=run_manager.get_sync(), k=k)
