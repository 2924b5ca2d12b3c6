"""Hybrid search: gather candidates from every channel, score them all exactly, fuse, and rerank."""

import asyncio
from collections.abc import Collection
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
from wikkg_retriever.ingest.on_demand import OnDemand
from wikkg_retriever.ranking import fusion
from wikkg_retriever.ranking.backlog import encode_best
from wikkg_retriever.ranking.candidates import Candidates, Query, QueryVariant
from wikkg_retriever.ranking.exact import favour_exact
from wikkg_retriever.ranking.pages import favour_pages, pages_in
from wikkg_retriever.ranking.replies import depth_of, respond
from wikkg_retriever.ranking.stages import steps_for
from wikkg_retriever.scoring.terms import phrase
from wikkg_retriever.sources import read_sources
from wikkg_retriever.spelling import corrections
from wikkg_retriever.stores.attached import WithAttached
from wikkg_retriever.stores.protocols import Stale, until_fresh
from wikkg_runtime.models import Models
from wikkg_runtime.observability.telemetry import stage
from wikkg_runtime.text.codes import codes_in
from wikkg_runtime.text.words import respelt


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
        match_spellings = request.match_spellings and not attached
        spellings: dict[str, str] = {}
        on_demand = OnDemand(self._store, self._models, request.collection, names)

        def search(asked: RetrieveRequest, query: Query) -> RetrieveResponse | None:
            """Return None if the query has to be respelt, and so encoded again."""
            depth = depth_of(request)
            if attached and [*weights] == [CHANNEL_COLBERT]:
                # PLAID sets its effort by how many hits are wanted, and others would differ.
                query, depth = replace(query, sources=[*weights]), request.top_k
            with self._store.view(
                request.collection, request.filters, request.document_ids
            ) as view:
                if view.encoders != names:
                    raise Stale  # a reindex finished while the query was being encoded
                if match_spellings and not spellings:
                    spellings.update(corrections(view, request.query))
                    if spellings:
                        return None
                fresh = []
                if view.backlog and query.typed.keys() - {CHANNEL_BM25}:
                    with stage("encoding"):
                        fresh = encode_best(view, query.typed[CHANNEL_BM25], on_demand.encode)
                with stage("candidates"):
                    candidates = Candidates(view, query, weights, depth, fresh)
                for name, step in steps.items() if candidates.refs else ():
                    with stage(name):
                        step(candidates)
                if match_spellings and (codes := codes_in(asked.query)):
                    favour_exact(candidates, asked.query, codes)
                if match_spellings and (pages := pages_in(asked.query)):
                    favour_pages(candidates, pages)
                reply = respond(candidates, asked)
                if waiting := view.backlog - len(fresh):
                    reply.encoding.total = view.size
                    reply.encoding.done = reply.encoding.total - waiting
                return reply

        asked = request
        while not (reply := await asyncio.to_thread(search, asked, await _encode(asked, encoder))):
            asked = _respelt(request, spellings)
            steps = await steps_for(asked, self._models, names)
        await on_demand.keep()
        reply.encoders.CopyFrom(names.message())
        for typed, spelling in spellings.items():
            reply.corrections.add(typed=typed, spelling=spelling)
        if (best := reply.passages[: request.sourced_passages]) and not attached:
            read = partial(read_sources, self._store, request.collection, best)
            reply.sources.extend(await asyncio.to_thread(read))
        return reply


def _respelt(request: RetrieveRequest, spellings: dict[str, str]) -> RetrieveRequest:
    asked = RetrieveRequest()
    asked.CopyFrom(request)
    asked.query = respelt(request.query, spellings)
    for variant in asked.variants:
        variant.text = respelt(variant.text, spellings)
    return asked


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
    texts = [
        request.query,
        *(it.text for it in request.variants),
        *(it.text for it in request.context),
    ]
    typed, *others = await encoder.queries(texts)
    encoded = dict(zip(texts[1:], others, strict=True))
    added = {words: term.weight for term in request.terms if (words := terms_of(term.text))}
    typed[CHANNEL_BM25] = Bm25Query({**added, **Query(typed).phrases}, request.query)
    variants = [
        QueryVariant(
            encoded[variant.text],
            variant.weight,
            terms_of(variant.replaced),
            terms_of(variant.substitute),
        )
        for variant in request.variants
    ]
    context = [(encoded[sense.text], sense.weight) for sense in request.context]
    return Query(typed, variants, context)
