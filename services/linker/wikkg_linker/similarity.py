"""Compares a query with items."""

from collections.abc import Sequence

from wikkg_linker.weights import DECIMALS
from wikkg_runtime.models import Embedder


class Similarities:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    async def of(self, pairs: Sequence[tuple[str, str]]) -> dict[tuple[str, str], float]:
        """Return the cosine of each (query, gloss)."""
        if not pairs:
            return {}
        texts = sorted({text for pair in pairs for text in pair})
        vectors = dict(zip(texts, await self._embedder.embed(texts), strict=True))
        return {(a, b): round(float(vectors[a] @ vectors[b]), DECIMALS) for a, b in pairs}
