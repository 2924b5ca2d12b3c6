"""Exports and imports documents with their vectors. Neither needs a model."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Iterator, Sequence
from functools import partial

import numpy as np

from wikkg.errors import FailedPrecondition, InvalidArgument
from wikkg.v1.collection_pb2 import (
    OUTCOME_FAILED,
    Document,
    DocumentStatus,
    EncodedPart,
    Filter,
    ImportDocumentsRequest,
    Passage,
    PassageEncoding,
)
from wikkg_formats.structure.documents import is_sound, repeated_size, structure_of
from wikkg_retriever.records import (
    EVERY_DOCUMENT,
    NONE,
    EncodedDocument,
    EncodedPassage,
    EncoderNames,
    Fingerprint,
    PassageRef,
    Selection,
    Whole,
    count_pieces,
    pieces_of,
)
from wikkg_retriever.scoring import token_vectors
from wikkg_retriever.scoring.terms import passage_terms
from wikkg_retriever.stores.codec import POOLED, SPARSE_ENTRY, TERM, Packed, pack, unpack
from wikkg_retriever.stores.protocols import Store, meets, until_fresh
from wikkg_runtime.text.languages import parse_language

_DOCUMENTS_AT_ONCE = 32
# About 2 MB of token vectors.
_PASSAGES_IN_A_PART = 128
# A byte of text is at most one token, with its vector and weights. A title adds a few.
_MOST_BYTES_A_BYTE, _SPARE_BYTES = 200, 1_000_000


async def export(store: Store, name: str, filters: Sequence[Filter]) -> AsyncIterator[EncodedPart]:
    encoders, after = await asyncio.to_thread(store.encoders, name), ""
    listed = partial(store.documents, name, Selection(filters))
    while page := await until_fresh(partial(asyncio.to_thread, listed, after, _DOCUMENTS_AT_ONCE)):
        read = partial(asyncio.to_thread, store.read, name, [document.id for document in page])
        for document, encoded in await until_fresh(read):
            if encoded.encoders != encoders:
                raise FailedPrecondition(f"{name!r} was reindexed meanwhile. Copy it again.")
            if not await meets(store, name, document, filters):
                continue
            pieces = count_pieces(document)
            for part in _parts(document, encoded.passages):
                part.continued |= bool(pieces)
                yield part
            for number in range(pieces):
                piece = await asyncio.to_thread(store.piece, name, document, number)
                yield EncodedPart(original=piece, continued=number + 1 < pieces)
        after = page[-1].id


async def import_(
    store: Store, first: ImportDocumentsRequest, requests: AsyncIterator[ImportDocumentsRequest]
) -> AsyncIterator[list[DocumentStatus]]:
    importer = await asyncio.to_thread(_Importer, store, first)
    batch: dict[str, list[EncodedPart]] = {}
    parts: list[EncodedPart] = []
    held = repeated = 0
    request: ImportDocumentsRequest | None = first
    while request is not None:
        if (request.collection, request.encoders) != (first.collection, first.encoders):
            raise InvalidArgument("Every message of an import names one collection and encoders.")
        if request.HasField("part"):
            if request.part.HasField("document") == bool(parts):
                raise InvalidArgument("A document is in its first part, and in no other.")
            held = request.part.ByteSize() + (held if parts else 0)
            parts.append(request.part)
            document = parts[0].document
            repeated = repeated_size(structure_of(document).blocks) if len(parts) == 1 else repeated
            room = _MOST_BYTES_A_BYTE * (document.ByteSize() + repeated) + document.original.size
            if held > room + _SPARE_BYTES:
                raise InvalidArgument(
                    f"{parts[0].document.id} has too many passages for its text. Export it again."
                )
        if parts and not parts[-1].continued:
            if parts[0].document.id in batch:
                yield await asyncio.to_thread(importer.store, batch)
                batch = {}
            batch[parts[0].document.id], parts = parts, []
            if sum(map(len, batch.values())) >= _DOCUMENTS_AT_ONCE:
                yield await asyncio.to_thread(importer.store, batch)
                batch = {}
        request = await anext(requests, None)
    yield await asyncio.to_thread(importer.store, batch)
    if parts:
        raise InvalidArgument("The import ended in the middle of a document. Send it again.")


def _parts(document: Document, passages: Sequence[EncodedPassage]) -> Iterator[EncodedPart]:
    for first in range(0, len(passages), _PASSAGES_IN_A_PART):
        last = first + _PASSAGES_IN_A_PART
        part = EncodedPart(document=None if first else document, continued=last < len(passages))
        for passage in passages[first:last]:
            packed = pack(passage)
            part.passages.add(
                passage=passage.passage,
                token_vectors=packed.token_vectors,
                pooled=packed.pooled,
                sparse=packed.sparse,
            )
        yield part


def _stands_in(text: str, passage: Passage) -> bool:
    """Its text is the document's, with spaces for what is struck out, unless it is a row."""
    there = text[passage.span.start : passage.span.end]
    if passage.HasField("table") or passage.text == there:
        return passage.span.end <= len(text)
    return len(there) == len(passage.text) and all(map(_is_same_or_blank, passage.text, there))


def _is_same_or_blank(ours: str, theirs: str) -> bool:
    return ours in (theirs, " ")


def _shape_in(store: Store, name: str) -> tuple[int, bool] | None:
    described, after = store.describe(name), ""
    while described.passages > described.unencoded and (
        page := store.documents(name, EVERY_DOCUMENT, after, _DOCUMENTS_AT_ONCE)
    ):
        for document in page:
            for passage in (
                it for _, read in store.read(name, [document.id]) for it in read.passages
            ):
                if passage.pooled is not None:
                    return len(passage.pooled), bool(passage.token_vectors)
        after = page[-1].id
    return None


class _Importer:
    """Creates the collection if need be, and lets in nothing that would break its searches."""

    def __init__(self, store: Store, request: ImportDocumentsRequest) -> None:
        self._store, self._name, self._replace = store, request.collection, request.replace
        given = request.encoders
        exported = EncoderNames(given.dense, given.sparse, parse_language(given.language))
        if not (exported.dense and exported.sparse):
            raise InvalidArgument("Give both encoders of the collection that was exported.")
        store.create(self._name, exported)
        self._encoders = store.encoders(self._name)
        if not self._encoders.encodes_like(exported):
            raise FailedPrecondition(
                f"The collection {self._name!r} has other encoders, {self._encoders}. "
                "Copy to another name, or drop it first."
            )
        # The vectors' dimensions, and whether there is one for each token. The first sets it.
        self._shape = _shape_in(store, self._name) if self._encoders.dense != NONE else None

    def store(self, batch: dict[str, list[EncodedPart]]) -> list[DocumentStatus]:
        stored = self._store.fingerprints(self._name, list(batch))
        statuses, writes = {}, []
        for id, parts in batch.items():
            try:
                new = Fingerprint.of(parts[0].document)
                if not self._replace and stored.get(id, new) != new:
                    raise ValueError(
                        "The copy has a different document with this id. --replace overwrites it."
                    )
                writes.append(self._whole(parts))
            except ValueError as error:
                statuses[id] = DocumentStatus(id=id, outcome=OUTCOME_FAILED, error=str(error))
        statuses |= {
            status.id: status for status in self._store.put(self._name, writes, replace=True)
        }
        return [statuses[id] for id in batch]

    def _whole(self, parts: Sequence[EncodedPart]) -> Whole:
        document = parts[0].document
        encodings = [encoding for part in parts for encoding in part.passages]
        if not encodings:
            raise ValueError("It has no passages. Export it again.")
        original = b"".join(part.original for part in parts)
        described = document.original.size, document.original.sha256
        if described != (len(original), hashlib.sha256(original).hexdigest() * bool(original)):
            raise ValueError("Its original is damaged. Export it again.")
        if not is_sound(document) or (document.blocks and not original):
            raise ValueError("Its blocks are damaged. Export it again.")
        text, passages = document.text, []
        for ordinal, encoding in enumerate(encodings):
            passage = encoding.passage
            is_its_own = passage.id == PassageRef(document.id, ordinal).id
            if not (is_its_own and _stands_in(text, passage) and self._is_sound(encoding)):
                raise ValueError(f"Its passage {ordinal} is damaged. Export it again.")
            packed = Packed(
                passage.SerializeToString(),
                passage_terms(document.title, passage, self._encoders.analyser)
                .astype(TERM)
                .tobytes(),
                encoding.token_vectors or None,
                encoding.pooled or None,
                encoding.sparse if self._has_weights(encoding) else None,
            )
            passages.append(unpack(packed))
        return document, EncodedDocument(self._encoders, passages, pieces_of(original))

    def _has_weights(self, encoded: PassageEncoding) -> bool:
        """A passage that has nothing at all was exported while it waited to be encoded."""
        return self._encoders.sparse != NONE and bool(encoded.sparse or encoded.pooled)

    def _is_sound(self, encoded: PassageEncoding) -> bool:
        if len(encoded.sparse) % SPARSE_ENTRY.itemsize or len(encoded.pooled) % (
            2 * POOLED.itemsize
        ):
            return False
        weights = np.frombuffer(encoded.sparse, SPARSE_ENTRY)["weight"]
        if not (np.isfinite(weights) & (weights > 0)).all():
            return False
        if self._encoders.dense == NONE or not encoded.pooled:
            return not encoded.pooled and not encoded.token_vectors
        pooled = np.frombuffer(encoded.pooled, POOLED)
        if not pooled.any() or not np.isfinite(pooled).all():
            return False
        shape = len(pooled), bool(encoded.token_vectors)
        if encoded.token_vectors and not token_vectors.is_sound(encoded.token_vectors, len(pooled)):
            return False
        self._shape = self._shape or shape
        return shape == self._shape
