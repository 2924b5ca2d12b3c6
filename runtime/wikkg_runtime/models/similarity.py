"""A sentence embedding model, for comparing a query with descriptions."""

import json
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from wikkg_runtime.models.bi_encoder import BiEncoder
from wikkg_runtime.models.protocols import Embedder, Floats
from wikkg_runtime.models.torch_host import EncoderHost, windows
from wikkg_runtime.models.weights import Tokens
from wikkg_runtime.settings import Settings

_WINDOW = 254
_PLAIN_MODULES = ("Transformer", "Pooling", "Normalize")


def load_embedder(name: str, folder: Path, settings: Settings) -> Embedder:
    """Importing sentence-transformers takes seconds, which the commonest layout is spared."""
    modules = _read(folder / "modules.json") or []
    pooling = _pooling(_read(folder / "1_Pooling/config.json") or {})
    if pooling in (["mean"], ["cls"]) and all(m["type"].endswith(_PLAIN_MODULES) for m in modules):
        return Similarity(name, folder, settings, first_token_only=pooling == ["cls"])
    return BiEncoder(name, folder, settings)


class Similarity(EncoderHost):
    def __init__(self, name: str, folder: Path, settings: Settings, first_token_only: bool) -> None:
        super().__init__(name, folder, settings, "states")
        self._first_token_only = first_token_only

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


def _pooling(config: dict[str, Any]) -> list[str]:
    """sentence-transformers 6 writes `pooling_mode`, where earlier ones wrote a flag for each."""
    flags = [key for key, is_on in config.items() if key.startswith("pooling_mode_") and is_on]
    flagged = [flag.removeprefix("pooling_mode_").partition("_token")[0] for flag in flags]
    modes = config.get("pooling_mode") or flagged or "mean"
    return [modes] if isinstance(modes, str) else list(modes)


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else None
