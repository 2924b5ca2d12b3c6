"""Collections and documents in OpenSearch."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice

from wikkg.v1.collection_pb2 import Collection, Document, DocumentStatus, Filter
from wikkg_retriever.records import (
    EncodedDocument,
    EncoderNames,
    Fingerprint,
    Selection,
    Unencoded,
    Whole,
    count_pieces,
    reading_of,
)
from wikkg_retriever.stores.codec import POOLED, PackedVectors
from wikkg_retriever.stores.opensearch import filling, schema
from wikkg_retriever.stores.opensearch.cluster import Cluster, Json
from wikkg_retriever.stores.opensearch.filters import passing
from wikkg_retriever.stores.opensearch.listing import FIRST_PASSAGES, selected
from wikkg_retriever.stores.opensearch.point_in_time import (
    LIVE_RECORDS,
    PAGE,
    document_of,
    open_moment,
)
from wikkg_retriever.stores.opensearch.registry import Encoding, Entry, Registry
from wikkg_retriever.stores.opensearch.versions import Versions, fingerprint
from wikkg_retriever.stores.opensearch.view import OpenSearchView
from wikkg_retriever.stores.protocols import (
    NoSuchCollection,
    Stale,
    TakenOver,
    View,
    is_write,
    status_of,
)
from wikkg_runtime.rpc import deadlines
from wikkg_runtime.settings import Settings

# A migration goes on though the call that began it has run out of time.
_MIGRATION_SECONDS, _MIGRATED_AT_ONCE = 30 * 24 * 3600, 100


class OpenSearchStore:
    def __init__(self, url: str, settings: Settings) -> None:
        self._cluster = Cluster(url, settings)
        self._registry = Registry(self._cluster, settings)

    def close(self) -> None:
        self._cluster.close()

    def create(self, name: str, encoders: EncoderNames) -> bool:
        with suppress(NoSuchCollection):
            self._registry.get(name)
            return False
        live = self._registry.new_encoding(name, encoders)
        self._registry.save(Entry(name, "", live))
        # Asking again also covers a write that was retried, and so conflicted with itself.
        if not (created := self._registry.get(name).live == live):
            self._registry.delete_indexes(live.alias)
        return created

    def names(self) -> list[str]:
        return self._registry.names()

    def encoders(self, name: str) -> EncoderNames:
        return self._registry.get(name).live.encoders

    def describe(self, name: str, filters: Sequence[Filter] = ()) -> Collection:
        entry = self._registry.get(name)
        with open_moment(self._cluster, entry.live.alias) as point_in_time:
            visible = [*point_in_time.live, *map(passing, filters)]
            counted = [FIRST_PASSAGES, *visible], visible, [schema.UNENCODED, *visible]
            documents, passages, unencoded = point_in_time.count(counted)
        return Collection(
            name=name,
            encoders=entry.live.encoders.message(),
            description=entry.description,
            documents=documents,
            passages=passages,
            unencoded=unencoded,
        )

    def drop(self, name: str) -> None:
        while not self._registry.remove(self._registry.get(name)):
            pass

    def fingerprints(self, name: str, ids: Sequence[str]) -> dict[str, Fingerprint]:
        return self._versions(self._registry.get(name).live).fingerprints(ids)

    def put(
        self, name: str, writes: Sequence[tuple[Document, EncodedDocument | None]], replace: bool
    ) -> list[DocumentStatus]:
        entry = self._current(name)
        versions = self._versions(entry.live)
        stored = versions.fingerprints([document.id for document, _ in writes])
        statuses = {
            document.id: status_of(
                document.id, stored.get(document.id), Fingerprint.of(document), replace
            )
            for document, _ in writes
        }
        if changed := [write for write in writes if is_write(statuses[write[0].id])]:
            statuses |= versions.write(self._encoded(entry.live, changed), replace)
            versions.tidy()
        self._registry.confirm(entry)
        return list(statuses.values())

    def delete(self, name: str, ids: Sequence[str]) -> list[str]:
        entry, ids = self._registry.get(name), list(dict.fromkeys(ids))
        deleted = self._delete(entry.live, ids)
        if entry.staged:
            self._delete(entry.staged, ids)
        self._registry.confirm(entry)
        return [id for id in ids if id in deleted]

    def backlog(self, name: str, ids: Sequence[str] = ()) -> int:
        if not (live := self._registry.get(name).live).encoders.has_models:
            return 0
        with open_moment(self._cluster, live.alias) as point_in_time:
            return point_in_time.count([filling.waiting(point_in_time, ids)])[0]

    def unencoded(self, name: str, ids: Sequence[str], limit: int) -> list[Unencoded]:
        with open_moment(self._cluster, self._registry.get(name).live.alias) as point_in_time:
            return filling.read_unencoded(point_in_time, ids, limit)

    def known_vectors(self, name: str, digests: Sequence[bytes]) -> dict[bytes, PackedVectors]:
        live = self._registry.get(name).live
        with open_moment(self._cluster, live.alias) as point_in_time:
            return filling.known_vectors(point_in_time, live.encoders, digests)

    def fill(
        self, name: str, encoders: EncoderNames, vectors: Mapping[bytes, PackedVectors]
    ) -> None:
        if (live := self._registry.get(name).live).encoders != encoders:
            raise Stale
        size = max((len(packed.pooled or b"") for packed in vectors.values()), default=0)
        self._versions(live).map_vectors(size // POOLED.itemsize)
        with open_moment(self._cluster, live.alias) as point_in_time:
            actions = filling.filled(point_in_time, encoders, vectors)
            self._cluster.bulk(live.alias, actions, refresh=True)

    def tidy(self, name: str) -> None:
        self._current(name)

    def read(self, name: str, ids: Sequence[str]) -> list[Whole]:
        return self._read(self._registry.get(name).live, ids)

    def document(self, name: str, id: str) -> Document | None:
        live = self._registry.get(name).live
        with open_moment(self._cluster, live.alias) as point_in_time:
            found = point_in_time.read([id], live.encoders, only_first=True)
        return found[0][0] if found else None

    def piece(self, name: str, document: Document, number: int) -> bytes:
        return self._piece(self._registry.get(name).live, document, number)

    def documents(self, name: str, selection: Selection, after: str, limit: int) -> list[Document]:
        alias = self._registry.get(name).live.alias
        with open_moment(self._cluster, alias) as point_in_time:
            return list(
                islice(map(document_of, selected(point_in_time, selection, after, limit)), limit)
            )

    def begin_reindex(self, name: str, encoders: EncoderNames) -> int:
        return self._begin(self._current(name), encoders)

    def _begin(self, entry: Entry, encoders: EncoderNames) -> int:
        name = entry.name
        if entry.staged and entry.staged.encoders == encoders:
            with open_moment(self._cluster, entry.staged.alias) as point_in_time:
                return point_in_time.count([[LIVE_RECORDS]])[0]
        self._registry.delete_indexes(*entry.obsolete)
        staged = self._registry.new_encoding(name, encoders)
        obsolete = (entry.staged.alias,) if entry.staged else ()
        self._registry.save(entry._replace(staged=staged, closing=False, obsolete=obsolete))
        if self._registry.get(name).staged != staged:
            self._registry.delete_indexes(staged.alias)
            raise TakenOver(name)
        self._registry.delete_indexes(*obsolete)
        return 0

    def unstaged(self, name: str, after: str, limit: int) -> list[str]:
        entry, staged = self._reindexing(name)
        return list(islice(self._differing(entry.live, staged, after), limit))

    def stage(self, name: str, documents: Sequence[Whole]) -> None:
        for encoders in {encoded.encoders for _, encoded in documents}:
            entry, staged = self._reindexing(name, encoders)
            versions = self._versions(staged)
            versions.write([self._with_original(entry.live, *whole) for whole in documents], True)
            versions.tidy()

    def finish_reindex(self, name: str, encoders: EncoderNames) -> bool:
        entry, staged = self._reindexing(name, encoders)
        closing = self._registry.save(entry._replace(closing=True))
        if not closing or any(self._differing(entry.live, staged)):
            return False
        # What differs the other way round was deleted after it had been read for staging.
        self._delete(staged, list(self._differing(staged, entry.live)))
        switched = Entry(
            name, "", staged, obsolete=(entry.live.alias,), unchanged=closing.unchanged
        )
        self._registry.save(switched)
        if finished := self._registry.get(name).live == staged:
            self._registry.delete_indexes(entry.live.alias)
        return finished

    @contextmanager
    def view(self, name: str, filters: Sequence[Filter], ids: Sequence[str] = ()) -> Iterator[View]:
        live = self._current(name).live
        conditions = [passing(condition) for condition in filters]
        conditions += [{"terms": {"document": list(ids)}}] if ids else []
        with open_moment(self._cluster, live.alias) as point_in_time:
            yield OpenSearchView(point_in_time, live.encoders, conditions)

    def _current(self, name: str) -> Entry:
        """Copy an outdated index to a new one, vectors and all. Any replica takes that up."""
        while (entry := self._registry.get(name)).outdated:
            encoders, after = entry.live.encoders, ""
            with suppress(TakenOver), deadlines.of_its_own(_MIGRATION_SECONDS):
                self._begin(entry, encoders)
                while ids := self.unstaged(name, after, _MIGRATED_AT_ONCE):
                    self.stage(name, self._read(entry.live, ids))
                    after = ids[-1]
                self.finish_reindex(name, encoders)
        return entry

    def _versions(self, encoding: Encoding) -> Versions:
        return Versions(self._cluster, encoding.alias)

    def _read(self, encoding: Encoding, ids: Sequence[str]) -> list[Whole]:
        if not ids:
            return []
        with open_moment(self._cluster, encoding.alias) as point_in_time:
            return point_in_time.read(ids, encoding.encoders)

    def _delete(self, encoding: Encoding, ids: Sequence[str]) -> set[str]:
        versions, deleted = self._versions(encoding), set[str]()
        for first in range(0, len(ids), PAGE):
            deleted |= versions.delete(ids[first : first + PAGE])
            versions.tidy()
        return deleted

    def _encoded(
        self, live: Encoding, writes: Sequence[tuple[Document, EncodedDocument | None]]
    ) -> list[Whole]:
        """Passages carry their metadata for filters, so new metadata rewrites them."""
        found = self._read(live, [document.id for document, encoded in writes if not encoded])
        stored = {document.id: (document, encoded) for document, encoded in found}
        whole = []
        for document, encoded in writes:
            old = stored.get(document.id)
            if old and Fingerprint.of(old[0]).has_passages_of(Fingerprint.of(document)):
                _, encoded = self._with_original(live, *old)
            if encoded is None or encoded.encoders != live.encoders:
                raise Stale
            whole.append((document, encoded))
        return whole

    def _with_original(self, live: Encoding, document: Document, encoded: EncodedDocument) -> Whole:
        """Its pieces are fetched one by one, as they are written."""
        pieces = (self._piece(live, document, number) for number in range(count_pieces(document)))
        return document, EncodedDocument(encoded.encoders, encoded.passages, pieces)

    def _piece(self, live: Encoding, document: Document, number: int) -> bytes:
        with open_moment(self._cluster, live.alias) as point_in_time:
            records = point_in_time.records([document.id])
            stored = fingerprint(records.get(document.id, {}))
            if not stored or stored.reading != reading_of(document):
                raise Stale
            return point_in_time.attached(records, 1 + number)[document.id]

    def _records(self, encoding: Encoding, after: str, limit: int) -> list[Json]:
        search = {"query": LIVE_RECORDS, "sort": ["id"], "search_after": [after], "size": limit}
        (reply,) = self._cluster.search([search], encoding.alias)
        return [hit["_source"] for hit in reply["hits"]["hits"]]

    def _differing(self, source: Encoding, copy: Encoding, after: str = "") -> Iterator[str]:
        """Yield the ids of the documents that the copy lacks, or has in another state."""
        size = 32  # the next few usually differ, and a last check reads them all
        while records := self._records(source, after, size):
            copied = self._versions(copy).fingerprints([record["id"] for record in records])
            yield from (
                record["id"]
                for record in records
                if copied.get(record["id"]) != fingerprint(record)
            )
            after, size = records[-1]["id"], PAGE

    def _reindexing(
        self, name: str, encoders: EncoderNames | None = None
    ) -> tuple[Entry, Encoding]:
        entry = self._registry.get(name)
        if entry.staged is None or encoders not in (None, entry.staged.encoders):
            raise TakenOver(name)
        return entry, entry.staged
