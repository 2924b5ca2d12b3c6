"""SPLADE: a masked language model's logits, saturated and max-pooled over the text."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from wikkg_runtime.models.protocols import SparseVector
from wikkg_runtime.models.torch_host import EncoderHost, windows
from wikkg_runtime.models.weights import Tokens
from wikkg_runtime.models.worker import Patience
from wikkg_runtime.settings import Settings

# SPLADE was trained at 256 positions, two of them special.
_WINDOW = 254


class Splade(EncoderHost):
    passage_tokens = _WINDOW

    def __init__(self, name: str, folder: Path, settings: Settings) -> None:
        super().__init__(name, folder, settings, "tokens")

    async def encode(self, texts: Sequence[str]) -> list[SparseVector]:
        cut = [windows(self.tokens(text), _WINDOW) for text in texts]
        rows = [self.enclosed(run) for runs in cut for run in runs]
        vectors = iter(await self.map(self._forward, rows, Patience.INDEXING))
        return [_maximum(list(islice(vectors, len(runs)))) for runs in cut]

    def _forward(self, rows: list[Tokens]) -> list[SparseVector]:
        vectors = []
        for logits in self.network(rows):
            # Pooling first gives the same result, and never copies tokens × vocabulary numbers.
            weights = logits.amax(0).float().relu().log1p().cpu().numpy()
            terms = np.flatnonzero(weights).astype(np.int32)
            vectors.append(SparseVector(terms, weights[terms]))
        return vectors


def _maximum(vectors: list[SparseVector]) -> SparseVector:
    terms, places = np.unique(np.concatenate([v.terms for v in vectors]), return_inverse=True)
    weights = np.zeros(len(terms), np.float32)
    np.maximum.at(weights, places, np.concatenate([v.weights for v in vectors]))
    return SparseVector(terms, weights)
