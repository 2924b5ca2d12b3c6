"""Hybrid search: gather candidates from every channel, score them all exactly, fuse, and rerank."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from wikkg.errors import FailedPrecondition, InvalidArgument
from wikkg.v1.retriever_pb2 import (
    CHANNEL_BM25,
    CHANNEL_COLBERT,
    CHANNEL_SPLADE,
    Channel,
    RetrieveRequest,
    RetrieveResponse,
)
from wikkg_retriever.channels.bm25 import Bm25Query
from wikkg_retriever.channels.protocol import ChannelId
from wikkg_retriever.ingest.encoder import Encoder
from wikkg_retriever.ranking import fusion
from wikkg_retriever.ranking.candidates import DEPTH, Candidates, Query, QueryVariant
from wikkg_retriever.ranking.stages import steps_for
from wikkg_retriever.records import PassageRef
from wikkg_retriever.scoring.terms import phrase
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
        steps = await steps_for(request, self._models, names)
        # Only at full precision does an attached index rank just as its own searcher does.
        encoder = await Encoder.load(self._models, names, request.channels, exact=attached)
        channels = _channels(request, encoder.channels, attached)
        weights = fusion.SCHEMES[request.fusion].weights(channels, request.tuning.weights)
        query, depth = await _encode(request, encoder), _depth(request)
        if attached and [*weights] == [CHANNEL_COLBERT]:
            # PLAID sets its effort by how many hits are wanted, and other candidates would differ.
            query, depth = replace(query, sources=[*weights]), request.top_k

        def search() -> RetrieveResponse:
            with self._store.view(
                request.collection, request.filters, request.document_ids
            ) as view:
                if view.encoders != names:
                    raise Stale  # a reindex finished while the query was being encoded
                with stage("candidates"):
                    candidates = Candidates(view, query, weights, depth)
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
    colbert = candidates.by_channel.get(CHANNEL_COLBERT)
    return RetrieveResponse(
        hits=[hits[position] for position in best.values()],
        passages=[hits[position] for position in passages],
        candidates=len(candidates.refs),
        query_vectors=colbert.by_part.shape[1] if colbert else 0,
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
    request: RetrieveRequest, available: Collection[ChannelId], attached: bool
) -> set[ChannelId]:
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


def _label(channel: ChannelId) -> str:
    return Channel.Name(channel).removeprefix("CHANNEL_").lower()


async def _encode(request: RetrieveRequest, encoder: Encoder) -> Query:
    terms_of = partial(phrase, analyser=encoder.names.analyser)
    typed = await encoder.query(request.query)
    added = {words: term.weight for term in request.terms if (words := terms_of(term.text))}
    typed[CHANNEL_BM25] = Bm25Query({**added, **Query(typed).phrases}, request.query)
    variants = [
        QueryVariant(
            await encoder.query(variant.text),
            variant.weight,
            terms_of(variant.replaced),
            terms_of(variant.substitute),
        )
        for variant in request.variants
    ]
    context = [(await encoder.query(sense.text), sense.weight) for sense in request.context]
    return Query(typed, variants, context)


def _best_of_each_document(
    refs: Sequence[PassageRef], ranked: Sequence[int], limit: int
) -> dict[str, int]:
    best: dict[str, int] = {}
    for position in ranked:
        best.setdefault(refs[position].document_id, position)
        if len(best) == limit:
            break
    return best
