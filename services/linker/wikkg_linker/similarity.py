"""Compares a query with items."""

from collections import OrderedDict
from collections.abc import Sequence

from wikkg_linker.weights import DECIMALS
from wikkg_runtime.models import Floats, Models

_CACHED_GLOSSES = 20_000


class Similarities:
    """Remembers the vectors of glosses, which are public and recur. It keeps no query."""

    def __init__(self, models: Models) -> None:
        self._models = models
        self._cache: OrderedDict[str, Floats] = OrderedDict()

    async def of(self, pairs: Sequence[tuple[str, str]]) -> dict[tuple[str, str], float]:
        """Return the cosine of each (query, gloss)."""
        if not pairs:
            return {}
        vectors = {gloss: self._cache[gloss] for _, gloss in pairs if gloss in self._cache}
        missing = sorted({text for pair in pairs for text in pair} - vectors.keys())
        if missing:
            embedded = await (await self._models.embedder()).embed(missing)
            vectors.update(zip(missing, embedded, strict=True))
        for _, gloss in pairs:
            self._cache[gloss] = vectors[gloss]
            self._cache.move_to_end(gloss)
        while len(self._cache) > _CACHED_GLOSSES:
            self._cache.popitem(last=False)
        return {(a, b): round(float(vectors[a] @ vectors[b]), DECIMALS) for a, b in pairs}
