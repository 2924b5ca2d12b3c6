"""What the retriever needs of a store. Every method blocks, and may be called from any thread."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from wikkg.errors import FailedPrecondition, NotFound, Unavailable
from wikkg.v1.collection_pb2 import Collection, Document, Passage
from wikkg.v1.retriever_pb2 import Acronym, Filter, Hit, Outcome
from wikkg_retriever.records import (
    EncodedDocument,
    EncodedQuery,
    EncoderNames,
    Fingerprint,
    Mentions,
    PassageRef,
    Scored,
)
from wikkg_retriever.terms import Phrase


class NoSuchCollection(NotFound):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"There is no collection {name!r}. `wikkg collection list` shows those there are, "
            f"and `wikkg index PATH -c {name}` creates it."
        )


class Stale(Unavailable):
    """The collection changed while something was being encoded for it. Start that again."""

    def __init__(self) -> None:
        super().__init__("The collection is being changed by another caller. Try again.")


class OriginConflict(FailedPrecondition):
    """A document would overwrite one that came from another input."""


def guard_origin(stored: Fingerprint, new: Fingerprint, replace: bool) -> None:
    if new.origin not in ("", stored.origin) and new.digest != stored.digest and not replace:
        raise OriginConflict(
            f"A different document with this id came from {stored.origin or 'the API'}. Give "
            "this one another id (for a folder, with --source), or overwrite that with --replace."
        )


class View(Protocol):
    """One consistent state of a collection, narrowed to the documents that pass some filters."""

    @property
    def encoders(self) -> EncoderNames: ...

    @property
    def size(self) -> int:
        """How many passages are in view."""

    def candidates(self, query: EncodedQuery, depth: int) -> set[PassageRef]:
        """For each channel: its `depth` best passages, and the best of each top document."""

    def scores(self, queries: Sequence[EncodedQuery], refs: Sequence[PassageRef]) -> list[Scored]:
        """Score candidates exactly, in every channel that each query is encoded for."""

    def hits(self, refs: Sequence[PassageRef]) -> list[Hit]:
        """Return candidates with their text and metadata, and no scores."""

    def passages(self, refs: Sequence[PassageRef]) -> list[tuple[str, Passage]]:
        """Return candidates as they are stored, each after its document's title."""

    def titles(self, phrases: Iterable[Phrase]) -> set[Phrase]:
        """Return those phrases that are a document's title, less any bracketed qualifier."""

    def mentions(
        self, phrases: Sequence[Phrase], prefer: Mapping[Phrase, float], limit: int
    ) -> list[Mentions]:
        """Find where each phrase stands, which makes those passages candidates.

        The `limit` places kept are titles, then documents' openings, then the best for `prefer`.
        """

    def acronyms(self, keys: Sequence[str]) -> list[Acronym]:
        """Return the definitions with one of these name keys on either side, most used first."""

    def count(
        self, topics: Sequence[Sequence[Phrase]], pairs: Sequence[tuple[int, int]]
    ) -> tuple[list[int], list[int]]:
        """Count the passages that hold a phrase of each topic, and of both topics of each pair."""


class Store(Protocol):
    """Methods that take a collection's name raise NoSuchCollection."""

    def create(self, name: str, encoders: EncoderNames, description: str) -> bool:
        """Create a collection, unless it exists. Return whether it was created."""

    def names(self) -> list[str]: ...

    def encoders(self, name: str) -> EncoderNames: ...

    def describe(self, name: str) -> Collection: ...

    def drop(self, name: str) -> None: ...

    def fingerprints(self, name: str, ids: Sequence[str]) -> dict[str, Fingerprint]: ...

    def put(
        self, name: str, document: Document, encoded: EncodedDocument | None, replace: bool
    ) -> Outcome.ValueType:
        """Store a document in one transaction. `encoded` may be None if its content is stored.

        Raises OriginConflict, and Stale if `encoded` is missing or of the wrong encoders.
        """

    def delete(self, name: str, ids: Sequence[str]) -> list[str]:
        """Delete documents, and return the ids that were there."""

    def document(self, name: str, id: str) -> tuple[Document, list[Passage]] | None: ...

    def encoded(self, name: str, document: Document) -> EncodedDocument | None:
        """Return a document's live passages with their vectors, unless it has changed or gone."""

    def documents(self, name: str, origin: str, after: str, limit: int) -> list[Document]:
        """List documents without their text, in the order of their ids."""

    def begin_reindex(self, name: str, encoders: EncoderNames) -> int:
        """Start or resume staging passages for new encoders. Return how many documents are done."""

    def unstaged(self, name: str, after: str, limit: int) -> list[Document]:
        """List whole documents that have yet to be staged, in the order of their ids."""

    def stage(self, name: str, document: Document, encoded: EncodedDocument) -> None:
        """Keep new passages out of sight. Do nothing if the document has changed meanwhile."""

    def finish_reindex(self, name: str, encoders: EncoderNames) -> bool:
        """Switch to the staged passages at once, or return False if a document still lacks them."""

    def view(
        self, name: str, filters: Sequence[Filter], ids: Sequence[str] = ()
    ) -> AbstractContextManager[View]:
        """Open a view of the documents that pass the filters and have one of the ids, if any."""

    def close(self) -> None: ...
