"""The searches that find candidates. Every value in them is a hash or a number, never syntax."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from wikkg_retriever.records import PassageRef
from wikkg_retriever.scoring.terms import Phrase
from wikkg_retriever.stores.codec import POOLED
from wikkg_retriever.stores.opensearch import schema
from wikkg_retriever.stores.opensearch.cluster import Json
from wikkg_retriever.stores.opensearch.point_in_time import PointInTime
from wikkg_retriever.stores.opensearch.vector_terms import hashed
from wikkg_retriever.stores.places import OPENING_MERIT, TITLE_MERIT
from wikkg_retriever.stores.shortlist import shortlist
from wikkg_runtime.models import Floats, SparseVector

# OpenSearch allows 1,024 clauses, filters included. A longer query becomes several searches.
_CLAUSES = 400
# How many more passages than wanted are asked for, and the most that one search returns.
_REACH, _WINDOW = 3, 10_000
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
    return _shortlisted(point_in_time, searches, lambda hit: hit["sort"][0], depth)


def nearest(
    point_in_time: PointInTime, visible: Sequence[Json], vector: Floats, depth: int
) -> set[PassageRef]:
    """Hashed terms only come near, so the hits that they find are ranked by their true products."""

    def product(hit: Json) -> float:
        return float(np.frombuffer(schema.blob(hit, "pooled") or b"", POOLED) @ vector)

    # Every passage has some likeness, so none has to share a term.
    search = _matching(weighted("hashed", hashed(vector)), visible, 0)
    return _shortlisted(point_in_time, [search | {"docvalue_fields": ["pooled"]}], product, depth)


def _shortlisted(
    point_in_time: PointInTime, searches: Sequence[Json], score: Callable[[Json], float], depth: int
) -> set[PassageRef]:
    size, found = min(_REACH * depth, _WINDOW), set[PassageRef]()
    replies = point_in_time.search([search | {"size": size} for search in searches])
    for search, reply in zip(searches, replies, strict=True):
        hits = reply["hits"]["hits"]
        if len(hits) == size and len({ref_of(hit).document_id for hit in hits}) < depth:
            each_document = {"collapse": {"field": "document_key"}, "size": min(depth, _WINDOW)}
            hits += point_in_time.search([search | each_document])[0]["hits"]["hits"]
        found |= shortlist({ref_of(hit): score(hit) for hit in hits}, depth)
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
