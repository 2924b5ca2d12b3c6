"""The searches that find candidates. Every value in them is a hash or a number, never syntax."""

from collections.abc import Iterator, Mapping, Sequence

from wikkg_retriever.records import PassageRef
from wikkg_retriever.scoring.terms import Phrase
from wikkg_retriever.stores.opensearch import schema
from wikkg_retriever.stores.opensearch.cluster import Json
from wikkg_retriever.stores.opensearch.point_in_time import PointInTime
from wikkg_retriever.stores.postings import OPENING_MERIT, TITLE_MERIT
from wikkg_retriever.stores.shortlist import shortlist
from wikkg_runtime.models import Floats, SparseVector

# OpenSearch allows 1,024 clauses, filters included. A longer query becomes several searches.
_CLAUSES = 400
# How many more passages than wanted are asked for, and the most that one search returns.
_REACH, _WINDOW = 3, 10_000
_NEIGHBOURS = 4
_RANKED = {"sort": ["_score", "document", "ordinal"], "stored_fields": "_none_"}


def ref_of(hit: Json) -> PassageRef:
    return PassageRef(*hit["sort"][-2:])


def having(phrase: Phrase, weight: float = 1) -> Json:
    if not phrase:
        return {"match_none": {}}
    return {"match_phrase": {"words": {"query": schema.words(phrase), "boost": float(weight)}}}


def best_matching(
    point_in_time: PointInTime, visible: Sequence[Json], clauses: Sequence[Json], depth: int
) -> set[PassageRef]:
    searches = [_matching(run, visible, 1) for run in _runs(clauses)]
    return _shortlisted(point_in_time, searches, depth)


def nearest(
    point_in_time: PointInTime, visible: Sequence[Json], vector: Floats, depth: int
) -> set[PassageRef]:
    """The graph gives only so many. Where a few documents have them all, every vector is scored."""
    size, passing = min(_NEIGHBOURS * depth, _WINDOW), {"bool": {"filter": visible}}
    knn = {"vector": vector.tolist(), "k": size, "filter": passing, "ignore_unmapped": True}
    search = {"query": {"knn": {"vector": knn}}, "size": size, **_RANKED}
    hits = point_in_time.search([search])[0]["hits"]["hits"]
    if len(hits) == size and len({ref_of(hit).document_id for hit in hits}) < depth:
        asked = {"field": "vector", "query_value": vector.tolist(), "space_type": "innerproduct"}
        encoded = {"bool": {"filter": [*visible, {"exists": {"field": "vector"}}]}}
        script = {"lang": "knn", "source": "knn_score", "params": asked}
        exact = {"query": {"script_score": {"query": encoded, "script": script}}, **_RANKED}
        return _shortlisted(point_in_time, [exact], depth)
    return shortlist(_scores(hits), depth)


def _scores(hits: Sequence[Json]) -> dict[PassageRef, float]:
    return {ref_of(hit): hit["sort"][0] for hit in hits}


def _shortlisted(
    point_in_time: PointInTime, searches: Sequence[Json], depth: int
) -> set[PassageRef]:
    size, found = min(_REACH * depth, _WINDOW), set[PassageRef]()
    replies = point_in_time.search([search | {"size": size} for search in searches])
    for search, reply in zip(searches, replies, strict=True):
        hits = reply["hits"]["hits"]
        if len(hits) == size and len({ref_of(hit).document_id for hit in hits}) < depth:
            each_document = {"collapse": {"field": "document_key"}, "size": min(depth, _WINDOW)}
            hits += point_in_time.search([search | each_document])[0]["hits"]["hits"]
        found |= shortlist(_scores(hits), depth)
    return found


def mentions_search(
    phrase: Phrase, visible: Sequence[Json], prefer: Mapping[Phrase, float], limit: int
) -> Json:
    titled = {"term": {"title_key": schema.phrase_key(phrase)}}
    opening = {"term": {"openings": schema.phrase_key(phrase[: schema.OPENING_TERMS])}}
    merits = [
        {"constant_score": {"filter": titled, "boost": TITLE_MERIT}},
        {"constant_score": {"filter": opening, "boost": OPENING_MERIT}},
        *[having(*entry) for entry in prefer.items()][:_CLAUSES],
    ]
    documents = {"documents": {"cardinality": {"field": "document_key"}}}
    return _matching(merits, [having(phrase), *visible], 0) | {
        "size": limit,
        "docvalue_fields": ["terms"],
        "aggs": documents | {"titled": {"filter": titled, "aggs": documents}},
    }


def _matching(clauses: Sequence[Json], filters: Sequence[Json], at_least: int) -> Json:
    query = {"should": clauses, "filter": filters, "minimum_should_match": at_least}
    return {"query": {"bool": query}, **_RANKED}


def weighted(field: str, vector: SparseVector) -> list[Json]:
    return [
        {"rank_feature": {"field": f"{field}.{term}", "linear": {}, "boost": weight}}
        for term, weight in schema.features(vector).items()
    ]


def _runs(clauses: Sequence[Json]) -> Iterator[Sequence[Json]]:
    return (clauses[first : first + _CLAUSES] for first in range(0, len(clauses), _CLAUSES))
