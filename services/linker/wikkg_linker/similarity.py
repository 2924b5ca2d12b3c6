"""Compares a query with items."""

from collections import OrderedDict
from collections.abc import Iterable

from wikkg.v1.kg_pb2 import Item
from wikkg_linker.senses import DECIMALS, gloss
from wikkg_runtime.models import Floats, Models

_CACHED_GLOSSES = 20_000


class Similarities:
    """Remembers the vectors of items, which are public and recur. It keeps no query."""

    def __init__(self, models: Models) -> None:
        self._models = models
        self._cache: OrderedDict[str, Floats] = OrderedDict()

    async def of(self, query: str, items: Iterable[Item]) -> dict[str, float]:
        """Return the cosine of the query and each item's gloss, by QID."""
        glosses = {item.id: gloss(item) for item in items}
        if not glosses:
            return {}
        vectors = {text: self._cache[text] for text in glosses.values() if text in self._cache}
        missing = sorted(set(glosses.values()) - vectors.keys())
        asked, *embedded = await (await self._models.embedder()).embed([query, *missing])
        vectors.update(zip(missing, embedded, strict=True))
        for text, vector in vectors.items():
            self._cache[text] = vector
            self._cache.move_to_end(text)
        while len(self._cache) > _CACHED_GLOSSES:
            self._cache.popitem(last=False)
        return {id: round(float(vectors[text] @ asked), DECIMALS) for id, text in glosses.items()}
