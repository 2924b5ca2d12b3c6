"""Compares a query with items."""

from collections.abc import Sequence

from wikkg_linker.weights import DECIMALS
from wikkg_runtime.models import Embedder


class Similarities:
    def __init__(self, embedder: Embedder | None, instruction: str = "") -> None:
        self._embedder, self._instruction = embedder, instruction

    async def of(self, pairs: Sequence[tuple[str, str]]) -> dict[tuple[str, str], float]:
        """Return the cosine of each (query, gloss), or 0 if there is no embedder."""
        if not (pairs and self._embedder):
            return dict.fromkeys(pairs, 0)
        asked = {query: self._instruction + query for query, _ in pairs}
        texts = sorted({*asked.values(), *(gloss for _, gloss in pairs)})
        vectors = dict(zip(texts, await self._embedder.embed(texts), strict=True))
        return {(a, b): round(float(vectors[asked[a]] @ vectors[b]), DECIMALS) for a, b in pairs}
