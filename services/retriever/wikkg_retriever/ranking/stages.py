"""The stages that a request can name, which follow fusion."""

from collections.abc import Callable
from typing import Protocol

from wikkg.errors import InvalidArgument
from wikkg.v1.retriever_pb2 import RetrieveRequest
from wikkg_retriever.ranking import hops, rerank
from wikkg_retriever.ranking.candidates import Candidates
from wikkg_retriever.records import EncoderNames
from wikkg_runtime.models import Models

# It adds candidates, or raises and lowers them, on a thread that has the collection in view.
Step = Callable[[Candidates], None]


class Stage(Protocol):
    async def __call__(
        self, request: RetrieveRequest, models: Models, encoders: EncoderNames
    ) -> Step:
        """Load what the step needs, before any view is held open."""


STAGES: dict[str, Stage] = {"rerank": rerank.prepare, "hops": hops.prepare}


async def steps_for(
    request: RetrieveRequest, models: Models, encoders: EncoderNames
) -> dict[str, Step]:
    for unknown in set(request.tuning.stages) - STAGES.keys():
        raise InvalidArgument(f"There is no stage {unknown!r}. Choose from {', '.join(STAGES)}.")
    return {name: await STAGES[name](request, models, encoders) for name in request.tuning.stages}
