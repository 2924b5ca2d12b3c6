"""Searches one moment. OpenSearch finds candidates and counts; their scores are computed here.

So a score is exact, and the same as the embedded store's. Lucene's own would count deleted
passages, differ from shard to shard, and round lengths and weights.
"""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from wikkg.v1.collection_pb2 import Passage
from wikkg.v1.retriever_pb2 import Acronym, Hit
from wikkg_retriever.records import (
    COMMON_NAME_DOCUMENTS,
    EncoderNames,
    Mentions,
    PassageRef,
    Place,
    Scores,
    Survey,
)
from wikkg_retriever.scoring import bm25, token_vectors
from wikkg_retriever.scoring.terms import Phrase
from wikkg_retriever.stores.candidate_vectors import CandidateVectors
from wikkg_retriever.stores.codec import Packed, PackedVectors, make_hit, most_used_first
from wikkg_retriever.stores.opensearch import schema
from wikkg_retriever.stores.opensearch.cluster import Json
from wikkg_retriever.stores.opensearch.listing import FIRST_PASSAGES
from wikkg_retriever.stores.opensearch.point_in_time import PAGE, PointInTime
from wikkg_retriever.stores.opensearch.searches import (
    best_matching,
    having,
    mentions_search,
    nearest,
    ref_of,
    weighted,
)
from wikkg_retriever.stores.postings import StoredWords, WordIndex, WordSegment, changes
from wikkg_runtime.models import Floats, SparseVector

_MAX_ACRONYMS = 10_000


class OpenSearchView(CandidateVectors):
    def __init__(
        self, point_in_time: PointInTime, encoders: EncoderNames, conditions: Sequence[Json]
    ) -> None:
        super().__init__()
        self.encoders = encoders
        self._unencoded: set[PassageRef] = set()
        self._point_in_time, self._visible = point_in_time, [*point_in_time.live, *conditions]
        self._fetched: dict[PassageRef, tuple[str, Packed]] = {}
        self._holders: dict[Phrase, int] = {}
        self._indexes: dict[tuple[PassageRef, ...], WordIndex] = {}

    @property
    def size(self) -> int:
        return self._point_in_time.count([self._visible])[0]

    @cached_property
    def backlog(self) -> int:
        waiting = [[schema.UNENCODED, *self._visible]] * self.encoders.has_models
        return sum(self._point_in_time.count(waiting))

    def unencoded(self) -> list[PassageRef]:
        query = {"bool": {"filter": [schema.UNENCODED, *self._visible]}}
        hits = self._point_in_time.scan(query, ["document", "ordinal"], _source=False)
        return list(map(ref_of, hits))

    def best_by_phrases(
        self, phrases: Mapping[Phrase, float], depth: int, text: str = ""
    ) -> set[PassageRef]:
        clauses = [having(*entry) for entry in phrases.items()]
        return best_matching(self._point_in_time, self._visible, clauses, depth)

    def bm25(
        self, phrases: Mapping[Phrase, float], refs: Sequence[PassageRef], text: str = ""
    ) -> Scores:
        if new := list(phrases.keys() - self._holders.keys()):
            conditions = [[having(words), *self._point_in_time.live] for words in new]
            self._holders.update(zip(new, self._point_in_time.count(conditions), strict=True))
        index, (size, mean_length) = self._index(refs), self._statistics
        saturations, found = bm25.saturation(index.lengths, mean_length), index.counts([*phrases])
        matrix = np.zeros((len(refs), len(phrases)), np.float32)
        for column, (phrase, weight) in enumerate(phrases.items()):
            rows, counts = found[column]
            weights = bm25.term_scores(counts, saturations[rows], self._holders[phrase], size)
            matrix[rows, column] = weight * weights
        return Scores(matrix.sum(axis=1), matrix)

    def nearest(self, vector: Floats, depth: int) -> set[PassageRef]:
        return nearest(self._point_in_time, self._visible, vector, depth)

    def best_by_tokens(self, tokens: Floats, depth: int) -> set[PassageRef]:
        return self.nearest(token_vectors.pool(tokens), depth)

    def best_by_weights(self, weights: SparseVector, depth: int) -> set[PassageRef]:
        return best_matching(self._point_in_time, self._visible, weighted("splade", weights), depth)

    def hits(self, refs: Sequence[PassageRef]) -> list[Hit]:
        records = self._point_in_time.records([ref.document_id for ref in refs])
        return [
            make_hit(ref.document_id, title, records[ref.document_id]["metadata"], packed.message)
            for ref, (title, packed) in zip(refs, self._fetch(refs), strict=True)
        ]

    def passages(self, refs: Sequence[PassageRef]) -> list[tuple[str, Passage]]:
        return [(title, Passage.FromString(packed.message)) for title, packed in self._fetch(refs)]

    def titles(self, phrases: Iterable[Phrase]) -> set[Phrase]:
        wanted = {schema.phrase_key(phrase): phrase for phrase in phrases if phrase}
        found = self._values("title_key", {"terms": {"title_key": [*wanted]}}, len(wanted))
        return {wanted[key] for key in found}

    def titled(self, phrases: Iterable[Phrase], limit: int) -> dict[Phrase, list[str]]:
        wanted = {schema.phrase_key(phrase): phrase for phrase in phrases if phrase}
        clauses: list[dict[str, Any]] = [
            {"terms": {"title_key": [*wanted]}},
            FIRST_PASSAGES,
            *self._visible,
        ]
        bearers = {
            "ids": {
                "terms": {
                    "field": "document",
                    "size": limit,
                    "order": {"_key": "asc"},
                    "execution_hint": "map",
                }
            }
        }
        titles = {"terms": {"field": "title_key", "size": len(wanted) or 1}, "aggs": bearers}
        (found,) = self._buckets([clauses], titles)
        return {wanted[t["key"]]: [bucket["key"] for bucket in t["ids"]["buckets"]] for t in found}

    def survey(self, ids: Sequence[str], phrases: Sequence[Phrase]) -> Survey:
        among = [{"terms": {"document": list(ids)}}, *self._visible]
        documents = {
            "terms": {"field": "document", "size": len(ids) or 1},
            "aggs": {"first": {"min": {"field": "ordinal"}}},
        }
        whole, *by_phrase = self._buckets(
            [among, *([having(p), *among] for p in phrases)], documents
        )
        rows = {id: row for row, id in enumerate(ids)}
        counts = np.zeros((len(ids), len(phrases)), np.int64)
        opening = np.zeros_like(counts, bool)
        for column, buckets in enumerate(by_phrase):
            for bucket in buckets:
                cell = rows[bucket["key"]], column
                counts[cell], opening[cell] = bucket["doc_count"], bucket["first"]["value"] == 0
        sizes, records = (
            {bucket["key"]: bucket["doc_count"] for bucket in whole},
            self._point_in_time.records(ids),
        )
        return Survey(
            [records[id]["title"] for id in ids], [sizes[id] for id in ids], counts, opening
        )

    def openings(self, ids: Sequence[str]) -> list[PassageRef]:
        there = self._values("document", {"terms": {"document": list(ids)}}, len(ids))
        return [PassageRef(id, 0) for id in ids if id in there]

    def mentions(
        self, phrases: Sequence[Phrase], prefer: Mapping[Phrase, float], limit: int
    ) -> list[Mentions]:
        searches = [mentions_search(words, self._visible, prefer, limit) for words in phrases]
        return list(map(_mentions, phrases, self._point_in_time.search(searches)))

    def acronyms(self, keys: Sequence[str]) -> list[Acronym]:
        defining = {"terms": {"acronym_keys": [schema.key(key) for key in keys]}}
        uses = Counter[tuple[str, str]]()
        for row, count in self._values("acronyms", defining, _MAX_ACRONYMS).items():
            key, short, long = json.loads(row)
            if key in keys:
                uses[short, long] += count
        return most_used_first(uses)

    def count(
        self, topics: Sequence[Sequence[Phrase]], pairs: Sequence[tuple[int, int]]
    ) -> tuple[list[int], list[int]]:
        clauses = [{"bool": {"should": [*map(having, phrases or [()])]}} for phrases in topics]
        alone = self._point_in_time.count([[clause, *self._visible] for clause in clauses])
        possible = [(a, b) for a, b in dict.fromkeys(pairs) if alone[a] and alone[b]]
        counts = self._point_in_time.count(
            [[clauses[a], clauses[b], *self._visible] for a, b in possible]
        )
        together = dict(zip(possible, counts, strict=True))
        return alone, [together.get(pair, 0) for pair in pairs]

    @cached_property
    def _statistics(self) -> tuple[int, float]:
        """Return how many passages are live, and their mean length."""
        lengths = {"lengths": {"stats": {"field": "length"}}}
        search = {
            "query": {"bool": {"filter": self._point_in_time.live}},
            "size": 0,
            "aggs": lengths,
        }
        found = self._point_in_time.search([search])[0]["aggregations"]["lengths"]
        return found["count"], found["avg"] or 1

    def _index(self, refs: Sequence[PassageRef]) -> WordIndex:
        """Each variant scores the same candidates."""
        if (key := tuple(refs)) not in self._indexes:
            self._indexes[key] = _index(refs, [packed for _, packed in self._fetch(refs)])
        return self._indexes[key]

    def _read_vectors(self, refs: Sequence[PassageRef]) -> list[PackedVectors | None]:
        return [
            None if ref in self._unencoded else PackedVectors(*packed[2:])
            for ref, (_, packed) in zip(refs, self._fetch(refs), strict=True)
        ]

    def _values(self, field: str, clause: Json, limit: int) -> dict[str, int]:
        """Count the visible passages that meet a clause, by each value of a field."""
        values = {"terms": {"field": field, "size": limit or 1}}
        (buckets,) = self._buckets([[clause, *self._visible]], values)
        return {bucket["key"]: bucket["doc_count"] for bucket in buckets}

    def _buckets(self, conditions: Sequence[Sequence[Json]], terms: Json) -> list[list[Json]]:
        """Run a terms aggregation under each list of clauses."""
        # Few passages match, so a table of every value in the shard would cost more than it saves.
        terms = terms | {"terms": terms["terms"] | {"execution_hint": "map"}}
        searches = [
            {"query": {"bool": {"filter": clauses}}, "size": 0, "aggs": {"values": terms}}
            for clauses in conditions
        ]
        return [
            reply["aggregations"]["values"]["buckets"]
            for reply in self._point_in_time.search(searches)
        ]

    def _fetch(self, refs: Sequence[PassageRef]) -> list[tuple[str, Packed]]:
        missing = [ref.id for ref in refs if ref not in self._fetched]
        for first in range(0, len(missing), PAGE):
            named = {"terms": {"passage": missing[first : first + PAGE]}}
            search = {
                "query": {"bool": {"filter": [named, *self._point_in_time.live]}},
                "size": PAGE,
                "sort": ["document", "ordinal"],
                "stored_fields": "_none_",
                "docvalue_fields": schema.FIELDS,
            }
            for hit in self._point_in_time.search([search])[0]["hits"]["hits"]:
                self._fetched[ref_of(hit)] = schema.heading(hit), schema.packed(hit)
                self._unencoded.update([] if schema.is_encoded(hit) else [ref_of(hit)])
        return [self._fetched[ref] for ref in refs]


def _index(refs: Sequence[PassageRef], passages: Sequence[Packed]) -> WordIndex:
    stored = [StoredWords(0, 0, *ref, it.terms) for ref, it in zip(refs, passages, strict=True)]
    return WordIndex([WordSegment.build(stored)])


def _mentions(phrase: Phrase, reply: Json) -> Mentions:
    if not (hits := reply["hits"]["hits"]):
        return Mentions(0, 0, [])
    index = _index([ref_of(hit) for hit in hits], [schema.packed(hit) for hit in hits])
    found = index.occurrences([phrase])
    found = found.where(changes(found.rows))
    columns = (column.tolist() for column in index.places(found, [phrase]))
    places = list(map(Place, index.refs(found.rows), *columns))
    counts = reply["aggregations"]
    if (documents := counts["documents"]["value"]) > COMMON_NAME_DOCUMENTS:
        places = [place for place in places if place.is_title]
    return Mentions(documents, counts["titled"]["documents"]["value"], places)
