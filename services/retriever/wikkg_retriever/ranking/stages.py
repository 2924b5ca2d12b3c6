"""The stages that a request can name, which follow fusion."""

from typing import Protocol

from wikkg.v1.retriever_pb2 import RetrieveRequest
from wikkg_retriever.ranking.candidates import Candidates
from wikkg_retriever.ranking.hops import follow_hops


class Stage(Protocol):
    def __call__(self, candidates: Candidates, request: RetrieveRequest) -> None:
        """Add candidates, or change their `gains`."""


STAGES: dict[str, Stage] = {"hops": follow_hops}
