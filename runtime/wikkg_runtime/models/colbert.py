"""ColBERT, from a checkpoint in its authors' layout: BERT and a `linear` projection."""

import asyncio
import json
import string
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from wikkg_runtime.models.protocols import Floats
from wikkg_runtime.models.torch_host import EncoderHost, windows
from wikkg_runtime.models.weights import Tokens, read_weights
from wikkg_runtime.models.worker import Patience
from wikkg_runtime.settings import Settings

# colbert-ai's defaults, which are ColBERTv2's. A query is padded to its length, and never cut.
_USAGE: dict[str, Any] = {
    "query_token_id": "[unused0]",
    "doc_token_id": "[unused1]",
    "query_maxlen": 32,
    "attend_to_mask_tokens": False,
    "mask_punctuation": True,
    "similarity": "cosine",
}
PROJECTION = "linear.weight"
_SPECIAL_TOKENS = 3
# The linker may search for a query just before the gateway does.
_REMEMBERED_SECONDS = 1


class Colbert(EncoderHost):
    late_interaction = True

    def __init__(self, name: str, folder: Path, settings: Settings) -> None:
        super().__init__(name, folder, settings, "states")
        self._projection = _read_projection(folder).to(self.device, torch.float32)
        self.passage_tokens = self.network.config["max_position_embeddings"] - _SPECIAL_TOKENS
        usage = _read_usage(folder)
        self._query_positions, self._masks_attended = (
            usage["query_maxlen"],
            usage["attend_to_mask_tokens"],
        )
        skipped = string.punctuation if usage["mask_punctuation"] else ""
        self._punctuation = [self.tokens(mark)[0] for mark in skipped]
        special = usage["query_token_id"], usage["doc_token_id"], "[MASK]"
        marks = list(map(self.tokenizer.token_to_id, special))
        if len(known := [mark for mark in marks if mark is not None]) < len(marks):
            raise ValueError("it lacks the tokens with which ColBERT marks queries and passages")
        self._query_mark, self._passage_mark, self._mask = known
        self._recent: dict[str, Floats] = {}

    async def encode_query(self, text: str) -> Floats:
        return (await self.encode_queries([text]))[0]

    async def encode_queries(self, texts: Sequence[str]) -> list[Floats]:
        """A short query's time goes in reading the weights, which several can share."""
        vectors = {text: self._recent[text] for text in texts if text in self._recent}
        new = {
            it: windows(self.tokens(it), self.passage_tokens) for it in texts if it not in vectors
        }
        rows = [self.enclosed([self._query_mark, *run]) for runs in new.values() for run in runs]
        encoded = iter(await self.map(self._queries, rows))
        for text, runs in new.items():
            vectors[text] = self._recent[text] = np.concatenate([next(encoded) for _ in runs])
            asyncio.get_running_loop().call_later(_REMEMBERED_SECONDS, self._recent.pop, text, None)
        return [vectors[text] for text in texts]

    async def encode_passages(self, texts: Sequence[str], positions: int = 512) -> list[Floats]:
        room = min(self.passage_tokens, positions - _SPECIAL_TOKENS)
        rows = [self.enclosed([self._passage_mark, *self.tokens(text)[:room]]) for text in texts]
        return await self.map(self._passages, rows, Patience.INDEXING)

    def _queries(self, rows: list[Tokens]) -> list[Floats]:
        filled = [row + [self._mask] * (self._query_positions - len(row)) for row in rows]
        attended = list(map(len, filled if self._masks_attended else rows))
        return list(map(self._vectors, self.network(filled, attended=attended)))

    def _passages(self, rows: list[Tokens]) -> list[Floats]:
        encoded = zip(map(self._vectors, self.network(rows)), rows, strict=True)
        return [vectors[~np.isin(row, self._punctuation)] for vectors, row in encoded]

    def _vectors(self, states: torch.Tensor) -> Floats:
        projected = states.float() @ self._projection.T
        return torch.nn.functional.normalize(projected, dim=-1).cpu().numpy()


def _read_projection(folder: Path) -> torch.Tensor:
    if (projection := read_weights(folder).get(PROJECTION)) is None:
        raise ValueError(
            f"it is not a ColBERT checkpoint, with a {PROJECTION}, "
            "nor a bi-encoder, with a Pooling in its modules.json"
        )
    return projection


def _read_usage(folder: Path) -> dict[str, Any]:
    """Return how the checkpoint was trained. Its `doc_maxlen` is left out: we cut no passage."""
    path = folder / "artifact.metadata"
    stated = json.loads(path.read_bytes()) if path.exists() else {}
    usage = {
        key: usual if stated.get(key) is None else stated[key] for key, usual in _USAGE.items()
    }
    if usage["similarity"] != "cosine":
        raise ValueError(f"it compares vectors by {usage['similarity']}, and only cosine is served")
    return usage
