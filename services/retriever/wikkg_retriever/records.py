"""The values that pass between indexing, search and a store."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from google.protobuf.json_format import MessageToDict
from numpy.typing import NDArray

from wikkg.v1.collection_pb2 import Document, Encoders, Filter, Passage
from wikkg_retriever.scoring.terms import TermArray
from wikkg_runtime.models import Floats, SparseVector
from wikkg_runtime.text.analysers import Analyser, analyser_for

NONE = "none"
# A document without a title usually names its subject within this many words.
OPENING_WORDS = 3
# A name in more documents than this is too common to lead anywhere, except to its own document.
COMMON_NAME_DOCUMENTS = 100
# An original is stored and sent in pieces of this many bytes. A change needs a migration.
PIECE_BYTES = 2_000_000


class EncoderNames(NamedTuple):
    """A collection's models, either of which may be NONE, and its language, if one was chosen."""

    dense: str
    sparse: str
    language: str = ""

    def __str__(self) -> str:
        return f"dense={self.dense}, sparse={self.sparse} and language={self.analyser.language}"

    @property
    def analyser(self) -> Analyser:
        return analyser_for(self.language)

    def encodes_like(self, other: "EncoderNames") -> bool:
        return self[:2] == other[:2] and self.analyser.language == other.analyser.language

    @property
    def has_models(self) -> bool:
        return (self.dense, self.sparse) != (NONE, NONE)

    def is_missing_from(self, passage: "EncodedPassage") -> bool:
        lacks_dense = self.dense != NONE and passage.pooled is None
        return lacks_dense or (self.sparse != NONE and passage.sparse is None)

    def message(self) -> Encoders:
        return Encoders(**self._asdict())


class Selection(NamedTuple):
    """The documents to list. What is left empty allows any."""

    filters: Sequence[Filter] = ()
    origin: str = ""
    id_contains: str = ""
    ids: Sequence[str] = ()


EVERY_DOCUMENT = Selection()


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
    terms: TermArray
    token_vectors: bytes | None = None
    pooled: Floats | None = None
    sparse: SparseVector | None = None


class Unencoded(NamedTuple):
    """A passage that is searchable by its words, and waits for its vectors."""

    title: str
    passage: Passage

    @property
    def digest(self) -> bytes:
        """It stands for all that a model reads, so passages that share it share their vectors."""
        parts = self.title, self.passage.context, self.passage.text
        read = "".join(f"{len(part)} {part}" for part in parts)
        return hashlib.blake2b(read.encode(), digest_size=16).digest()


@dataclass(frozen=True)
class EncodedDocument:
    encoders: EncoderNames
    passages: list[EncodedPassage]
    # The pieces of its file, on their way into a store. Reading a document leaves them there.
    original: Iterable[bytes | memoryview] = ()


Whole = tuple[Document, EncodedDocument]


class Scores(NamedTuple):
    """How well candidates match a query in one channel. A row is a candidate."""

    total: Floats
    # The terms of that sum: a column for each of the query's phrases or tokens.
    by_part: Floats

    @classmethod
    def whole(cls, total: Floats) -> "Scores":
        return cls(total, total[:, None])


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
    # Its original's description and its reader's version, as JSON. Empty if it has neither.
    reading: str

    @classmethod
    def of(cls, document: Document) -> "Fingerprint":
        content = json.dumps([document.title, document.text]).encode()
        metadata = json.dumps(MessageToDict(document.metadata), sort_keys=True)
        return cls(
            document.origin, hashlib.sha256(content).digest(), metadata, reading_of(document)
        )

    def has_passages_of(self, other: "Fingerprint") -> bool:
        return (self.digest, self.reading) == (other.digest, other.reading)


def reading_of(document: Document) -> str:
    original = document.original if document.HasField("original") else None
    read = Document(original=original, reader_version=document.reader_version)
    return json.dumps(MessageToDict(read), sort_keys=True) if read.ByteSize() else ""


def pieces_of(original: bytes) -> list[memoryview]:
    whole = memoryview(original)
    return [whole[start : start + PIECE_BYTES] for start in range(0, len(whole), PIECE_BYTES)]


def count_pieces(document: Document) -> int:
    return -(-document.original.size // PIECE_BYTES)
