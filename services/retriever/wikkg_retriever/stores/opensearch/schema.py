"""The stored format. A change to it needs a migration.

A collection is one index. It has a record for each document, and each version of a document has
its passages, and before them any blocks and the pieces of any original. An index's mapping cannot
gain a field that is kept in `_source`, so a record's reading follows its digest there.
All of a document's entries are routed to one shard.
"""

import base64
import hashlib
import json
from collections.abc import Iterator
from itertools import chain

from wikkg.v1.collection_pb2 import Document
from wikkg_retriever.records import (
    NONE,
    OPENING_WORDS,
    EncodedDocument,
    EncodedPassage,
    EncoderNames,
    PassageRef,
    Unencoded,
    count_pieces,
)
from wikkg_retriever.scoring import bm25
from wikkg_retriever.scoring.terms import BREAK, Phrase
from wikkg_retriever.stores.codec import Packed, acronym_rows, pack, pack_blocks
from wikkg_retriever.stores.opensearch.cluster import Json
from wikkg_retriever.stores.opensearch.filters import ATTRIBUTES, attribute_entries
from wikkg_runtime.models import SparseVector
from wikkg_runtime.storage.formats import Format


def _add_language(entry: Json) -> None:
    for encoding in filter(None, (entry["live"], entry["staged"])):
        encoding.append("")


def _allow_readings(entry: Json) -> None:
    """Nothing stored changes, but an earlier WikKG could not read what is written from now on."""


def _mark_outdated(entry: Json) -> None:
    """k-NN cannot be turned on in an index, so the store copies this one to a new one."""
    entry["outdated"] = True
    entry["obsolete"] = [*entry["obsolete"], *(entry["staged"] or [])[:1]]
    entry["staged"] = None


# A collection's entry in the registry is migrated as it is read, and stored so at its next change.
FORMAT = Format([_add_language, _allow_readings, _mark_outdated])

# An opening is known by its first few terms. The phrase itself is matched as well.
OPENING_TERMS = 4

_KEYWORD = {"type": "keyword"}
_TERM = {"type": "keyword", "doc_values": False}
_KEPT = {"type": "keyword", "index": False, "doc_values": False}
# Doc values are read without parsing a source, and are not inflated by base64.
_BYTES = {"type": "binary", "doc_values": True}

_RECORD = {
    "id": _KEYWORD,
    "origin": _TERM,
    "live": _KEYWORD,
    "pending": _KEYWORD,
    "retired": _KEYWORD,
    **dict.fromkeys(["digest", "title", "metadata"], _KEPT),
}
_PASSAGE = {
    "passage": _TERM,
    "version": _KEYWORD,
    "document": _KEYWORD,
    "document_key": {"type": "long", "index": False},
    "ordinal": {"type": "integer"},
    "length": {"type": "integer", "index": False},
    "words": {"type": "text", "analyzer": "whitespace", "similarity": "anserini"},
    "title_key": _KEYWORD,
    "openings": _TERM,
    "acronym_keys": _TERM,
    "acronyms": {"type": "keyword", "index": False, "ignore_above": 8000},
    "splade": {"type": "rank_features"},
    # The digest of what the models read: in one field until its vectors are there, then the other.
    "unencoded": _KEYWORD,
    "encoded": _KEYWORD,
    "attributes": ATTRIBUTES,
    **dict.fromkeys([*Packed._fields, "heading"], _BYTES),
}


# What is fetched of a passage.
FIELDS = [*Packed._fields, "heading", "unencoded"]
UNENCODED = {"exists": {"field": "unencoded"}}


def index_definition(shards: int, replicas: int, *, has_vectors: bool) -> Json:
    return {
        "settings": {
            "number_of_shards": shards,
            # As many as there are nodes for, so that a single node is healthy too.
            "auto_expand_replicas": f"0-{replicas}",
            "similarity": {"anserini": {"type": "BM25", "k1": bm25.K1, "b": bm25.B}},
            "mapping.nested_objects.limit": 1_000_000,
            "max_terms_count": 1_000_000,
        }
        | ({"knn": True} if has_vectors else {}),
        "mappings": {
            "dynamic": "strict",
            "_routing": {"required": True},
            "_source": {"includes": [*_RECORD, "text"]},
            # A version's first passage has the document's whole text, which is only ever read.
            "properties": _RECORD | _PASSAGE | {"text": {"type": "text", "index": False}},
        },
    }


def vector_mapping(dimensions: int) -> Json:
    """It is added with the first vector, which tells how many dimensions there are."""
    graph = {"name": "hnsw", "engine": "lucene", "space_type": "innerproduct"}
    method = graph | {"parameters": {"m": 16, "ef_construction": 200}}
    return {
        "properties": {"vector": {"type": "knn_vector", "dimension": dimensions, "method": method}}
    }


def key(text: str) -> str:
    """Return a short stand-in for any text. Ids and terms have limits, and show in logs."""
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def words(phrase: Phrase) -> str:
    return " ".join(f"{term:x}" for term in phrase)


def phrase_key(phrase: Phrase) -> str:
    return key(words(phrase))


def count_entries(document: Document, encoded: EncodedDocument) -> int:
    return document.HasField("original") + count_pieces(document) + len(encoded.passages)


def entries(document: Document, encoded: EncodedDocument, version: str) -> Iterator[Json]:
    if document.HasField("original"):
        # Having no version, they are found by their ids alone.
        for content in chain([pack_blocks(document)], encoded.original):
            yield {"message": base64.b64encode(content).decode()}
    for ordinal, passage in enumerate(encoded.passages):
        yield passage_entry(document, encoded.encoders, version, ordinal, passage)


def passage_entry(
    document: Document, encoders: EncoderNames, version: str, ordinal: int, passage: EncodedPassage
) -> Json:
    terms: Phrase = tuple(passage.terms.tolist())
    acronyms = acronym_rows(passage.passage)
    blobs = pack(passage)._asdict() | {"heading": document.title.encode()}
    entry = {
        "version": version,
        "document": document.id,
        "document_key": int(key(document.id)[:15], 16),
        "attributes": attribute_entries(document.metadata),
        "passage": PassageRef(document.id, ordinal).id,
        "ordinal": ordinal,
        "length": len(terms),
        "words": words(terms),
        "title_key": phrase_key(terms[: terms.index(BREAK)]),
        "acronym_keys": [key(row[0]) for row in acronyms],
        "acronyms": [json.dumps(row) for row in acronyms],
        **{name: base64.b64encode(blob).decode() for name, blob in blobs.items() if blob},
    }
    if ordinal == 0:
        entry |= {"text": document.text, "openings": _openings(terms)}
    if encoders.has_models:
        state = "unencoded" if encoders.is_missing_from(passage) else "encoded"
        entry[state] = Unencoded(document.title, passage.passage).digest.hex()
    if passage.sparse is not None:
        entry["splade"] = features(passage.sparse)
    if passage.pooled is not None:
        entry["vector"] = passage.pooled.tolist()
    return entry


def features(vector: SparseVector) -> dict[str, float]:
    pairs = zip(vector.terms.tolist(), vector.weights.tolist(), strict=True)
    # A rank feature has to be above zero, and keeps three digits.
    return {str(term): round(weight, 4) for term, weight in pairs if weight >= 1e-4}


def blob(hit: Json, field: str) -> bytes | None:
    values = hit.get("fields", {}).get(field)
    return base64.b64decode(values[0] + "==") if values else None


def packed(hit: Json, encoders: EncoderNames | None = None) -> Packed:
    message, terms, *vectors = (blob(hit, field) for field in Packed._fields)
    stored = Packed(message or b"", terms or b"", *vectors)
    if encoders and encoders.sparse != NONE and is_encoded(hit):  # an empty one is stored as none
        return stored._replace(sparse=stored.sparse or b"")
    return stored


def heading(hit: Json) -> str:
    return (blob(hit, "heading") or b"").decode()


def is_encoded(hit: Json) -> bool:
    return "unencoded" not in hit.get("fields", {})


def _openings(terms: Phrase) -> list[str]:
    text_start = terms.index(BREAK, terms.index(BREAK) + 1) + 1
    runs = {
        terms[start : start + length]
        for start in range(text_start + OPENING_WORDS)
        for length in range(1, OPENING_TERMS + 1)
    }
    return [phrase_key(run) for run in runs if run and BREAK not in run]
