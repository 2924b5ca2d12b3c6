"""A request on its way through the stages, and what has happened to it so far."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

from wikkg.errors import InvalidArgument, NotFound, WikKGError
from wikkg.v1.collection_pb2 import Encoders
from wikkg.v1.gateway_pb2 import (
    AskRequest,
    Explanation,
    SearchRequest,
    StageNote,
    StreamAskResponse,
)
from wikkg.v1.retriever_pb2 import WeightedText
from wikkg_gateway.recipes import Recipe, recipe_for
from wikkg_runtime.observability import telemetry
from wikkg_runtime.rpc import deadlines

log = logging.getLogger("wikkg.gateway")

Tell = Callable[[StreamAskResponse], None]


@dataclass
class Question:
    text: str
    request: SearchRequest | AskRequest
    encoders: Encoders
    top_k: int
    stage_timeout: float
    # Takes the parts of a reply that is streamed.
    tell: Tell | None = None
    # What the conversation so far adds to its search.
    context: Sequence[WeightedText] = ()
    degraded: list[StageNote] = field(default_factory=list)
    skipped: list[StageNote] = field(default_factory=list)
    explanation: Explanation = field(default_factory=Explanation)

    @property
    def recipe(self) -> Recipe:
        return recipe_for(self.request.pipeline, self.encoders.language)

    @contextmanager
    def optional(self, stage: str, share: float) -> Iterator[None]:
        """If the stage fails, or takes more than its share of the time left, go on without it."""
        try:
            with self.timed(stage), deadlines.share(share, self.stage_timeout):
                yield
        except (InvalidArgument, NotFound):
            raise  # the request is at fault, not the stage
        except WikKGError as error:
            log.info("Going on without the %s: %s", stage, error)
            self.degraded.append(StageNote(stage=stage, reason=str(error)))

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        began = time.perf_counter()
        try:
            with telemetry.stage(stage):
                yield
        finally:
            elapsed = timedelta(seconds=time.perf_counter() - began)
            self.explanation.times.add(stage=stage, elapsed=elapsed)
