"""A sentence embedding model, for comparing a query with descriptions."""

import json
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from transformers import AutoModel

from wikkg_runtime.models.protocols import Floats
from wikkg_runtime.models.torch_host import Tokens, TorchHost, windows
from wikkg_runtime.settings import Settings

_WINDOW = 254


class Similarity(TorchHost):
    def __init__(self, name: str, folder: Path, settings: Settings) -> None:
        # Its texts are short and have to be batched, which only float32 leaves without a trace.
        super().__init__(name, folder, settings, AutoModel, exact=True)
        pooling = folder / "1_Pooling/config.json"
        declared = json.loads(pooling.read_bytes()) if pooling.exists() else {}
        self._first_token_only = bool(declared.get("pooling_mode_cls_token"))

    async def embed(self, texts: Sequence[str]) -> Floats:
        first, last = self.vocabulary.cls_token_id, self.vocabulary.sep_token_id
        cut = [windows(self.tokens(text), _WINDOW) for text in texts]
        rows = [[first, *run, last] for runs in cut for run in runs]
        pooled = iter(await self.map(self._forward, rows, cpu_batch_tokens=256))
        vectors = np.zeros((len(texts), self.model.config.hidden_size), np.float32)
        for vector, runs in zip(vectors, cut, strict=True):
            vector += sum(islice(pooled, len(runs)))
            vector /= np.linalg.norm(vector)
        return vectors

    def _forward(self, rows: list[Tokens]) -> list[Floats]:
        hidden = self.model(**self.padded(rows)).last_hidden_state.cpu().numpy()
        return [
            states[: 1 if self._first_token_only else len(row)].mean(axis=0)
            for states, row in zip(hidden, rows, strict=True)
        ]
