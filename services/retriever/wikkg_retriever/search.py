"""Hybrid search: gather candidates from every channel, score them all exactly, fuse, and rerank."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from wikkg.errors import FailedPrecondition
from wikkg.v1.retriever_pb2 import (
    CHANNEL_COLBERT,
    Channel,
    RetrieveRequest,
    RetrieveResponse,
    WeightedText,
)
from wikkg_retriever.channels.terms import phrase
from wikkg_retriever.ingest.encoder import Encoder
from wikkg_retriever.ranking import fusion
from wikkg_retriever.ranking.candidates import DEPTH, Candidates, Query, QueryVariant
from wikkg_retriever.ranking.stages import STAGES
from wikkg_retriever.records import EncodedQuery, EncoderNames, PassageRef
from wikkg_retriever.stores.attached import WithAttached
from wikkg_retriever.stores.protocols import Stale, until_fresh
from wikkg_runtime.models import Models
from wikkg_runtime.observability.telemetry import stage
from wikkg_runtime.text.words import bare_title


class Searcher:
    def __init__(self, store: WithAttached, models: Models) -> None:
        self._store, self._models = store, models

    async def retrieve(self, request: RetrieveRequest) -> RetrieveResponse:
        return await until_fresh(lambda: self._retrieve(request))

    async def _retrieve(self, request: RetrieveRequest) -> RetrieveResponse:
        names = await asyncio.to_thread(self._store.encoders, request.collection)
        attached = self._store.is_attached(request.collection)
        weights = fusion.SCHEMES[request.fusion].weights(_channels(request, names, attached))
        # Only at full precision does an attached index rank just as its own searcher does.
        encoder = await Encoder.load(self._models, names, only=weights, exact=attached)
        typed = _with_terms(await encoder.query(request.query), request.terms)
        query = Query(
            replace(typed, colbert_alone=request.top_k if [*weights] == [CHANNEL_COLBERT] else 0),
            [
                QueryVariant(
                    await encoder.query(r.text), r.weight, phrase(r.replaced), phrase(r.substitute)
                )
                for r in request.variants
            ],
            [(await encoder.query(sense.text), sense.weight) for sense in request.context],
        )

        def search() -> RetrieveResponse:
            with self._store.view(
                request.collection, request.filters, request.document_ids
            ) as view:
                if view.encoders != names:
                    raise Stale  # a reindex finished while the query was being encoded
                with stage("candidates"):
                    candidates = Candidates(view, query, weights)
                return _search(candidates, request)

        return await asyncio.to_thread(search)


def _search(candidates: Candidates, request: RetrieveRequest) -> RetrieveResponse:
    for name in request.stages if candidates.refs else ():
        with stage(name):
            STAGES[name](candidates, request)
    if request.top_k > DEPTH:
        candidates.add(candidates.gather(request.top_k))
    scores, hops = candidates.final_scores(), candidates.hops

    ranked = [position for position in candidates.ranked(scores) if _matches(candidates, position)]
    best = _best_of_each_document(candidates.refs, ranked, request.top_k)
    passages = [position for position in ranked if candidates.refs[position].document_id in best]
    passages = passages[: request.top_passages]

    shown = sorted({*best.values(), *passages})
    hits = dict(
        zip(
            shown,
            candidates.view.hits([candidates.refs[position] for position in shown]),
            strict=True,
        )
    )
    for position, hit in hits.items():
        hit.score = scores[position]
        hit.channels.extend(candidates.fused.explain(position))
        if position in hops:
            hit.hop.CopyFrom(hops[position])
    return RetrieveResponse(
        hits=[hits[position] for position in best.values()],
        passages=[hits[position] for position in passages],
        candidates=len(candidates.refs),
        query_vectors=candidates.scored.by_token.shape[1],
        names=_names(candidates, list(best.values())) if request.with_names else [],
    )


def _matches(candidates: Candidates, position: int) -> bool:
    """Every passage has some MaxSim, but a sparse score of 0 is no match at all."""
    channels = candidates.fused.weights
    sparse = any(candidates.fused.raw[channel][position] for channel in channels)
    return CHANNEL_COLBERT in channels or sparse or position in candidates.hops


def _names(candidates: Candidates, positions: Sequence[int]) -> list[str]:
    names = []
    for title, passage in candidates.view.passages(
        [candidates.refs[position] for position in positions]
    ):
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
    return set(request.channels or fusion.SCHEMES[request.fusion].channels(names.channels))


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
