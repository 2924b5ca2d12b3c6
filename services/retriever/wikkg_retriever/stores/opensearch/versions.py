"""Replaces documents whole, on a server that has no transactions.

A document's record names the version that is live, and the versions that readers must hide. A write

1. adds its new version to the record's `pending`,
2. writes that version's passages,
3. makes it `live` and the old one `retired`, in one update of the record, and
4. deletes the retired passages, then forgets their version.

A record is on its passages' shard, so whoever can see a passage can see the record that hides it.
Whichever step a writer dies at, readers see one whole version, and a later write tidies up.
"""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy

from wikkg.v1.collection_pb2 import Document, DocumentStatus
from wikkg_retriever.records import Fingerprint, Whole
from wikkg_retriever.stores.opensearch.cluster import Action, Cluster, Json
from wikkg_retriever.stores.opensearch.registry import unchanged
from wikkg_retriever.stores.opensearch.schema import count_entries, entries, key, vector_mapping
from wikkg_retriever.stores.protocols import Stale, is_write, status_of

# A version that has been pending this long is taken for a dead writer's. A living one gives up at
# half of it, which leaves the other half for clocks that disagree.
LEASE_SECONDS = 3600
_TIDIED_AT_ONCE = 100


def fingerprint(record: Json) -> Fingerprint | None:
    if not record.get("live"):
        return None
    digest, _, reading = record["digest"].partition(" ")
    return Fingerprint(record["origin"], bytes.fromhex(digest), record["metadata"], reading)


class Versions:
    """Writes to one index."""

    def __init__(self, cluster: Cluster, alias: str) -> None:
        self._cluster, self._alias = cluster, alias

    def fingerprints(self, ids: Sequence[str]) -> dict[str, Fingerprint]:
        records = {
            id: fingerprint(found.get("_source", {})) for id, found in self._get(ids).items()
        }
        return {id: stored for id, stored in records.items() if stored}

    def write(self, documents: Sequence[Whole], replace: bool) -> dict[str, DocumentStatus]:
        began = time.time()
        new = {document.id: document for document, _ in documents}
        # A version's name says when it was begun, and how many entries there are to delete.
        versions = {
            document.id: f"{began:012.0f}-{secrets.token_hex(8)}-{count_entries(document, encoded)}"
            for document, encoded in documents
        }
        statuses: dict[str, DocumentStatus] = {}

        def keep_lease() -> None:
            if time.time() - began > LEASE_SECONDS / 2:
                raise Stale("OpenSearch took too long over a write. Try again.")

        def announce(id: str, record: Json) -> None:
            record["pending"] = sorted({*record["pending"], versions[id]})

        def passages() -> Iterator[Action]:
            for document, encoded in documents:
                version = versions[document.id]
                for ordinal, entry in enumerate(entries(document, encoded, version)):
                    keep_lease()
                    yield {"index": _place(document.id, f"{version}-{ordinal}")}, entry

        def commit(id: str, record: Json) -> None:
            keep_lease()
            if versions[id] in record["pending"]:
                statuses[id] = _commit(record, new[id], versions[id], replace)
            elif id not in statuses:  # otherwise an earlier attempt did succeed
                raise Stale

        vectors = (passage.pooled for _, encoded in documents for passage in encoded.passages)
        self.map_vectors(next((len(vector) for vector in vectors if vector is not None), 0))
        self._change(list(new), announce)
        self._cluster.bulk(self._alias, passages())
        self._change(list(new), commit, refresh=True)
        return statuses

    def map_vectors(self, dimensions: int) -> None:
        if dimensions:
            mapping = vector_mapping(dimensions)
            self._cluster.request("mapping", f"PUT /{self._alias}/_mapping", mapping)

    def delete(self, ids: Sequence[str]) -> set[str]:
        deleted = set()

        def retire(id: str, record: Json) -> None:
            if record.get("live"):
                deleted.add(id)
                record["retired"].append(record["live"])
                for field in record.keys() - {"id", "pending", "retired"}:
                    del record[field]

        self._change(ids, retire, refresh=True)
        return deleted

    def tidy(self) -> None:
        """Delete the passages of retired versions, and of those whose writer has died."""
        expired = f"{time.time() - LEASE_SECONDS:012.0f}"
        untidy = [{"exists": {"field": "retired"}}, {"range": {"pending": {"lt": expired}}}]
        search = {"query": {"bool": {"should": untidy}}, "size": _TIDIED_AT_ONCE}
        dead: dict[str, list[str]] = {}

        def expire(id: str, record: Json) -> None:
            record["retired"] += [version for version in record["pending"] if version < expired]
            record["pending"] = [version for version in record["pending"] if version >= expired]
            dead[id] = record["retired"]

        def forget(id: str, record: Json) -> None:
            record["retired"] = [
                version for version in record["retired"] if version not in dead[id]
            ]

        more = True
        while more:
            (reply,) = self._cluster.search([search], self._alias)
            ids = [hit["_source"]["id"] for hit in reply["hits"]["hits"]]
            self._change(ids, expire)
            deletions: Iterator[Action] = (
                ({"delete": _place(id, f"{version}-{ordinal}")}, None)
                for id in ids
                for version in dead[id]
                for ordinal in range(int(version.rpartition("-")[2]))
            )
            self._cluster.bulk(self._alias, deletions)
            more = self._change(ids, forget, refresh=True) and len(ids) == _TIDIED_AT_ONCE

    def _change(
        self, ids: Sequence[str], edit: Callable[[str, Json], None], *, refresh: bool = False
    ) -> bool:
        """Edit records by compare-and-set, again wherever another writer came first."""
        changed = False
        while ids:
            actions: dict[str, Action] = {}
            for id, found in self._get(ids).items():
                before = {"id": id, "pending": [], "retired": []} | found.get("_source", {})
                edit(id, after := deepcopy(before))
                if after != before:
                    actions[id] = _saving(id, found, after)
            results = self._cluster.bulk(self._alias, actions.values(), refresh=refresh)
            ids = [id for id, result in zip(actions, results, strict=True) if "error" in result]
            changed |= bool(actions)
        return changed

    def _get(self, ids: Sequence[str]) -> dict[str, Json]:
        if not ids:
            return {}
        wanted = {"docs": [_place(id, key(id)) for id in ids]}
        found = self._cluster.request("records", f"POST /{self._alias}/_mget", wanted)["docs"]
        for record in found:
            if "error" in record:
                raise self._cluster.failure(record["error"], 503)
        return dict(zip(ids, found, strict=True))


def _commit(record: Json, document: Document, version: str, replace: bool) -> DocumentStatus:
    new = Fingerprint.of(document)
    status = status_of(document.id, fingerprint(record), new, replace)
    record["pending"].remove(version)
    if not is_write(status):  # another writer has decided it meanwhile
        record["retired"].append(version)
        return status
    if record.get("live"):
        record["retired"].append(record["live"])
    record.update(origin=new.origin, metadata=new.metadata, title=document.title, live=version)
    record["digest"] = f"{new.digest.hex()} {new.reading}"
    return status


def _saving(id: str, found: Json, record: Json) -> Action:
    place = _place(id, key(id))
    if not found["found"]:
        return {"create": place}, record
    if record.get("live") or record["pending"] or record["retired"]:
        return {"index": place | unchanged(found)}, record
    return {"delete": place | unchanged(found)}, None


def _place(document_id: str, entry_id: str) -> Json:
    return {"_id": entry_id, "routing": key(document_id)}
