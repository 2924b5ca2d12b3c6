"""Hybrid search: gather candidates from every channel, score them all exactly, fuse, and hop."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from wikkg.errors import FailedPrecondition
from wikkg.v1.retriever_pb2 import (
    CHANNEL_COLBERT,
    Channel,
    Hop,
    RetrieveRequest,
    RetrieveResponse,
    WeightedText,
)
from wikkg_retriever.channels.terms import phrase
from wikkg_retriever.ingest.encoder import Encoder
from wikkg_retriever.ranking import fusion
from wikkg_retriever.ranking.candidates import DEPTH, Pool, Query, Reworded
from wikkg_retriever.ranking.hops import follow
from wikkg_retriever.records import EncodedQuery, EncoderNames, PassageRef
from wikkg_retriever.stores.attached import WithAttached
from wikkg_retriever.stores.protocols import Stale, until_fresh
from wikkg_runtime.models import Models
from wikkg_runtime.observability.telemetry import stage
from wikkg_runtime.text.words import bare_title

# The names in a reading of this weight count as the query's own.
_SAME_MEANING = 0.7


class Searcher:
    def __init__(self, store: WithAttached, models: Models) -> None:
        self._store, self._models = store, models

    async def retrieve(self, request: RetrieveRequest) -> RetrieveResponse:
        return await until_fresh(lambda: self._retrieve(request))

    async def _retrieve(self, request: RetrieveRequest) -> RetrieveResponse:
        names = await asyncio.to_thread(self._store.encoders, request.collection)
        attached = self._store.is_attached(request.collection)
        weights = fusion.weights_of(_channels(request, names, attached), request.paper_fusion)
        # Only at full precision does an attached index rank just as its own searcher does.
        encoder = await Encoder.load(self._models, names, only=weights, exact=attached)
        typed = _with_terms(await encoder.query(request.query), request.terms)
        query = Query(
            replace(typed, colbert_alone=request.top_k if [*weights] == [CHANNEL_COLBERT] else 0),
            [
                Reworded(
                    await encoder.query(r.text), r.weight, phrase(r.replaced), phrase(r.substitute)
                )
                for r in request.readings
            ],
            [(await encoder.query(each.text), each.weight) for each in request.context],
        )

        def search() -> RetrieveResponse:
            with self._store.view(
                request.collection, request.filters, request.document_ids
            ) as view:
                if view.encoders != names:
                    raise Stale  # a reindex finished while the query was being encoded
                with stage("candidates"):
                    pool = Pool(view, query, weights)
                return _search(pool, request)

        return await asyncio.to_thread(search)


def _search(pool: Pool, request: RetrieveRequest) -> RetrieveResponse:
    texts = [request.query, *(r.text for r in request.readings if r.weight >= _SAME_MEANING)]
    hops = {}
    if request.hop and pool.refs:
        with stage("hops"):
            hops = follow(pool, texts)
    if request.top_k > DEPTH:
        pool.add(pool.gather(request.top_k))
    scores = pool.fused.total.copy()
    for position, hop in hops.items():
        scores[position] += hop.gain

    ranked = [position for position in pool.ranked(scores) if _matches(pool, position, hops)]
    best = _best_of_each_document(pool.refs, ranked, request.top_k)
    passages = [position for position in ranked if pool.refs[position].document_id in best]
    passages = passages[: request.top_passages]

    shown = sorted({*best.values(), *passages})
    hits = dict(zip(shown, pool.view.hits([pool.refs[each] for each in shown]), strict=True))
    for position, hit in hits.items():
        hit.score = scores[position]
        hit.channels.extend(pool.fused.explain(position))
        if position in hops:
            hit.hop.CopyFrom(hops[position])
    return RetrieveResponse(
        hits=[hits[position] for position in best.values()],
        passages=[hits[position] for position in passages],
        candidates=len(pool.refs),
        query_vectors=pool.scored.by_token.shape[1],
        names=_names(pool, list(best.values())) if request.with_names else [],
    )


def _matches(pool: Pool, position: int, hops: dict[int, Hop]) -> bool:
    """Every passage has some MaxSim, but a sparse score of 0 is no match at all."""
    channels = pool.fused.weights
    sparse = any(pool.fused.raw[channel][position] for channel in channels)
    return CHANNEL_COLBERT in channels or sparse or position in hops


def _names(pool: Pool, positions: Sequence[int]) -> list[str]:
    names = []
    for title, passage in pool.view.passages([pool.refs[each] for each in positions]):
        names += [bare_title(title), *(name.text for name in passage.names)]
    return list(dict.fromkeys(filter(None, names)))


def _channels(
    request: RetrieveRequest, names: EncoderNames, attached: bool
) -> set[Channel.ValueType]:
    for channel in set(request.channels) - set(names.channels):
        label = Channel.Name(channel).removeprefix("CHANNEL_").lower()
        flag = "--dense MODEL" if channel == CHANNEL_COLBERT else "--splade"
        advice = f"Add it with `wikkg collection reindex {request.collection} {flag}`."
        raise FailedPrecondition(
            f"The collection {request.collection!r} has no {label} channel. "
            + ("Attach it again with an index for that." if attached else advice)
        )
    usual = fusion.paper_channels(names.channels) if request.paper_fusion else names.channels
    return set(request.channels or usual)


def _with_terms(query: EncodedQuery, terms: Sequence[WeightedText]) -> EncodedQuery:
    added = {phrase(term.text): term.weight for term in terms if phrase(term.text)}
    return replace(query, phrases={**added, **query.phrases})


def _best_of_each_document(
    refs: Sequence[PassageRef], ranked: Sequence[int], limit: int
) -> dict[str, int]:
    best: dict[str, int] = {}
    for position in ranked:
        best.setdefault(refs[position].document_id, position)
        if len(best) == limit:
            break
    return best
