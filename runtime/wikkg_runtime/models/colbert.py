"""ColBERT, from a checkpoint in its authors' layout: BERT and a `linear` projection."""

import asyncio
import string
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open

from wikkg_runtime.models.bert import Tokens
from wikkg_runtime.models.protocols import Floats
from wikkg_runtime.models.torch_host import EncoderHost, windows
from wikkg_runtime.models.worker import Patience
from wikkg_runtime.settings import Settings

# ColBERTv2 was trained on queries padded to 32 positions with [MASK]. A longer one is not cut.
_QUERY_POSITIONS = 32
_SPECIAL_TOKENS = 3
# The linker may search for a query just before the gateway does.
_REMEMBERED_SECONDS = 1


class Colbert(EncoderHost):
    def __init__(self, name: str, folder: Path, settings: Settings) -> None:
        super().__init__(name, folder, settings, "states")
        self._projection = _read_projection(folder).to(self.device, torch.float32)
        self._room = self.network.config["max_position_embeddings"] - _SPECIAL_TOKENS
        self._punctuation = [self.tokens(mark)[0] for mark in string.punctuation]
        marks = [self.tokenizer.token_to_id(each) for each in ("[unused0]", "[unused1]", "[MASK]")]
        if len(known := [each for each in marks if each is not None]) < len(marks):
            raise ValueError("it lacks the tokens with which ColBERT marks queries and passages")
        self._query_mark, self._passage_mark, self._mask = known
        self._recent: dict[str, Floats] = {}

    async def encode_query(self, text: str) -> Floats:
        if (vectors := self._recent.get(text)) is None:
            runs = windows(self.tokens(text), self._room)
            rows = [self.enclosed([self._query_mark, *run]) for run in runs]
            vectors = self._recent[text] = np.concatenate(await self.map(self._queries, rows))
            asyncio.get_running_loop().call_later(_REMEMBERED_SECONDS, self._recent.pop, text, None)
        return vectors

    async def encode_passages(self, texts: Sequence[str], positions: int = 512) -> list[Floats]:
        room = min(self._room, positions - _SPECIAL_TOKENS)
        rows = [self.enclosed([self._passage_mark, *self.tokens(text)[:room]]) for text in texts]
        return await self.map(self._passages, rows, Patience.INDEXING)

    def _queries(self, rows: list[Tokens]) -> list[Floats]:
        filled = [row + [self._mask] * (_QUERY_POSITIONS - len(row)) for row in rows]
        # The masks attend, but are not attended to.
        return list(map(self._vectors, self.network(filled, attended=list(map(len, rows)))))

    def _passages(self, rows: list[Tokens]) -> list[Floats]:
        encoded = zip(map(self._vectors, self.network(rows)), rows, strict=True)
        return [vectors[~np.isin(row, self._punctuation)] for vectors, row in encoded]

    def _vectors(self, states: torch.Tensor) -> Floats:
        projected = states.float() @ self._projection.T
        return torch.nn.functional.normalize(projected, dim=-1).cpu().numpy()


def _read_projection(folder: Path) -> torch.Tensor:
    projection: torch.Tensor | None
    if (folder / "model.safetensors").exists():
        with safe_open(folder / "model.safetensors", "pt") as weights:
            names = weights.keys()
            projection = weights.get_tensor("linear.weight") if "linear.weight" in names else None
    else:
        projection = torch.load(folder / "pytorch_model.bin", "cpu").get("linear.weight")
    if not isinstance(projection, torch.Tensor):
        raise ValueError("it is not a ColBERT checkpoint, since it has no linear.weight")
    return projection
