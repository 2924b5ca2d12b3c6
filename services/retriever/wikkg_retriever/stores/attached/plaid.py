"""A PLAID index, searched by colbert-ai with our own query vectors."""

import hashlib
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wikkg.errors import FailedPrecondition
from wikkg_retriever.stores.attached import colbert_library
from wikkg_retriever.stores.postings import Rows
from wikkg_runtime.models import Floats
from wikkg_runtime.models.worker import worker

# How WikKG encodes a query. An index that records anything else expects other vectors.
_QUERY_ENCODING = {
    "query_token_id": "[unused0]",
    "attend_to_mask_tokens": False,
    "similarity": "cosine",
    "interaction": "colbert",
}
_PASSAGES_AT_ONCE = 256


def digest(folder: Path) -> str | None:
    with suppress(OSError):
        parts = [(folder / name).read_bytes() for name in ("metadata.json", "buckets.pt")]
        return hashlib.sha256(b"".join(parts)).hexdigest()
    return None


def read_config(folder: Path) -> dict[str, Any]:
    """Return the settings that the index was built with. This needs no colbert-ai."""
    try:
        config = dict(json.loads((folder / "metadata.json").read_bytes())["config"])
    except (OSError, ValueError, KeyError, TypeError):
        raise FailedPrecondition(
            f"{folder} is not a finished PLAID index. Name the folder in which colbert-ai wrote "
            "metadata.json and centroids.pt."
        ) from None
    for name, ours in _QUERY_ENCODING.items():
        if config.get(name, ours) != ours:
            raise FailedPrecondition(
                f"The index in {folder} was built with {name}={config[name]}, and WikKG encodes "
                f"queries with {name}={ours}. Build it again with that."
            )
    return config


class PlaidIndex:
    def __init__(self, folder: Path) -> None:
        self.config = read_config(folder)
        colbert_library.prepare()
        from colbert.search.index_storage import IndexScorer

        try:
            with ThreadPoolExecutor(1) as thread:  # torch's own threads end with it
                self._scorer = thread.submit(IndexScorer, str(folder), use_gpu=False).result()
        except Exception as error:  # it asserts, unpickles and indexes, each with its own error
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise FailedPrecondition(
                f"colbert-ai cannot load the index in {folder} ({cause}). Copy or build it again."
            ) from None
        self.lengths: NDArray[np.int64] = self._scorer.doclens.numpy()

    def search(self, query: Floats, k: int, allowed: NDArray[np.bool_] | None = None) -> list[int]:
        import torch

        def keep(ids: torch.Tensor) -> torch.Tensor:
            return ids if allowed is None else ids[allowed[ids.numpy()]]

        # The whole query finds candidates, where colbert-ai would use only its first 32 tokens.
        config = SimpleNamespace(
            **_effort(k), query_maxlen=len(query), total_visible_gpus=0, interaction="colbert"
        )
        rank = partial(self._scorer.rank, config, torch.tensor(query)[None], keep)
        ids: list[int] = worker.call(rank)[0]
        return ids[:k]

    def maxsim(self, query: Floats, rows: Rows) -> Floats:
        """Return each query token's highest similarity in each passage, at least 0 as PLAID's."""
        best = np.empty((len(rows), len(query)), np.float32)
        for first in range(0, len(rows), _PASSAGES_AT_ONCE):
            block = rows[first : first + _PASSAGES_AT_ONCE]
            starts = np.cumsum(self.lengths[block]) - self.lengths[block]
            similarities = query @ worker.call(partial(self.vectors, block.tolist())).T
            best[first : first + len(block)] = np.maximum.reduceat(similarities, starts, axis=1).T
        return best.clip(min=0)

    def vectors(self, rows: Sequence[int]) -> Floats:
        """Return the passages' token vectors, one after another."""
        import torch

        scorer, codec = self._scorer, self._scorer.codec
        packed = scorer.decompress_residuals(
            torch.tensor(rows, dtype=torch.int32),
            scorer.doclens,
            scorer.offsets,
            codec.bucket_weights,
            codec.reversed_bit_map,
            codec.decompression_lookup_table,
            scorer.embeddings.residuals,
            scorer.embeddings.codes,
            codec.centroids,
            codec.dim,
            codec.nbits,
        )
        return torch.nn.functional.normalize(packed.float(), dim=-1).numpy()

    def as_stored(self, vectors: Floats) -> Floats:
        """Return what this index's compression would make of some vectors."""
        import torch

        codec = self._scorer.codec
        stored: Floats = codec.decompress(codec.compress(torch.tensor(vectors))).numpy()
        return stored


def _effort(k: int) -> dict[str, float]:
    """The PLAID paper's settings for each depth, which colbert-ai's Searcher also chooses."""
    cells, threshold, passages = (
        (1, 0.5, 256) if k <= 10 else (2, 0.45, 1024) if k <= 100 else (4, 0.4, max(4 * k, 4096))
    )
    return {"ncells": cells, "centroid_score_threshold": threshold, "ndocs": passages}
