"""The reasoner's call."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from wikkg.v1 import reasoner_pb2 as reasoner
from wikkg.v1.evidence_pb2 import GetOpeningsRequest, Opening
from wikkg.v1.evidence_pb2_grpc import EvidenceServiceStub
from wikkg_reasoner.answer_type import answer_type_of
from wikkg_reasoner.candidates import PROBE, ground, shortlist
from wikkg_reasoner.explanations import explain
from wikkg_reasoner.suitability import may_suit
from wikkg_reasoner.tables import Tables
from wikkg_runtime.models import CachedEmbedder, Floats, Models
from wikkg_runtime.models.worker import worker
from wikkg_runtime.observability.telemetry import stage
from wikkg_runtime.rpc.channels import Channel, connect
from wikkg_runtime.rpc.server import Service, handlers_of
from wikkg_runtime.settings import Settings

if TYPE_CHECKING:
    from wikkg_reasoner.model import Delft


@asynccontextmanager
async def start(settings: Settings, models: Models) -> AsyncIterator[Service]:
    async with connect("retriever", settings.retriever_address, settings) as retriever:
        servicer = ReasonerServicer(settings, retriever, models)
        handlers = handlers_of(servicer, *reasoner.DESCRIPTOR.services_by_name.values())
        yield Service(handlers, [servicer.model])


class ReasonerServicer:
    def __init__(self, settings: Settings, retriever: Channel, models: Models) -> None:
        self._settings, self._evidence = settings, EvidenceServiceStub(retriever)
        self._embedder = CachedEmbedder(models, settings.delft_embedder)
        self._model: Delft | None = None
        self._loading = asyncio.Lock()

    async def reason(self, request: reasoner.ReasonRequest) -> reasoner.ReasonResponse:
        asked = request.question
        if request.only_if_suited and not answer_type_of(asked.question).is_entity:
            return reasoner.ReasonResponse()
        found = await self._evidence.FindEvidence(asked)
        tables = await asyncio.to_thread(Tables, asked.question, found)
        if not tables.is_answerable:
            return reasoner.ReasonResponse()

        async def read_openings(ids: Sequence[str]) -> Sequence[Opening]:
            wanted = GetOpeningsRequest(
                collection=asked.collection, document_ids=ids, filters=asked.filters
            )
            return (await self._evidence.GetOpenings(wanted)).openings

        model = await self.model()
        kept = await shortlist(tables, model.pruner.score)
        if request.only_if_suited and not may_suit(tables, kept.things):
            return reasoner.ReasonResponse()
        with stage("grounding"):
            grounded = await ground(tables, kept, read_openings, self._embedder)
        with stage("network"):
            return explain(grounded, *await worker.run(lambda: model.rank(grounded.graph)))

    async def model(self) -> "Delft":
        async with self._loading:
            if self._model is None:
                (probe,) = await self._embedder.embed([PROBE])
                self._model = await worker.run(lambda: self._load(probe))
        return self._model

    def _load(self, probe: Floats) -> "Delft":
        # Imported late, so that a command that asks no question does not wait for torch.
        from wikkg_reasoner import model

        return model.load(self._settings.delft_weights or model.SHIPPED, probe)
