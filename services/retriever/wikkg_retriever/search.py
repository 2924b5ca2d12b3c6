"""Hybrid search: gather candidates from every channel, score them all exactly, and fuse."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wikkg.errors import FailedPrecondition
from wikkg.v1.retriever_pb2 import (
    CHANNEL_COLBERT,
    Channel,
    RetrieveRequest,
    RetrieveResponse,
    WeightedText,
)
from wikkg_retriever import fusion
from wikkg_retriever.encoding import Encoder
from wikkg_retriever.records import EncodedQuery, EncoderNames, PassageRef, Scores
from wikkg_retriever.store import Stale, Store, View
from wikkg_retriever.terms import phrase
from wikkg_runtime.models import Models

# At this depth for each channel, MaxSim over the candidates ranks as exhaustive ColBERT does.
_DEPTH = 100


class Searcher:
    def __init__(self, store: Store, models: Models) -> None:
        self._store, self._models = store, models

    async def retrieve(self, request: RetrieveRequest) -> RetrieveResponse:
        try:
            return await self._retrieve(request)
        except Stale:  # a reindex finished while the query was being encoded
            return await self._retrieve(request)

    async def _retrieve(self, request: RetrieveRequest) -> RetrieveResponse:
        names = await asyncio.to_thread(self._store.encoders, request.collection)
        weights = fusion.weights_of(_channels(request, names), request.paper_fusion)
        encoder = await Encoder.load(self._models, names, only=weights)
        query = _with_terms(await encoder.query(request.query), request.terms)
        readings = [await encoder.query(reading.text) for reading in request.readings]

        def search() -> RetrieveResponse:
            with self._store.view(request.collection, request.filters) as view:
                if view.encoders != names:
                    raise Stale
                return _search(view, request, [query, *readings], weights)

        return await asyncio.to_thread(search)


def _search(
    view: View, request: RetrieveRequest, queries: list[EncodedQuery], weights: fusion.Weights
) -> RetrieveResponse:
    depth = max(_DEPTH, request.top_k)
    refs = sorted({ref for query in queries for ref in view.candidates(query, depth)})
    as_typed, *others = view.scores(queries, refs)
    fused = fusion.fuse(_with_readings(as_typed, others, request.readings), weights)

    ranked = np.argsort(-fused.total, kind="stable").tolist()
    if CHANNEL_COLBERT not in weights:  # a sparse score of 0 is no match at all
        ranked = [index for index in ranked if any(fused.raw[each][index] for each in weights)]
    best = _best_of_each_document(refs, ranked, request.top_k)
    passages = [index for index in ranked if refs[index].document_id in best]
    passages = passages[: request.top_passages]

    shown = sorted({*best.values(), *passages})
    hits = dict(zip(shown, view.hits([refs[index] for index in shown]), strict=True))
    for index, hit in hits.items():
        hit.score = fused.total[index]
        hit.channels.extend(fused.explain(index))
    return RetrieveResponse(
        hits=[hits[index] for index in best.values()],
        passages=[hits[index] for index in passages],
        candidates=len(refs),
    )


def _channels(request: RetrieveRequest, names: EncoderNames) -> set[Channel.ValueType]:
    for channel in set(request.channels) - set(names.channels):
        label = Channel.Name(channel).removeprefix("CHANNEL_").lower()
        flag = "--dense" if channel == CHANNEL_COLBERT else "--sparse"
        raise FailedPrecondition(
            f"The collection {request.collection!r} has no {label} channel. Add it with "
            f"`wikkg collection reindex {request.collection} {flag} MODEL`."
        )
    usual = fusion.paper_channels(names.channels) if request.paper_fusion else names.channels
    return set(request.channels or usual)


def _with_terms(query: EncodedQuery, terms: Sequence[WeightedText]) -> EncodedQuery:
    added = {phrase(term.text): term.weight for term in terms if phrase(term.text)}
    return replace(query, phrases={**added, **query.phrases})


def _with_readings(
    as_typed: Scores, others: Sequence[Scores], readings: Sequence[WeightedText]
) -> Scores:
    """Raise each score towards that of the reading which suits the passage best."""
    raised = dict(as_typed)
    for scores, reading in zip(others, readings, strict=True):
        for channel, own in as_typed.items():
            towards = own + reading.weight * (scores[channel] - own)
            raised[channel] = np.maximum(raised[channel], towards)
    return raised


def _best_of_each_document(
    refs: Sequence[PassageRef], ranked: Sequence[int], limit: int
) -> dict[str, int]:
    best: dict[str, int] = {}
    for index in ranked:
        best.setdefault(refs[index].document_id, index)
        if len(best) == limit:
            break
    return best
