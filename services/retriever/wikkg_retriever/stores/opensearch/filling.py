"""Gives passages their vectors where they stand, so no document is written again for them."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from wikkg.v1.collection_pb2 import Passage
from wikkg_retriever.records import EncoderNames, Unencoded
from wikkg_retriever.stores.codec import Packed, PackedVectors, unpack
from wikkg_retriever.stores.opensearch import schema
from wikkg_retriever.stores.opensearch.cluster import Action, Json
from wikkg_retriever.stores.opensearch.point_in_time import PAGE, PointInTime, document_of
from wikkg_retriever.stores.opensearch.registry import unchanged


def waiting(point_in_time: PointInTime, ids: Sequence[str]) -> list[Json]:
    of_documents: list[Json] = [{"terms": {"document": list(ids)}}] if ids else []
    return [schema.UNENCODED, *point_in_time.live, *of_documents]


def read_unencoded(point_in_time: PointInTime, ids: Sequence[str], limit: int) -> list[Unencoded]:
    """They are taken at random, so that replicas share the work with no word between them."""
    chance = {"seed": secrets.randbits(31), "field": "_seq_no"}
    query = {"bool": {"filter": waiting(point_in_time, ids)}}
    search = {
        "query": {
            "function_score": {"query": query, "random_score": chance, "boost_mode": "replace"}
        },
        "size": limit,
        "stored_fields": "_none_",
        "docvalue_fields": ["heading", "message"],
    }
    return [
        Unencoded(schema.heading(hit), Passage.FromString(schema.blob(hit, "message") or b""))
        for hit in point_in_time.search([search])[0]["hits"]["hits"]
    ]


def known_vectors(
    point_in_time: PointInTime, encoders: EncoderNames, digests: Sequence[bytes]
) -> dict[bytes, PackedVectors]:
    search = {
        "query": {"terms": {"encoded": [digest.hex() for digest in digests]}},
        "collapse": {"field": "encoded"},
        "size": len(digests),
        "_source": False,
        "docvalue_fields": [*PackedVectors._fields],
    }
    return {
        bytes.fromhex(hit["fields"]["encoded"][0]): PackedVectors(*schema.packed(hit, encoders)[2:])
        for hit in point_in_time.search([search])[0]["hits"]["hits"]
    }


def filled(
    point_in_time: PointInTime, encoders: EncoderNames, vectors: Mapping[bytes, PackedVectors]
) -> Iterator[Action]:
    """Each write fails if its passage has changed or gone meanwhile, so none is brought back."""
    wanted = {"terms": {"unencoded": [digest.hex() for digest in vectors]}}
    query = {"bool": {"filter": [wanted, *point_in_time.live]}}
    options = {"docvalue_fields": schema.FIELDS, "seq_no_primary_term": True}
    hits = point_in_time.scan(query, ["document", "ordinal"], **options)
    while page := list(islice(hits, PAGE)):
        records = point_in_time.records([hit["sort"][0] for hit in page])
        for hit in page:
            id, ordinal = hit["sort"]
            document = document_of(records[id])
            document.text = hit["_source"].get("text", "")
            own = vectors[bytes.fromhex(hit["fields"]["unencoded"][0])]
            passage = unpack(Packed(*schema.packed(hit)[:2], *own))
            place = {"_id": hit["_id"], "routing": schema.key(id)} | unchanged(hit)
            entry = schema.passage_entry(document, encoders, records[id]["live"], ordinal, passage)
            yield {"index": place}, entry
