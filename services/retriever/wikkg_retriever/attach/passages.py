"""The passages of a collection that is being made, in the order of their PLAID ids."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from wikkg.errors import FailedPrecondition
from wikkg.v1.collection_pb2 import OUTCOME_ADDED, Document, Passage
from wikkg_retriever.ingest.analysis import analyse
from wikkg_retriever.records import EncodedDocument, PassageRef
from wikkg_retriever.stores.attached.attachment import LEXICAL, PASSAGES
from wikkg_retriever.stores.embedded import EmbeddedStore
from wikkg_runtime.text.citations import subject_of

_AT_ONCE = 1000


class Text(NamedTuple):
    title: str
    text: str


class Passages:
    def __init__(self, store: EmbeddedStore) -> None:
        self._store = store
        self.refs: list[PassageRef] = []
        store.create(PASSAGES, LEXICAL)

    def add(
        self, documents: Iterable[Document], cut: Callable[[Document], Sequence[Passage]]
    ) -> None:
        waiting = iter(documents)
        while batch := list(islice(waiting, _AT_ONCE)):
            writes = [
                (
                    document,
                    EncodedDocument(LEXICAL, analyse(document, cut(document), LEXICAL.analyser)),
                )
                for document in batch
            ]
            statuses = self._store.put(PASSAGES, writes, replace=False)
            for status, (_, encoded) in zip(statuses, writes, strict=True):
                if status.outcome != OUTCOME_ADDED:
                    raise FailedPrecondition(
                        f"The corpus has the id {status.id!r} twice. Give each record its own."
                    )
                self.refs += (PassageRef(status.id, n) for n in range(len(encoded.passages)))

    def texts(self, rows: Iterable[int] | None = None) -> Iterator[Text]:
        refs = iter(self.refs) if rows is None else (self.refs[row] for row in rows)
        while batch := list(islice(refs, _AT_ONCE)):
            ids = list({ref.document_id for ref in batch})
            found = {
                document.id: (document, encoded)
                for document, encoded in self._store.read(PASSAGES, ids)
            }
            for ref in batch:
                document, encoded = found[ref.document_id]
                passage = encoded.passages[ref.ordinal].passage
                yield Text(subject_of(document.title, passage.context), passage.text)

    def lucene_ids(self) -> list[str]:
        """A document that is one passage keeps its own id, as runs and judgements have it."""
        return [ref.id if ref.ordinal else ref.document_id for ref in self.refs]
