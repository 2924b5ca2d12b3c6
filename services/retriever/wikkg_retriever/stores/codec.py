"""A passage as the bytes that stores and exports hold. A change to them needs a migration."""

import json
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from google.protobuf import json_format

from wikkg.v1.collection_pb2 import Document, Passage
from wikkg.v1.retriever_pb2 import Acronym, Hit
from wikkg_retriever.records import EncodedPassage
from wikkg_runtime.models import SparseVector
from wikkg_runtime.text.words import name_key

TERM = np.dtype("<u8")
POOLED = np.dtype("<f2")
SPARSE_ENTRY = np.dtype([("term", "<i4"), ("weight", "<f4")])


class Packed(NamedTuple):
    message: bytes
    terms: bytes
    token_vectors: bytes | None
    pooled: bytes | None
    sparse: bytes | None


class PackedVectors(NamedTuple):
    token_vectors: bytes | None
    pooled: bytes | None
    sparse: bytes | None


def pack_vectors(encoded: EncodedPassage) -> PackedVectors:
    return PackedVectors(*pack(encoded)[2:])


def pack(encoded: EncodedPassage) -> Packed:
    sparse = None
    if encoded.sparse is not None:
        entries = np.empty(len(encoded.sparse.terms), SPARSE_ENTRY)
        entries["term"], entries["weight"] = encoded.sparse
        sparse = entries.tobytes()
    return Packed(
        encoded.passage.SerializeToString(),
        encoded.terms.astype(TERM).tobytes(),
        encoded.token_vectors,
        None if encoded.pooled is None else encoded.pooled.astype(POOLED).tobytes(),
        sparse,
    )


def unpack(packed: Packed) -> EncodedPassage:
    entries = None if packed.sparse is None else np.frombuffer(packed.sparse, SPARSE_ENTRY)
    return EncodedPassage(
        Passage.FromString(packed.message),
        np.frombuffer(packed.terms, TERM),
        packed.token_vectors,
        None if packed.pooled is None else np.frombuffer(packed.pooled, POOLED).astype(np.float32),
        None if entries is None else SparseVector(entries["term"], entries["weight"]),
    )


def pack_blocks(document: Document) -> bytes:
    return Document(blocks=document.blocks).SerializeToString()


def make_document(
    id: str,
    origin: str,
    title: str,
    metadata: str,
    reading: str,
    text: str = "",
    blocks: bytes = b"",
) -> Document:
    document = Document(id=id, origin=origin, title=title, text=text, metadata=json.loads(metadata))
    document.MergeFromString(blocks)
    return json_format.Parse(reading, document) if reading else document


def bare_hit(document_id: str, title: str, passage: Passage) -> Hit:
    return Hit(
        document_id=document_id,
        passage_id=passage.id,
        title=title,
        text=passage.text,
        span=passage.span,
        locations=passage.locations,
        context=passage.context,
        table=passage.table if passage.HasField("table") else None,
    )


def make_hit(document_id: str, title: str, metadata: str, message: bytes) -> Hit:
    hit = bare_hit(document_id, title, Passage.FromString(message))
    hit.metadata.SetInParent()
    hit.metadata.update(json.loads(metadata))
    return hit


def acronym_rows(passage: Passage) -> list[tuple[str, str, str]]:
    """Return each defined acronym, short and long, under the name key of either side."""
    return [
        (name_key(side), name.text, name.stands_for)
        for name in passage.names
        if name.stands_for
        for side in (name.text, name.stands_for)
    ]


def most_used_first(uses: Mapping[tuple[str, str], int]) -> list[Acronym]:
    ordered = sorted(uses, key=lambda pair: (-uses[pair], pair))
    return [Acronym(short=short, long=long) for short, long in ordered]
