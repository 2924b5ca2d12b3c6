"""Streams inputs to the gateway, and reports what became of each document."""

import os
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from wikkg import Client, File
from wikkg.errors import InvalidArgument
from wikkg.v1.collection_pb2 import (
    OUTCOME_FAILED,
    OUTCOME_UNCHANGED,
    Document,
    DocumentStatus,
    Outcome,
)
from wikkg_cli.sources import Entry, Files, Records, Source, find_sources
from wikkg_cli.terminal import counted, meter, notice, out
from wikkg_gateway.files.converters import KINDS
from wikkg_gateway.files.records import LINES_SUFFIXES, TABLE_SUFFIXES
from wikkg_gateway.files.streams import content_suffix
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
        notice(f"Left out files that are not {KINDS}: {kinds}.")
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

    run = _Run(settings, options, _stored_files(client, sources, options))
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


def delete_all(client: Client, collection: str, ids: Sequence[str]) -> None:
    for first in range(0, len(ids), _DELETES_AT_ONCE):
        client.delete(*ids[first : first + _DELETES_AT_ONCE], collection=collection)


def _stored_files(
    client: Client, sources: Sequence[Source], options: IndexOptions
) -> dict[str, int]:
    origins = {each.origin for each in sources if isinstance(each, Files) and each.paths}
    return {
        stored.id: _version(stored)
        for origin in (() if options.replace else origins)
        for stored in client.list_documents(collection=options.collection, origin=origin)
    }


def _version(file: Document) -> int:
    """A file's metadata has the hash of its bytes, so an equal one need not be sent again."""
    return hash((file.origin, file.metadata.SerializeToString(deterministic=True)))


class _Run:
    """`documents` is read on gRPC's thread and `record` called on ours, so each keeps its own."""

    def __init__(
        self, settings: Settings, options: IndexOptions, stored: Mapping[str, int]
    ) -> None:
        self._settings, self._options, self._stored = settings, options, stored
        self._places: deque[str] = deque()
        self._outcomes: Counter[Outcome.ValueType] = Counter()
        self._unsent = Counter({OUTCOME_FAILED: 0, OUTCOME_UNCHANGED: 0})
        self._contents: dict[str, int | None] = {}
        self._partly_read: set[str] = set()

    @property
    def handled(self) -> int:
        return self._outcomes.total() + self._unsent.total()

    def summary(self) -> dict[str, int]:
        outcomes = self._outcomes + self._unsent
        return {
            name.removeprefix("OUTCOME_").lower(): outcomes[Outcome.ValueType(n)]
            for name, n in Outcome.items()
            if n
        }

    def documents(self, sources: Sequence[Source]) -> Iterator[Document | File]:
        for source in sources:
            for entry in source.entries():
                try:
                    content = self._checked(entry)
                except InvalidArgument as error:
                    notice(f"{entry.place}: {error}")
                    self._unsent[OUTCOME_FAILED] += 1
                    self._contents.setdefault(entry.id, None)
                    if not entry.id:
                        self._partly_read.add(source.origin)
                    continue
                stored = self._stored.get(entry.id)
                if isinstance(content, File) and stored == _version(content.document):
                    self._unsent[OUTCOME_UNCHANGED] += 1
                else:
                    self._places.append(entry.place)
                    yield content

    def record(self, status: DocumentStatus) -> None:
        place = self._places.popleft()
        self._outcomes[status.outcome] += 1
        if status.error or status.notice:
            notice(f"{place}: {status.error or status.notice}")

    def prune(self, client: Client, source: Source) -> int:
        if source.prefix is None:
            return 0
        if isinstance(source, Records) and not source.count():  # as a failed export leaves it
            notice(f"Nothing is pruned from {source.origin}, since it is empty.")
            return 0
        if source.origin in self._partly_read:
            notice(f"Nothing is pruned from {source.origin}, since part of it could not be read.")
            return 0
        # The records of a file in a folder have that file as their origin.
        collection = self._options.collection
        origin = "" if isinstance(source, Files) else source.origin
        gone = [
            stored.id
            for stored in client.list_documents(collection=collection, origin=origin)
            if stored.id not in self._contents and _was_of(source, stored)
        ]
        delete_all(client, collection, gone)
        return len(gone)

    def _checked(self, entry: Entry) -> Document | File:
        if (sent := entry.content) is None:
            raise InvalidArgument(entry.problem)
        document = sent.document if isinstance(sent, File) else sent
        content = hash(
            document.metadata["sha256"] if isinstance(sent, File) else (sent.title, sent.text)
        )
        document.metadata.update(self._options.metadata)
        if not isinstance(sent, File):
            check_document(self._settings, document)
        if self._contents.get(document.id) not in (None, content):
            raise InvalidArgument(
                f"An earlier, different document has the id {document.id!r}. Give this one another "
                "(for a folder, index it on its own with --source)."
            )
        self._contents[document.id] = content
        return sent


def _was_of(source: Source, stored: Document) -> bool:
    if stored.origin == source.origin:
        return stored.id.startswith(source.prefix or "")
    path = Path(stored.origin)
    held_records = content_suffix(path) in (*LINES_SUFFIXES, *TABLE_SUFFIXES)
    return held_records and path.is_relative_to(source.origin) and not os.path.lexists(path)
