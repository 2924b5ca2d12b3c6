"""Stores documents by their words, cutting only those whose content is new."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from types import MappingProxyType

from wikkg.v1.collection_pb2 import Document, DocumentStatus
from wikkg_retriever.ingest.encoder import Encoder
from wikkg_retriever.records import EncodedDocument, Fingerprint, Whole, pieces_of
from wikkg_retriever.stores.protocols import Store, is_write, status_of, until_fresh
from wikkg_runtime.models import Models

Sent = tuple[Document, bytes]


class Indexer:
    def __init__(self, store: Store, models: Models) -> None:
        self._store, self._models = store, models

    async def upsert(
        self,
        name: str,
        documents: Sequence[Document],
        replace: bool,
        originals: Mapping[int, bytes] = MappingProxyType({}),
    ) -> list[DocumentStatus]:
        """`originals` has, by position, the files of those documents that were read from one."""
        statuses: list[DocumentStatus] = []
        sent = [(document, originals.get(n, b"")) for n, document in enumerate(documents)]
        for run in _runs_of_distinct_ids(sent):
            # Cutting happens outside the write, so the store may find it overtaken by another.
            statuses += await until_fresh(partial(self._upsert, name, run, replace))
        return statuses

    async def _upsert(self, name: str, sent: Sequence[Sent], replace: bool) -> list[DocumentStatus]:
        originals = {document.id: original for document, original in sent}
        documents, changed, earlier = await asyncio.to_thread(self._compare, name, sent, replace)
        encoded: dict[str, EncodedDocument] = {}
        if changed:
            names = await asyncio.to_thread(self._store.encoders, name)
            encoder = await Encoder.load(self._models, names)
            made = await asyncio.to_thread(encoder.analyse, changed, earlier)
            for document, new in zip(changed, made, strict=True):
                original = pieces_of(originals[document.id])
                encoded[document.id] = EncodedDocument(new.encoders, new.passages, original)
        writes = [(document, encoded.get(document.id)) for document in documents]
        statuses = await asyncio.to_thread(self._store.put, name, writes, replace)
        for status in filter(is_write, statuses):
            if status.id in encoded:
                status.passages_encoded = len(encoded[status.id].passages)
        return statuses

    def _compare(
        self, name: str, sent: Sequence[Sent], replace: bool
    ) -> tuple[list[Document], list[Document], list[Whole]]:
        """Return what is to be put, those of them that need passages, and what these replace."""
        stored = self._store.fingerprints(name, [document.id for document, _ in sent])
        documents = {document.id: document for document, _ in sent}
        new = {id: Fingerprint.of(document) for id, document in documents.items()}
        changed = [
            id
            for id in documents
            if is_write(status_of(id, stored.get(id), new[id], replace))
            and not (id in stored and stored[id].has_passages_of(new[id]))
        ]
        earlier = self._store.read(name, [id for id in changed if id in stored])
        for old, _ in earlier:
            document = documents[old.id]
            # A program that gets a document and sends it back with other metadata keeps its file.
            is_only_text = old.HasField("original") and not document.HasField("original")
            if is_only_text and (old.title, old.text) == (document.title, document.text):
                old.origin = document.origin
                old.metadata.CopyFrom(document.metadata)
                documents[old.id] = old
                changed.remove(old.id)
        return list(documents.values()), [documents[id] for id in changed], earlier


def _runs_of_distinct_ids(sent: Sequence[Sent]) -> Iterator[list[Sent]]:
    run: dict[str, Sent] = {}
    for document, original in sent:
        if document.id in run:
            yield list(run.values())
            run = {}
        run[document.id] = document, original
    yield list(run.values())
