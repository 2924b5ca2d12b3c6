"""A cross-encoder that reads a query and a passage together, and scores their relevance."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wikkg_runtime.models.protocols import Floats
from wikkg_runtime.models.torch_host import PairHost
from wikkg_runtime.models.weights import Tokens
from wikkg_runtime.settings import Settings


class CrossEncoder(PairHost):
    def __init__(self, name: str, folder: Path, settings: Settings) -> None:
        super().__init__(name, folder, settings)
        if len(self.network.config.get("id2label", ())) != 1:
            raise ValueError("it is not a reranker, which gives a pair one score")

    async def relevance(self, query: str, passages: Sequence[str]) -> Floats:
        rows = [self.pair(query, passage) for passage in passages]
        return np.array(await self.map(self._forward, rows), np.float32)

    def _forward(self, rows: list[Tokens]) -> list[float]:
        return [float(logits[0]) for logits in self.network(rows)]
