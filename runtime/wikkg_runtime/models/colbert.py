"""ColBERT, from a checkpoint in its authors' layout: BERT and a `linear` projection."""

import string
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from transformers import AutoModel

from wikkg_runtime.models.protocols import Floats
from wikkg_runtime.models.torch_host import Tokens, TorchHost, windows
from wikkg_runtime.settings import Settings

# ColBERTv2 was trained on queries padded to 32 positions with [MASK]. A longer one is not cut.
_QUERY_POSITIONS = 32
_SPECIAL_TOKENS = 3


class Colbert(TorchHost):
    def __init__(self, name: str, folder: Path, settings: Settings) -> None:
        super().__init__(name, folder, settings, AutoModel)
        self._projection = _read_projection(folder).to(self.device, torch.float32)
        self._room = self.model.config.max_position_embeddings - _SPECIAL_TOKENS
        self._punctuation = [self.tokens(mark)[0] for mark in string.punctuation]

    async def encode_query(self, text: str) -> Floats:
        rows = [self._marked("[unused0]", run) for run in windows(self.tokens(text), self._room)]
        return np.concatenate(await self.map(self._queries, rows))

    async def encode_passages(self, texts: Sequence[str], positions: int = 512) -> list[Floats]:
        room = min(self._room, positions - _SPECIAL_TOKENS)
        rows = [self._marked("[unused1]", self.tokens(text)[:room]) for text in texts]
        return await self.map(self._passages, rows)

    def _marked(self, marker: str, tokens: Tokens) -> Tokens:
        first, last = self.vocabulary.cls_token_id, self.vocabulary.sep_token_id
        return [first, self.vocabulary.convert_tokens_to_ids(marker), *tokens, last]

    def _queries(self, rows: list[Tokens]) -> list[Floats]:
        mask = self.vocabulary.mask_token_id
        filled = [row + [mask] * (_QUERY_POSITIONS - len(row)) for row in rows]
        inputs = self.padded(filled)
        for index, row in enumerate(rows):  # the masks attend, but are not attended to
            inputs["attention_mask"][index, len(row) :] = 0
        encoded = zip(self._vectors(inputs), filled, strict=True)
        return [vectors[: len(row)] for vectors, row in encoded]

    def _passages(self, rows: list[Tokens]) -> list[Floats]:
        encoded = zip(self._vectors(self.padded(rows)), rows, strict=True)
        return [vectors[: len(row)][~np.isin(row, self._punctuation)] for vectors, row in encoded]

    def _vectors(self, inputs: dict[str, torch.Tensor]) -> Floats:
        hidden = self.model(**inputs).last_hidden_state.float()
        return torch.nn.functional.normalize(hidden @ self._projection.T, dim=-1).cpu().numpy()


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
