"""Streams inputs to the gateway, and reports what became of each document."""

from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from wikkg import Client
from wikkg.errors import InvalidArgument
from wikkg.v1.collection_pb2 import OUTCOME_FAILED, Document, DocumentStatus, Outcome
from wikkg_cli.sources import Entry, Records, Source, find_sources
from wikkg_cli.terminal import counted, meter, notice, out
from wikkg_gateway.limits import check_document
from wikkg_runtime.settings import Settings

_DELETES_AT_ONCE = 1000


@dataclass(frozen=True)
class IndexOptions:
    collection: str
    dense: str = ""
    sparse: str = ""
    source: str | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    prune: bool = False
    replace: bool = False


class Indexed(NamedTuple):
    summary: str
    complete: bool


def index(client: Client, settings: Settings, paths: Sequence[Path], options: IndexOptions) -> bool:
    """Index everything that can be, and return whether that was all of it."""
    left_out: Counter[str] = Counter()
    sources = [s for path in paths for s in find_sources(path, options.source, settings, left_out)]
    if left_out:
        kinds = ", ".join(f"{suffix} ({count})" for suffix, count in left_out.most_common())
        notice(f"Left out files that are not JSON Lines, text or Markdown: {kinds}.")
    indexed = index_sources(client, settings, sources, options)
    out.print(indexed.summary, soft_wrap=True)
    return indexed.complete


def index_sources(
    client: Client, settings: Settings, sources: Sequence[Source], options: IndexOptions
) -> Indexed:
    total = sum(source.count() for source in sources)
    made = client.create_collection(options.collection, dense=options.dense, sparse=options.sparse)
    if made.created and made.collection.description:
        notice(made.collection.description)

    run = _Run(settings, options)
    with meter("Indexing", "documents") as progress:

        def on_status(status: DocumentStatus) -> None:
            run.record(status)
            progress.show(run.handled, run.handled / max(total, run.handled))

        documents = run.documents(sources)
        client.ingest(
            documents, collection=options.collection, replace=options.replace, on_status=on_status
        )

    summary = [f"{count:,} {outcome}" for outcome, count in run.summary().items()]
    if options.prune:
        summary.append(f"{sum(run.prune(client, source) for source in sources):,} pruned")
    handled = f"{counted(run.handled, 'document')} for {options.collection!r}"
    return Indexed(f"{handled}: {', '.join(summary)}.", complete=not run.summary()["failed"])


class _Run:
    """`documents` is read on gRPC's thread and `record` called on ours, so each keeps its own."""

    def __init__(self, settings: Settings, options: IndexOptions) -> None:
        self._settings, self._options = settings, options
        self._places: deque[str] = deque()
        self._outcomes: Counter[Outcome.ValueType] = Counter()
        self._refused = 0
        self._contents: dict[str, int | None] = {}
        self._partly_read: set[str] = set()

    @property
    def handled(self) -> int:
        return self._outcomes.total() + self._refused

    def summary(self) -> dict[str, int]:
        outcomes = self._outcomes + Counter({OUTCOME_FAILED: self._refused})
        return {
            name.removeprefix("OUTCOME_").lower(): outcomes[Outcome.ValueType(n)]
            for name, n in Outcome.items()
            if n
        }

    def documents(self, sources: Sequence[Source]) -> Iterator[Document]:
        for source in sources:
            for entry in source.entries():
                try:
                    document = self._checked(entry)
                except InvalidArgument as error:
                    notice(f"{entry.place}: {error}")
                    self._refused += 1
                    self._contents.setdefault(entry.id, None)
                    if not entry.id:
                        self._partly_read.add(source.origin)
                else:
                    self._places.append(entry.place)
                    yield document

    def record(self, status: DocumentStatus) -> None:
        place = self._places.popleft()
        self._outcomes[status.outcome] += 1
        if status.error:
            notice(f"{place}: {status.error}")

    def prune(self, client: Client, source: Source) -> int:
        if source.prefix is None:
            return 0
        if isinstance(source, Records) and not source.count():  # as a failed export leaves it
            notice(f"Nothing is pruned from {source.origin}, since it is empty.")
            return 0
        if source.origin in self._partly_read:
            notice(f"Nothing is pruned from {source.origin}, since part of it could not be read.")
            return 0
        collection = self._options.collection
        gone = [
            stored.id
            for stored in client.list_documents(collection=collection, origin=source.origin)
            if stored.id.startswith(source.prefix) and stored.id not in self._contents
        ]
        for first in range(0, len(gone), _DELETES_AT_ONCE):
            client.delete(*gone[first : first + _DELETES_AT_ONCE], collection=collection)
        return len(gone)

    def _checked(self, entry: Entry) -> Document:
        if entry.document is None:
            raise InvalidArgument(entry.problem)
        document = entry.document
        document.metadata.update(self._options.metadata)
        check_document(self._settings, document)
        content = hash((document.title, document.text))
        if self._contents.get(document.id) not in (None, content):
            raise InvalidArgument(
                f"An earlier, different document has the id {document.id!r}. Give this one another "
                "(for a folder, index it on its own with --source)."
            )
        self._contents[document.id] = content
        return document
