"""A sentence embedding model, for comparing a query with descriptions."""

import json
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from wikkg_runtime.models.bert import Tokens
from wikkg_runtime.models.protocols import Floats
from wikkg_runtime.models.torch_host import EncoderHost, windows
from wikkg_runtime.settings import Settings

_WINDOW = 254


class Similarity(EncoderHost):
    def __init__(self, name: str, folder: Path, settings: Settings) -> None:
        super().__init__(name, folder, settings, "states")
        pooling = folder / "1_Pooling/config.json"
        declared = json.loads(pooling.read_bytes()) if pooling.exists() else {}
        self._first_token_only = bool(declared.get("pooling_mode_cls_token"))

    async def embed(self, texts: Sequence[str]) -> Floats:
        cut = [windows(self.tokens(text), _WINDOW) for text in texts]
        pooled = iter(
            await self.map(self._forward, [self.enclosed(r) for runs in cut for r in runs])
        )
        vectors = np.zeros((len(texts), self.network.config["hidden_size"]), np.float32)
        for vector, runs in zip(vectors, cut, strict=True):
            vector += sum(islice(pooled, len(runs)))
            vector /= np.linalg.norm(vector)
        return vectors

    def _forward(self, rows: list[Tokens]) -> list[Floats]:
        end = 1 if self._first_token_only else None
        return [states[:end].float().cpu().numpy().mean(axis=0) for states in self.network(rows)]
