"""Which index holds each collection. An entry changes only by compare-and-set."""

import secrets
from typing import NamedTuple

from wikkg.errors import FailedPrecondition
from wikkg_retriever.records import NONE, EncoderNames
from wikkg_retriever.stores.opensearch.cluster import CONFLICT, Cluster, IndexMissing, Json
from wikkg_retriever.stores.opensearch.schema import FORMAT, index_definition
from wikkg_retriever.stores.protocols import NoSuchCollection, Stale
from wikkg_runtime.settings import Settings

_MAX_COLLECTIONS = 10_000


class Encoding(NamedTuple):
    alias: str
    encoders: EncoderNames


class Entry(NamedTuple):
    name: str
    description: str
    live: Encoding
    staged: Encoding | None = None
    # A reindex sets this before it checks that all is staged, and a write clears it. So a write
    # is either seen by the check, or makes the switch fail, or finds that it came too late.
    closing: bool = False
    # Indexes that it no longer uses. They are named until they are surely gone.
    obsolete: tuple[str, ...] = ()
    # The parameters that make a write fail if the entry has changed since it was read.
    unchanged: Json | None = None
    format: int = FORMAT.version
    # Its live index has the mapping of an earlier format.
    outdated: bool = False


class Registry:
    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self._cluster, self._prefix = cluster, settings.opensearch_prefix
        self._index = f"{self._prefix}-collections"
        self._copies = settings.opensearch_shards, settings.opensearch_replicas

    def names(self) -> list[str]:
        try:
            every = {"size": _MAX_COLLECTIONS, "_source": False}
            (reply,) = self._cluster.search([every], self._index)
        except IndexMissing:
            return []
        return sorted(hit["_id"] for hit in reply["hits"]["hits"])

    def get(self, name: str) -> Entry:
        found = self._cluster.request("collection", f"GET /{self._index}/_doc/{name}", allow=[404])
        if not found.get("found"):
            raise NoSuchCollection(name)
        source = found["_source"]
        FORMAT.migrate(source, source["format"], f"The collection {name!r}")
        live, staged = (
            encoding and Encoding(encoding[0], EncoderNames(*encoding[1:]))
            for encoding in (source["live"], source["staged"])
        )
        closing, obsolete = source["closing"], tuple(source["obsolete"])
        stamp = unchanged(found), source["format"], source["outdated"]
        return Entry(name, source["description"], live, staged, closing, obsolete, *stamp)

    def save(self, entry: Entry) -> Entry | None:
        """Return the entry as it is now stored, or None if another write came first."""
        if entry.unchanged is None:
            settings = {"number_of_shards": 1, "auto_expand_replicas": "0-2"}
            self._create(self._index, {"settings": settings, "mappings": {"dynamic": False}})
        source = {
            "format": FORMAT.version,
            "description": entry.description,
            "live": [entry.live.alias, *entry.live.encoders],
            "staged": entry.staged and [entry.staged.alias, *entry.staged.encoders],
            "closing": entry.closing,
            "obsolete": entry.obsolete,
            "outdated": entry.outdated,
        }
        reply = self._cluster.request(
            "collection",
            f"PUT /{self._index}/_doc/{entry.name}",
            source,
            allow=[CONFLICT],
            refresh=True,
            **entry.unchanged or {"op_type": "create"},
        )
        return None if "error" in reply else entry._replace(unchanged=unchanged(reply))

    def confirm(self, written_to: Entry) -> None:
        """Make a write count, or raise Stale if a reindex has left its index behind."""
        while (entry := self.get(written_to.name)).live == written_to.live:
            if not entry.closing or self.save(entry._replace(closing=False)):
                return
        raise Stale

    def remove(self, entry: Entry) -> bool:
        """Delete the indexes first, so that no crash leaves documents that nothing names."""
        staged = [entry.staged.alias] if entry.staged else []
        self.delete_indexes(*entry.obsolete, *staged, entry.live.alias)
        target = f"DELETE /{self._index}/_doc/{entry.name}"
        reply = self._cluster.request(
            "collection", target, allow=[404, CONFLICT], refresh=True, **entry.unchanged or {}
        )
        return "error" not in reply

    def new_encoding(self, name: str, encoders: EncoderNames) -> Encoding:
        alias = f"{self._prefix}-{name.lower()}-{secrets.token_hex(6)}"
        definition = index_definition(*self._copies, has_vectors=encoders.dense != NONE)
        self._create(f"{alias}-index", definition | {"aliases": {alias: {}}})
        return Encoding(alias, encoders)

    def delete_indexes(self, *aliases: str) -> None:
        for alias in aliases:
            self._cluster.request("index", f"DELETE /{alias}-index", allow=[404])

    def _create(self, index: str, definition: Json) -> None:
        reply = self._cluster.request("index", f"PUT /{index}", definition, allow=[400])
        if "index.knn" in reply.get("error", {}).get("reason", ""):
            raise FailedPrecondition(
                "OpenSearch lacks its k-NN plugin, which a dense model needs. Install "
                "opensearch-knn on every node, as OpenSearch's own distribution has it."
            )
        if "error" in reply and reply["error"]["type"] != "resource_already_exists_exception":
            raise self._cluster.failure(reply["error"], 400, "to create an index")
        # Until its replicas have started, a write would be acknowledged by one node alone.
        health = f"GET /_cluster/health/{index}"
        self._cluster.request("index", health, allow=[408], wait_for_status="green", timeout="30s")


def unchanged(found: Json) -> Json:
    return {"if_seq_no": found["_seq_no"], "if_primary_term": found["_primary_term"]}
