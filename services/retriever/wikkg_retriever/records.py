"""The values that pass between indexing, search and a store."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from google.protobuf.json_format import MessageToDict
from numpy.typing import NDArray

from wikkg.v1.collection_pb2 import Document, Encoders, Passage
from wikkg.v1.retriever_pb2 import Channel
from wikkg_retriever.channels import colbert
from wikkg_retriever.channels.terms import Phrase, Terms
from wikkg_runtime.models import Floats, SparseVector

NONE = "none"
# A document without a title usually names its subject within this many words.
OPENING_WORDS = 3
Scores = dict[Channel.ValueType, Floats]


class EncoderNames(NamedTuple):
    """A collection's models. Either may be NONE."""

    dense: str
    sparse: str

    def message(self) -> Encoders:
        return Encoders(dense=self.dense, sparse=self.sparse)


class PassageRef(NamedTuple):
    """Names a passage. Their order breaks ties, so no result depends on the order of indexing."""

    document_id: str
    ordinal: int

    @property
    def id(self) -> str:
        return f"{self.document_id}#{self.ordinal}"


@dataclass
class EncodedPassage:
    passage: Passage
    terms: Terms
    token_vectors: bytes | None = None
    pooled: Floats | None = None
    sparse: SparseVector | None = None


@dataclass(frozen=True)
class EncodedDocument:
    encoders: EncoderNames
    passages: list[EncodedPassage]


Whole = tuple[Document, EncodedDocument]


@dataclass(frozen=True)
class EncodedQuery:
    """A query in the form of each channel that is to search for it."""

    phrases: Mapping[Phrase, float] = field(default_factory=dict)
    token_vectors: Floats | None = None
    sparse: SparseVector | None = None
    # For an index that has an analyser of its own.
    text: str = ""
    # If ColBERT alone ranks, how many hits are wanted. An approximate index sets its effort by it.
    colbert_alone: int = 0
    # A bi-encoder's.
    embedding: Floats | None = None

    @property
    def pooled(self) -> Floats | None:
        """The one vector whose nearest passages are candidates."""
        return self.embedding if self.token_vectors is None else colbert.pool(self.token_vectors)


@dataclass(frozen=True)
class Scored:
    """How well candidates match a query: in all, and in each part of it. A row is a candidate."""

    channels: Scores
    # For each of the query's phrases, its term of the BM25 sum.
    by_phrase: Floats
    # For each of the query's token vectors, its term of the MaxSim sum. No columns without ColBERT.
    by_token: Floats


class Place(NamedTuple):
    """Where a passage first mentions something."""

    ref: PassageRef
    is_title: bool
    in_title: bool
    # How many words of the document come before it. Infinite if it is not in the first passage.
    offset: float


class Mentions(NamedTuple):
    """How many documents mention something, how many have it as title, and the chief places."""

    documents: int
    namesakes: int
    places: list[Place]


class Survey(NamedTuple):
    """Some documents, a row each. The tables have a column for each of some phrases."""

    titles: list[str]
    sizes: list[int]
    # How many of its passages have the phrase, and whether its first one does.
    counts: NDArray[np.int64]
    opening: NDArray[np.bool_]


class Fingerprint(NamedTuple):
    """What decides whether a document that is sent again has to be encoded or refused."""

    origin: str
    digest: bytes
    metadata: str

    @classmethod
    def of(cls, document: Document) -> "Fingerprint":
        content = json.dumps([document.title, document.text]).encode()
        metadata = json.dumps(MessageToDict(document.metadata), sort_keys=True)
        return cls(document.origin, hashlib.sha256(content).digest(), metadata)
