"""Puts the home's attached collections beside those of a store."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from wikkg.errors import FailedPrecondition
from wikkg.v1.collection_pb2 import Collection, Document, DocumentStatus, Filter
from wikkg_retriever.records import (
    EncodedDocument,
    EncoderNames,
    Fingerprint,
    Selection,
    Unencoded,
    Whole,
)
from wikkg_retriever.stores.attached import attachment
from wikkg_retriever.stores.attached.attachment import MANIFEST, PASSAGES, Attachment
from wikkg_retriever.stores.attached.view import AttachedView, Indexes, open_indexes
from wikkg_retriever.stores.codec import PackedVectors
from wikkg_retriever.stores.protocols import Store, View
from wikkg_runtime.settings import Settings


class _Attached:
    def __init__(self, folder: Path, version: int, lock_timeout: float) -> None:
        self.folder, self.version = folder, version
        self.attachment = Attachment.read(folder)
        self.passages = attachment.open_passages(folder, lock_timeout)
        self._indexes: Indexes | None = None
        self._opening = threading.Lock()

    def indexes(self) -> Indexes:
        with self._opening:
            self._indexes = self._indexes or open_indexes(self.folder, self.attachment)
            return self._indexes


class WithAttached:
    """A Store. It notices a collection that is attached or dropped while it runs."""

    def __init__(self, own: Store, settings: Settings) -> None:
        self.own, self._settings = own, settings
        self._opened: dict[str, _Attached] = {}
        self._lock = threading.Lock()

    def is_attached(self, name: str) -> bool:
        return self._attached(name) is not None

    def refuse_if_attached(self, name: str) -> None:
        if self.is_attached(name):
            raise FailedPrecondition(
                f"The collection {name!r} is served from PLAID or Lucene indexes, so it cannot be "
                "changed, reindexed or copied. Drop it and make it again, or use another."
            )

    def create(self, name: str, encoders: EncoderNames) -> bool:
        return not self.is_attached(name) and self.own.create(name, encoders)

    def names(self) -> list[str]:
        manifests = attachment.root_of(self._settings.home).glob(f"[!.]*/{MANIFEST}")
        return sorted({*self.own.names(), *(manifest.parent.name for manifest in manifests)})

    def encoders(self, name: str) -> EncoderNames:
        attached = self._attached(name)
        return attached.attachment.encoders if attached else self.own.encoders(name)

    def describe(self, name: str, filters: Sequence[Filter] = ()) -> Collection:
        if not (attached := self._attached(name)):
            return self.own.describe(name, filters)
        described = attached.passages.describe(PASSAGES, filters)
        described.name, described.read_only = name, True
        described.encoders.CopyFrom(attached.attachment.encoders.message())
        return described

    def drop(self, name: str) -> None:
        if attached := self._attached(name):
            attachment.remove(attached.folder)
            self._attached(name)  # lets go of it
        else:
            self.own.drop(name)

    def read(self, name: str, ids: Sequence[str]) -> list[Whole]:
        store, known_as = self._for_reading(name)
        return store.read(known_as, ids)

    def document(self, name: str, id: str) -> Document | None:
        store, known_as = self._for_reading(name)
        return store.document(known_as, id)

    def documents(self, name: str, selection: Selection, after: str, limit: int) -> list[Document]:
        store, known_as = self._for_reading(name)
        return store.documents(known_as, selection, after, limit)

    @contextmanager
    def view(self, name: str, filters: Sequence[Filter], ids: Sequence[str] = ()) -> Iterator[View]:
        if attached := self._attached(name):
            indexes, encoders = attached.indexes(), attached.attachment.encoders
            with attached.passages.state(PASSAGES, filters, ids) as state:
                yield AttachedView(state._replace(encoders=encoders), indexes)
        else:
            with self.own.view(name, filters, ids) as view:
                yield view

    def fingerprints(self, name: str, ids: Sequence[str]) -> dict[str, Fingerprint]:
        return self._for_writing(name).fingerprints(name, ids)

    def piece(self, name: str, document: Document, number: int) -> bytes:
        return self.own.piece(name, document, number)

    def put(
        self, name: str, writes: Sequence[tuple[Document, EncodedDocument | None]], replace: bool
    ) -> list[DocumentStatus]:
        return self._for_writing(name).put(name, writes, replace)

    def delete(self, name: str, ids: Sequence[str]) -> list[str]:
        return self._for_writing(name).delete(name, ids)

    def backlog(self, name: str, ids: Sequence[str] = ()) -> int:
        store, known_as = self._for_reading(name)
        return store.backlog(known_as, ids)

    def unencoded(self, name: str, ids: Sequence[str], limit: int) -> list[Unencoded]:
        store, known_as = self._for_reading(name)
        return store.unencoded(known_as, ids, limit)

    def known_vectors(self, name: str, digests: Sequence[bytes]) -> dict[bytes, PackedVectors]:
        return self._for_writing(name).known_vectors(name, digests)

    def fill(
        self, name: str, encoders: EncoderNames, vectors: Mapping[bytes, PackedVectors]
    ) -> None:
        self._for_writing(name).fill(name, encoders, vectors)

    def tidy(self, name: str) -> None:
        store, known_as = self._for_reading(name)
        store.tidy(known_as)

    def begin_reindex(self, name: str, encoders: EncoderNames) -> int:
        return self._for_writing(name).begin_reindex(name, encoders)

    def unstaged(self, name: str, after: str, limit: int) -> list[str]:
        return self._for_writing(name).unstaged(name, after, limit)

    def stage(self, name: str, documents: Sequence[Whole]) -> None:
        self._for_writing(name).stage(name, documents)

    def finish_reindex(self, name: str, encoders: EncoderNames) -> bool:
        return self._for_writing(name).finish_reindex(name, encoders)

    def close(self) -> None:
        for attached in self._opened.values():
            attached.passages.close()
        self.own.close()

    def _for_reading(self, name: str) -> tuple[Store, str]:
        attached = self._attached(name)
        return (attached.passages, PASSAGES) if attached else (self.own, name)

    def _for_writing(self, name: str) -> Store:
        self.refuse_if_attached(name)
        return self.own

    def _attached(self, name: str) -> _Attached | None:
        folder = attachment.folder_of(self._settings.home, name)
        try:
            version = (folder / MANIFEST).stat().st_mtime_ns
        except OSError:
            version = None
        with self._lock:
            if name in self._opened and self._opened[name].version != version:
                self._opened.pop(name).passages.close()
            if version is not None and name not in self._opened:
                found = _Attached(folder, version, self._settings.lock_timeout_seconds)
                if found.attachment.name == name:  # a file system may ignore case
                    self._opened[name] = found
            return self._opened.get(name)
