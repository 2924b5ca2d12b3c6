"""What the retriever needs of a store. Every method blocks, and may be called from any thread."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Protocol, TypeVar

from wikkg.errors import FailedPrecondition, NotFound, Unavailable
from wikkg.v1.collection_pb2 import (
    OUTCOME_ADDED,
    OUTCOME_FAILED,
    OUTCOME_UNCHANGED,
    OUTCOME_UPDATED,
    Collection,
    Document,
    DocumentStatus,
    Filter,
    Passage,
)
from wikkg.v1.retriever_pb2 import Acronym, Hit
from wikkg_retriever.records import (
    EncodedDocument,
    EncoderNames,
    Fingerprint,
    Mentions,
    PassageRef,
    Scores,
    Selection,
    Survey,
    Unencoded,
    Whole,
)
from wikkg_retriever.scoring.terms import Phrase
from wikkg_retriever.stores.codec import PackedVectors
from wikkg_runtime.models import Floats, SparseVector

Result = TypeVar("Result")

_ATTEMPTS = 4


class NoSuchCollection(NotFound):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"There is no collection {name!r}. `wikkg collection list` shows those there are, "
            f"and `wikkg index PATH -c {name}` creates it."
        )


class Stale(Unavailable):
    """The collection changed, or a store lost its place, while work was under way. Start again."""

    def __init__(
        self, cause: str = "The collection is being changed by another caller. Try again."
    ) -> None:
        super().__init__(cause)


class TakenOver(FailedPrecondition):
    def __init__(self, name: str) -> None:
        super().__init__(f"Another reindex of {name!r} has taken over. Let that one finish.")


async def until_fresh(work: Callable[[], Awaitable[Result]]) -> Result:
    """Do some work, and do it again, a few times, while it is Stale."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(Stale):
            return await work()
    return await work()


def status_of(
    id: str, stored: Fingerprint | None, new: Fingerprint, replace: bool
) -> DocumentStatus:
    """Decide what storing a document comes to. Only ADDED and UPDATED call for a write."""
    if stored is None:
        return DocumentStatus(id=id, outcome=OUTCOME_ADDED)
    foreign = new.origin not in ("", stored.origin) and not replace
    if foreign and new.digest != stored.digest:
        error = (
            f"A different document with this id came from {stored.origin or 'the API'}. Give "
            "this one another id (for a folder, with --source), or overwrite that with --replace."
        )
        return DocumentStatus(id=id, outcome=OUTCOME_FAILED, error=error)
    # A mere copy from another input leaves the document with the input that owns it.
    same = foreign or new == stored
    return DocumentStatus(id=id, outcome=OUTCOME_UNCHANGED if same else OUTCOME_UPDATED)


def is_write(status: DocumentStatus) -> bool:
    return status.outcome in (OUTCOME_ADDED, OUTCOME_UPDATED)


class Documents(Protocol):
    """What is stored of the documents in view."""

    @property
    def encoders(self) -> EncoderNames: ...

    @property
    def size(self) -> int:
        """How many passages are in view."""

    def hits(self, refs: Sequence[PassageRef]) -> list[Hit]:
        """Return candidates with their text and metadata, and no scores."""

    def passages(self, refs: Sequence[PassageRef]) -> list[tuple[str, Passage]]:
        """Return candidates as they are stored, each after its document's title."""

    def openings(self, ids: Sequence[str]) -> list[PassageRef]:
        """Return the first passage of each document that is in view, making it a candidate."""

    def acronyms(self, keys: Sequence[str]) -> list[Acronym]:
        """Return the definitions with one of these name keys on either side, most used first."""


class Terms(Protocol):
    """The word index. `text` is the query as typed, for an index with an analyser of its own."""

    def best_by_phrases(
        self, phrases: Mapping[Phrase, float], depth: int, text: str = ""
    ) -> set[PassageRef]: ...

    def bm25(
        self, phrases: Mapping[Phrase, float], refs: Sequence[PassageRef], text: str = ""
    ) -> Scores: ...

    def titles(self, phrases: Iterable[Phrase]) -> set[Phrase]:
        """Return those phrases that are a document's title, less any bracketed qualifier."""

    def titled(self, phrases: Iterable[Phrase], limit: int) -> dict[Phrase, list[str]]:
        """Return, for each phrase that is a title, the first ids of the documents that have it."""

    def survey(self, ids: Sequence[str], phrases: Sequence[Phrase]) -> Survey:
        """Describe documents that are in view, and count the phrases in each."""

    def mentions(
        self, phrases: Sequence[Phrase], prefer: Mapping[Phrase, float], limit: int
    ) -> list[Mentions]:
        """Find where each phrase stands, which makes those passages candidates.

        The `limit` places kept are titles, then documents' openings, then the best for `prefer`.
        Of a common name, only titles are kept.
        """

    def count(
        self, topics: Sequence[Sequence[Phrase]], pairs: Sequence[tuple[int, int]]
    ) -> tuple[list[int], list[int]]:
        """Count the passages that hold a phrase of each topic, and of both topics of each pair."""


class Vectors(Protocol):
    """A passage's one vector, its token vectors and its sparse weights, where it has them.

    A passage that is not encoded yet is not found by these, and scores 0.
    """

    @property
    def backlog(self) -> int:
        """How many passages in view are not encoded yet."""

    def unencoded(self) -> list[PassageRef]:
        """Return those passages, making them candidates. It is for a small backlog."""

    def are_encoded(self, refs: Sequence[PassageRef]) -> list[bool]: ...

    def adopt(self, vectors: Mapping[PassageRef, PackedVectors]) -> None:
        """Score these candidates by these vectors, for as long as the view is open."""

    def nearest(self, vector: Floats, depth: int) -> set[PassageRef]: ...

    def products(self, vector: Floats, refs: Sequence[PassageRef]) -> Floats: ...

    def best_by_tokens(self, tokens: Floats, depth: int) -> set[PassageRef]: ...

    def maxsim(self, tokens: Floats, refs: Sequence[PassageRef]) -> Floats:
        """Return each query token's highest similarity in each candidate."""

    def best_by_weights(self, weights: SparseVector, depth: int) -> set[PassageRef]: ...

    def sparse_products(self, weights: SparseVector, refs: Sequence[PassageRef]) -> Floats: ...


class View(Documents, Terms, Vectors, Protocol):
    """One consistent state of a collection, narrowed to the documents that pass some filters.

    A search with a `depth` returns that many of the best passages, and the best passage of that
    many documents. Only passages that a search has returned, the candidates, can be scored or read.
    """


class Store(Protocol):
    """Methods that take a collection's name raise NoSuchCollection."""

    def create(self, name: str, encoders: EncoderNames) -> bool:
        """Create a collection, unless it exists. Return whether it was created."""

    def names(self) -> list[str]: ...

    def encoders(self, name: str) -> EncoderNames: ...

    def describe(self, name: str, filters: Sequence[Filter] = ()) -> Collection: ...

    def drop(self, name: str) -> None: ...

    def fingerprints(self, name: str, ids: Sequence[str]) -> dict[str, Fingerprint]: ...

    def put(
        self, name: str, writes: Sequence[tuple[Document, EncodedDocument | None]], replace: bool
    ) -> list[DocumentStatus]:
        """Store documents of distinct ids, each whole or not at all, and make them searchable.

        One whose passages are stored needs no encoding. Raises Stale if another lacks it, or has
        that of the wrong encoders. A passage that comes without its vectors joins the backlog.
        """

    def backlog(self, name: str, ids: Sequence[str] = ()) -> int:
        """Count the passages that wait for vectors: those of some documents, or else all."""

    def unencoded(self, name: str, ids: Sequence[str], limit: int) -> list[Unencoded]:
        """Return some of those passages."""

    def known_vectors(self, name: str, digests: Sequence[bytes]) -> dict[bytes, PackedVectors]:
        """Return the vectors of passages that are encoded already, by their digests."""

    def fill(
        self, name: str, encoders: EncoderNames, vectors: Mapping[bytes, PackedVectors]
    ) -> None:
        """Give vectors to the passages that wait with these digests. It may raise Stale."""

    def tidy(self, name: str) -> None:
        """Do the work that writes leave behind."""

    def delete(self, name: str, ids: Sequence[str]) -> list[str]:
        """Delete documents, and return the ids that were there."""

    def read(self, name: str, ids: Sequence[str]) -> list[Whole]:
        """Return those of the documents that are there, in order, with their live passages."""

    def document(self, name: str, id: str) -> Document | None:
        """Return a document with its text and blocks, and spare reading its passages."""

    def piece(self, name: str, document: Document, number: int) -> bytes:
        """Return a piece of a document's original. Raises Stale if that has gone or changed."""

    def documents(self, name: str, selection: Selection, after: str, limit: int) -> list[Document]:
        """List documents without their text and blocks, in the order of their ids."""

    def begin_reindex(self, name: str, encoders: EncoderNames) -> int:
        """Start or resume staging passages for new encoders. Return how many documents are done."""

    def unstaged(self, name: str, after: str, limit: int) -> list[str]:
        """List, in order, the ids of documents that have yet to be staged as they now stand."""

    def stage(self, name: str, documents: Sequence[Whole]) -> None:
        """Keep new passages out of sight. Those of a document that changes do not count."""

    def finish_reindex(self, name: str, encoders: EncoderNames) -> bool:
        """Switch to the staged passages at once, or return False if a document still lacks them."""

    def view(
        self, name: str, filters: Sequence[Filter], ids: Sequence[str] = ()
    ) -> AbstractContextManager[View]:
        """Open a view of the documents that pass the filters and have one of the ids, if any."""

    def close(self) -> None: ...


async def meets(store: Store, name: str, document: Document, filters: Sequence[Filter]) -> bool:
    """Whether a document passes filters as it was read, though it may have been replaced since."""
    if not filters:
        return True
    listed = partial(store.documents, name, Selection(filters, ids=[document.id]), "", 1)
    found = await until_fresh(lambda: asyncio.to_thread(listed))
    return any(passing.metadata == document.metadata for passing in found)
