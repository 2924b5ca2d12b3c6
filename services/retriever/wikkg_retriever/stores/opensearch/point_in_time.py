"""One point in time of an index, in which every document is whole."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from wikkg.errors import WikKGError
from wikkg.v1.collection_pb2 import Document
from wikkg_retriever.records import EncodedDocument, EncodedPassage, EncoderNames, Whole
from wikkg_retriever.stores.codec import make_document, unpack
from wikkg_retriever.stores.opensearch import schema
from wikkg_retriever.stores.opensearch.cluster import Cluster, Json
from wikkg_runtime.rpc import deadlines

PAGE = 500
LIVE_RECORDS = {"exists": {"field": "live"}}

# Each search renews it. It only matters if a replica dies before it can close the moment.
_KEEP_ALIVE = "2m"


class PointInTime:
    def __init__(self, cluster: Cluster, id: str) -> None:
        self._cluster, self._id = cluster, id
        unsettled = [{"exists": {"field": field}} for field in ("pending", "retired")]
        hidden = [
            version
            for hit in self.scan({"bool": {"should": unsettled}}, ["id"])
            for version in hit["_source"].get("pending", []) + hit["_source"].get("retired", [])
        ]
        # The clauses that leave only the passages of live versions.
        self.live: list[Json] = [{"exists": {"field": "version"}}]
        if hidden:
            self.live.append({"bool": {"must_not": {"terms": {"version": hidden}}}})

    def search(self, searches: Sequence[Json]) -> list[Json]:
        common = {"pit": {"id": self._id, "keep_alive": _KEEP_ALIVE}, "track_total_hits": False}
        return self._cluster.search([common | search for search in searches])

    def count(self, conditions: Sequence[Sequence[Json]]) -> list[int]:
        """Count the entries that meet all the clauses, for each list of clauses."""
        searches = [
            {"query": {"bool": {"filter": clauses}}, "size": 0, "track_total_hits": True}
            for clauses in conditions
        ]
        return [reply["hits"]["total"]["value"] for reply in self.search(searches)]

    def scan(self, query: Json, order: Sequence[str], **options: object) -> Iterator[Json]:
        search = {"query": query, "sort": order, "size": PAGE, **options}
        while True:
            hits = self.search([search])[0]["hits"]["hits"]
            yield from hits
            if len(hits) != search["size"]:
                return
            search["search_after"] = hits[-1]["sort"]

    def records(self, ids: Sequence[str]) -> dict[str, Json]:
        query = {"bool": {"filter": [LIVE_RECORDS, {"terms": {"id": ids}}]}}
        return {hit["_source"]["id"]: hit["_source"] for hit in self.scan(query, ["id"])}

    def attached(self, records: Mapping[str, Json], number: int) -> dict[str, bytes]:
        """Return an entry of each of some files: 0 is its blocks, and its pieces follow."""
        owners = {f"{record['live']}-{number}": id for id, record in records.items()}
        search = {"query": {"ids": {"values": [*owners]}}, "size": len(owners), "_source": False}
        replies = self.search([search | {"docvalue_fields": ["message"]}] * bool(owners))
        hits = [hit for reply in replies for hit in reply["hits"]["hits"]]
        return {owners[hit["_id"]]: schema.blob(hit, "message") or b"" for hit in hits}

    def read(
        self, ids: Sequence[str], encoders: EncoderNames, only_first: bool = False
    ) -> list[Whole]:
        """A document's text is with its first passage."""
        records = self.records(list(ids))
        documents = {id: document_of(record) for id, record in records.items()}
        passages: dict[str, list[EncodedPassage]] = {id: [] for id in records}
        live: Json = {"terms": {"version": [record["live"] for record in records.values()]}}
        query = {"bool": {"filter": [live, {"term": {"ordinal": 0}}]}} if only_first else live
        for hit in self.scan(query, ["document", "ordinal"], docvalue_fields=schema.FIELDS):
            id, ordinal = hit["sort"]
            passages[id].append(unpack(schema.packed(hit, encoders)))
            if ordinal == 0:
                documents[id].text = hit["_source"]["text"]
        files = {id: records[id] for id in records if documents[id].HasField("original")}
        for id, blocks in self.attached(files, 0).items():
            documents[id].MergeFromString(blocks)
        return [(documents[i], EncodedDocument(encoders, passages[i])) for i in ids if i in records]


@contextmanager
def open_moment(cluster: Cluster, alias: str) -> Iterator[PointInTime]:
    target = f"POST /{alias}/_search/point_in_time"
    opened = cluster.request("open", target, keep_alive=_KEEP_ALIVE)
    try:
        cluster.check_shards(opened)
        yield PointInTime(cluster, opened["pit_id"])
    finally:
        # A node allows only so many, so it is closed even after the caller's deadline.
        with suppress(WikKGError), deadlines.of_its_own(5):
            cluster.request(
                "close", "DELETE /_search/point_in_time", {"pit_id": [opened["pit_id"]]}
            )


def document_of(record: Json) -> Document:
    """Return a record's document, without its text."""
    reading = record["digest"].partition(" ")[2]
    return make_document(
        record["id"], record["origin"], record["title"], record["metadata"], reading
    )
