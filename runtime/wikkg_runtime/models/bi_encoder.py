"""Any bi-encoder of sentence-transformers, with its own prompts, pooling and projections."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from wikkg_runtime.models.colbert import PROJECTION, Colbert
from wikkg_runtime.models.protocols import DenseEncoder, Floats
from wikkg_runtime.models.tokenizer import plain_tokenizer
from wikkg_runtime.models.torch_host import TorchHost
from wikkg_runtime.models.weights import read_weights
from wikkg_runtime.models.worker import Patience
from wikkg_runtime.settings import Settings

_GPU_BATCH = 32


def load_dense(name: str, folder: Path, settings: Settings) -> DenseEncoder:
    """Some ColBERT checkpoints list a pooling module too, so their projection has the last word."""
    listed = folder / "modules.json"
    modules = json.loads(listed.read_bytes()) if listed.exists() else []
    pools = any(module["type"].endswith(".Pooling") for module in modules)
    if pools and (any(folder.glob("*.index.json")) or PROJECTION not in read_weights(folder)):
        return BiEncoder(name, folder, settings)
    return Colbert(name, folder, settings)


class BiEncoder(TorchHost, DenseEncoder):
    late_interaction = False

    def __init__(self, name: str, folder: Path, settings: Settings) -> None:
        import transformers
        from sentence_transformers import SentenceTransformer

        transformers.logging.disable_progress_bar()
        super().__init__(name, settings)
        model = SentenceTransformer(
            str(folder),
            device=str(self.device),
            model_kwargs={"dtype": "float32"},
            processor_kwargs={"split_special_tokens": True},
        )
        self._model = model.to(self.dtype)
        self.tokenizer = plain_tokenizer(model.tokenizer.backend_tokenizer.to_str())
        prompt = max(len(self.tokenizer.encode(text or "")) for text in model.prompts.values())
        self.passage_tokens = (model.max_seq_length or 512) - prompt
        # Vectors are compared by their product. In some models their length is meant to count.
        self._normalise = model.similarity_fn_name != "dot"

    async def embed(self, texts: Sequence[str]) -> Floats:
        return await self._vectors(self._model.encode, texts, Patience.QUERY, True)

    async def encode_query(self, text: str) -> Floats:
        return await self._vectors(
            self._model.encode_query, [text], Patience.QUERY, self._normalise
        )

    async def encode_passages(self, texts: Sequence[str], positions: int = 512) -> list[Floats]:
        # On a CPU each goes alone, since padding would make a vector depend on its neighbours.
        size, encode = _GPU_BATCH if self.batch_tokens else 1, self._model.encode_document
        batches = [
            await self._vectors(encode, texts[at : at + size], Patience.INDEXING, self._normalise)
            for at in range(0, len(texts), size)
        ]
        return [vector[None] for batch in batches for vector in batch]

    async def _vectors(
        self, encode: Callable[..., object], texts: Sequence[str], patience: Patience, unit: bool
    ) -> Floats:
        work = partial(encode, normalize_embeddings=unit, show_progress_bar=False)
        return np.asarray(await self.run(patience, work, list(texts)), np.float32)
