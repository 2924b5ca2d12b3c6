"""An embedder that does not embed again what it has embedded lately."""

from collections import OrderedDict
from collections.abc import Sequence
from functools import partial
from hashlib import blake2b

import numpy as np

from wikkg_runtime.models.catalogue import Models
from wikkg_runtime.models.protocols import Floats

_REMEMBERED = 20_000


class CachedEmbedder:
    """It keeps digests and no text, so what it holds can be reached only with the text in hand."""

    def __init__(self, models: Models, name: str = "", *, hosted: bool = False) -> None:
        self._load = partial(models.embedder, name, hosted=hosted)
        self._vectors: OrderedDict[bytes, Floats] = OrderedDict()

    async def embed(self, texts: Sequence[str]) -> Floats:
        keys = {text: blake2b(text.encode(), digest_size=16).digest() for text in texts}
        vectors = {text: self._vectors[key] for text, key in keys.items() if key in self._vectors}
        if missing := sorted(keys.keys() - vectors.keys()):
            embedded = await (await self._load()).embed(missing)
            # Copies, since a row would keep its whole batch alive.
            vectors.update(zip(missing, map(np.copy, embedded), strict=True))
        for text, key in keys.items():
            self._vectors[key] = vectors[text]
            self._vectors.move_to_end(key)
        while len(self._vectors) > _REMEMBERED:
            self._vectors.popitem(last=False)
        return np.stack([vectors[text] for text in texts])
