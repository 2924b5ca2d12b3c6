"""Hybrid search: gather candidates from every channel, score them all exactly, fuse, and rerank."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from wikkg.errors import FailedPrecondition, InvalidArgument
from wikkg.v1.retriever_pb2 import (
    CHANNEL_COLBERT,
    CHANNEL_SPLADE,
    Channel,
    RetrieveRequest,
    RetrieveResponse,
    WeightedText,
)
from wikkg_retriever.channels.terms import phrase
from wikkg_retriever.ingest.encoder import Encoder
from wikkg_retriever.ranking import fusion
from wikkg_retriever.ranking.candidates import DEPTH, Candidates, Query, QueryVariant
from wikkg_retriever.ranking.stages import steps_for
from wikkg_retriever.records import EncodedQuery, PassageRef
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
        steps = await steps_for(request, self._models)
        # Only at full precision does an attached index rank just as its own searcher does.
        encoder = await Encoder.load(self._models, names, request.channels, exact=attached)
        channels = _channels(request, encoder.channels, attached)
        weights = fusion.SCHEMES[request.fusion].weights(channels, request.tuning.weights)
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
                    candidates = Candidates(view, query, weights, _depth(request))
                for name, step in steps.items() if candidates.refs else ():
                    with stage(name):
                        step(candidates)
                return _respond(candidates, request)

        return await asyncio.to_thread(search)


def _respond(candidates: Candidates, request: RetrieveRequest) -> RetrieveResponse:
    if request.top_k > _depth(request):
        candidates.add(candidates.gather(request.top_k))
    ranked = list(filter(candidates.matches, candidates.ranked(candidates.scores)))
    best = _best_of_each_document(candidates.refs, ranked, request.top_k)
    passages = [position for position in ranked if candidates.refs[position].document_id in best]
    passages = passages[: request.top_passages]

    shown = sorted({*best.values(), *passages})
    refs = [candidates.refs[position] for position in shown]
    hits = dict(zip(shown, candidates.view.hits(refs), strict=True))
    for position, hit in hits.items():
        hit.score = candidates.scores[position]
        hit.channels.extend(candidates.fused.explain(position))
        hit.MergeFrom(candidates.explanations[position])
    return RetrieveResponse(
        hits=[hits[position] for position in best.values()],
        passages=[hits[position] for position in passages],
        candidates=len(candidates.refs),
        query_vectors=candidates.scored.by_token.shape[1],
        names=_names(candidates, list(best.values())) if request.with_names else [],
    )


def _depth(request: RetrieveRequest) -> int:
    return request.tuning.depth or DEPTH


def _names(candidates: Candidates, positions: Sequence[int]) -> list[str]:
    names = []
    for title, passage in candidates.view.passages(
        [candidates.refs[position] for position in positions]
    ):
        names += [bare_title(title), *(name.text for name in passage.names)]
    return list(dict.fromkeys(filter(None, names)))


def _channels(
    request: RetrieveRequest, available: Sequence[Channel.ValueType], attached: bool
) -> set[Channel.ValueType]:
    for channel in set(request.channels) - set(available):
        flag = "--splade" if channel == CHANNEL_SPLADE else "--dense MODEL"
        advice = f"Add it with `wikkg collection reindex {request.collection} {flag}`."
        raise FailedPrecondition(
            f"The collection {request.collection!r} has no {_label(channel)} channel. "
            + ("Attach it again with an index for that." if attached else advice)
        )
    channels = set(request.channels or fusion.SCHEMES[request.fusion].channels(available))
    for unused in {share.channel for share in request.tuning.weights} - channels:
        raise InvalidArgument(f"{_label(unused)} has a weight, and is not in use. Leave it out.")
    return channels


def _label(channel: Channel.ValueType) -> str:
    return Channel.Name(channel).removeprefix("CHANNEL_").lower()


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
