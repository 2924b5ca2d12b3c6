"""Stores documents, encoding only those whose content is new."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from wikkg.v1.collection_pb2 import Document
from wikkg.v1.retriever_pb2 import OUTCOME_FAILED, DocumentStatus
from wikkg_retriever.encoding import Encoder
from wikkg_retriever.records import EncodedDocument, Fingerprint
from wikkg_retriever.store import OriginConflict, Stale, Store, guard_origin
from wikkg_runtime.models import Models


class Indexer:
    def __init__(self, store: Store, models: Models) -> None:
        self._store, self._models = store, models

    async def upsert(
        self, name: str, documents: Sequence[Document], replace: bool
    ) -> list[DocumentStatus]:
        statuses: list[DocumentStatus] = []
        while len(statuses) < len(documents):
            # Encoding happens outside the write, so the store may find it overtaken by another.
            rest = documents[len(statuses) :]
            encoded = await self._encode_changed(name, rest, replace)
            with suppress(Stale):
                for index, document in enumerate(rest):
                    put = asyncio.to_thread(self._put, name, document, encoded.get(index), replace)
                    statuses.append(await put)
        return statuses

    async def _encode_changed(
        self, name: str, documents: Sequence[Document], replace: bool
    ) -> dict[int, EncodedDocument]:
        changed = await asyncio.to_thread(self._changed, name, documents, replace)
        if not changed:
            return {}
        names = await asyncio.to_thread(self._store.encoders, name)
        encoder = await Encoder.load(self._models, names)
        encoded = await encoder.documents([documents[index] for index in changed])
        return dict(zip(changed, encoded, strict=True))

    def _changed(self, name: str, documents: Sequence[Document], replace: bool) -> list[int]:
        stored = self._store.fingerprints(name, [document.id for document in documents])
        changed = []
        for index, document in enumerate(documents):
            old, new = stored.get(document.id), Fingerprint.of(document)
            with suppress(OriginConflict):  # the write will refuse it, and say why
                if old:
                    guard_origin(old, new, replace)
                if not old or old.digest != new.digest:
                    changed.append(index)
        return changed

    def _put(
        self, name: str, document: Document, encoded: EncodedDocument | None, replace: bool
    ) -> DocumentStatus:
        try:
            outcome = self._store.put(name, document, encoded, replace)
        except OriginConflict as conflict:
            return DocumentStatus(id=document.id, outcome=OUTCOME_FAILED, error=str(conflict))
        count = len(encoded.passages) if encoded else 0
        return DocumentStatus(id=document.id, outcome=outcome, passages_encoded=count)
