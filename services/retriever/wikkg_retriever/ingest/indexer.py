"""Stores documents, encoding only those whose content is new."""

import asyncio
from collections.abc import Iterator, Sequence
from functools import partial

from wikkg.v1.collection_pb2 import Document, DocumentStatus
from wikkg_retriever.ingest.encoder import Encoder
from wikkg_retriever.records import EncodedDocument, Fingerprint
from wikkg_retriever.stores.protocols import Store, is_write, status_of, until_fresh
from wikkg_runtime.models import Models


class Indexer:
    def __init__(self, store: Store, models: Models) -> None:
        self._store, self._models = store, models

    async def upsert(
        self, name: str, documents: Sequence[Document], replace: bool
    ) -> list[DocumentStatus]:
        statuses: list[DocumentStatus] = []
        for run in _runs_of_distinct_ids(documents):
            # Encoding happens outside the write, so the store may find it overtaken by another.
            statuses += await until_fresh(partial(self._upsert, name, run, replace))
        return statuses

    async def _upsert(
        self, name: str, documents: Sequence[Document], replace: bool
    ) -> list[DocumentStatus]:
        encoded: dict[str, EncodedDocument] = {}
        if changed := await asyncio.to_thread(self._changed, name, documents, replace):
            names = await asyncio.to_thread(self._store.encoders, name)
            made = await (await Encoder.load(self._models, names)).documents(changed)
            encoded = {
                document.id: encoding for document, encoding in zip(changed, made, strict=True)
            }
        writes = [(document, encoded.get(document.id)) for document in documents]
        statuses = await asyncio.to_thread(self._store.put, name, writes, replace)
        for status in filter(is_write, statuses):
            if status.id in encoded:
                status.passages_encoded = len(encoded[status.id].passages)
        return statuses

    def _changed(self, name: str, documents: Sequence[Document], replace: bool) -> list[Document]:
        stored = self._store.fingerprints(name, [document.id for document in documents])
        changed = []
        for document in documents:
            old, new = stored.get(document.id), Fingerprint.of(document)
            same_text = old is not None and old.digest == new.digest
            if is_write(status_of(document.id, old, new, replace)) and not same_text:
                changed.append(document)
        return changed


def _runs_of_distinct_ids(documents: Sequence[Document]) -> Iterator[list[Document]]:
    run: dict[str, Document] = {}
    for document in documents:
        if document.id in run:
            yield list(run.values())
            run = {}
        run[document.id] = document
    yield list(run.values())
