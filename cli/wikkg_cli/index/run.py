"""Streams inputs to the gateway, and keeps track of what became of each document."""

from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from google.protobuf.struct_pb2 import Value

from wikkg import Client, File
from wikkg.errors import InvalidArgument
from wikkg.v1.collection_pb2 import (
    OUTCOME_FAILED,
    OUTCOME_UNCHANGED,
    Document,
    DocumentStatus,
    Outcome,
)
from wikkg.v1.gateway_pb2 import ReadingProgress
from wikkg_cli.index.inventory import Held, held, is_within
from wikkg_cli.index.sources import Entry, Files, Source
from wikkg_cli.terminal import counted, meter, notice
from wikkg_formats.limits import Blank, check_document
from wikkg_formats.structure.documents import READER_VERSION
from wikkg_runtime.settings import Settings


@dataclass(frozen=True)
class IndexOptions:
    collection: str
    dense: str = ""
    sparse: str = ""
    language: str = ""
    source: str | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    prune: bool = False
    replace: bool = False
    allow_empty: bool = False


class Run:
    """`_documents` is read on gRPC's thread and `_record` called on ours, so each keeps its own.

    `pruned` are the places whose stored documents this run may delete, and so also overwrite.
    """

    def __init__(
        self,
        settings: Settings,
        options: IndexOptions,
        stored: Mapping[str, Held],
        pruned: frozenset[Path] = frozenset(),
    ) -> None:
        self._settings, self._options = settings, options
        self._stored, self._pruned = stored, pruned
        self._places: deque[str] = deque()
        self._answered: Counter[Outcome.ValueType] = Counter()
        self._unsent: Counter[Outcome.ValueType] = Counter()
        # A hash of what each id was given for. None if that could not be read.
        self.contents: dict[str, int | None] = {}
        self.files: dict[Path, Held] = {}
        self.unchanged: set[str] = set()
        self.refused: set[str] = set()
        self.partly_read: set[Path] = set()

    @property
    def outcomes(self) -> Counter[Outcome.ValueType]:
        return Counter(dict(self._answered)) + Counter(dict(self._unsent))

    def send(self, client: Client, sources: Sequence[Source]) -> None:
        total, collection = sum(source.count() for source in sources), self._options.collection
        with meter("Indexing", "documents") as progress:

            def on_status(status: DocumentStatus) -> None:
                self._record(status)
                handled = self.outcomes.total()
                progress.show(handled, handled / max(total, handled))

            def on_reading(ocr: ReadingProgress) -> None:
                progress.remark(f"OCR of {ocr.file}: {ocr.done:,} of {counted(ocr.total, 'page')}")

            for replace, group in groupby(self._documents(sources), lambda pair: pair[1]):
                documents = (content for content, _ in group)
                client.ingest(
                    documents,
                    collection=collection,
                    replace=replace,
                    wait=False,
                    on_status=on_status,
                    on_reading=on_reading,
                )

    def _documents(self, sources: Sequence[Source]) -> Iterator[tuple[Document | File, bool]]:
        """Yield what is to be sent, and whether it may overwrite a document of another origin."""
        for source in sources:
            for entry in source.entries():
                first_of_its_id = entry.id not in self.contents
                try:
                    content = self._checked(entry, source)
                except InvalidArgument as error:
                    notice(f"{entry.place}: {error}")
                    self._unsent[OUTCOME_FAILED] += 1
                    self.contents.setdefault(entry.id, None)
                    if not entry.id:
                        self.partly_read.add(Path(source.origin))
                    continue
                stored = self._stored.get(entry.id)
                new = held(content.document if isinstance(content, File) else content)
                if new.sha256:
                    self.files[new.location] = new
                if stored and _is_same_file(stored, new) and not self._options.replace:
                    self._unsent[OUTCOME_UNCHANGED] += 1
                    self.unchanged.add(entry.id)
                    continue
                self._places.append(entry.place)
                takes_over = first_of_its_id and stored and self._takes_over(stored, new)
                yield content, self._options.replace or bool(takes_over)

    def _takes_over(self, stored: Held, new: Held) -> bool:
        return stored.origin != new.origin and (
            stored.location == new.location or is_within(stored.location, self._pruned)
        )

    def _record(self, status: DocumentStatus) -> None:
        place, remark = self._places.popleft(), status.error or status.notice
        self._answered[status.outcome] += 1
        if status.error:
            self.refused.add(status.id)
            remark += " What was stored under its id is kept." * (status.id in self._stored)
        if remark:
            notice(f"{place}: {remark}")

    def _checked(self, entry: Entry, source: Source) -> Document | File:
        if (sent := entry.content) is None:
            raise InvalidArgument(entry.problem)
        document = sent.document if isinstance(sent, File) else sent
        content = hash(
            document.metadata["sha256"] if isinstance(sent, File) else (sent.title, sent.text)
        )
        if isinstance(source, Files) and source.is_part:
            self._keep_metadata(document)
        document.metadata.update(self._options.metadata)
        if not isinstance(sent, File):
            with suppress(Blank):  # the gateway must hear of it, to remove its earlier text
                check_document(self._settings, document)
        if self.contents.get(document.id) not in (None, content):
            raise InvalidArgument(
                f"An earlier, different document has the id {document.id!r}. Give this one another "
                "(for a folder, index it on its own with --source)."
            )
        self.contents[document.id] = content
        return sent

    def _keep_metadata(self, file: Document) -> None:
        """What --meta gave to a whole folder is not lost by indexing a part of it."""
        if (stored := self._stored.get(file.id)) and stored.listed:
            for key, value in _given(stored.listed).items():
                if key not in file.metadata:
                    file.metadata.fields[key].CopyFrom(value)


def _is_same_file(stored: Held, new: Held) -> bool:
    """A file's metadata has the hash of its bytes, so an equal one need not be sent again."""
    old, now = stored.listed, new.listed
    if not (old and now and old.HasField("original")) or old.reader_version < READER_VERSION:
        return False
    return old.origin == now.origin and dict(now.metadata.fields) in (
        _given(old),
        dict(old.metadata.fields),
    )


def _given(stored: Document) -> dict[str, Value]:
    """Return its metadata, less a date that was read from the file."""
    fields = dict(stored.metadata.fields)
    if "date" in fields and fields["date"].string_value == stored.original.date:
        del fields["date"]
    return fields
