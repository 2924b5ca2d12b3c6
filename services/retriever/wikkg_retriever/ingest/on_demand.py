"""Encodes the few passages that one search cannot do without, and keeps their vectors."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from wikkg.errors import WikKGError
from wikkg_retriever.ingest.encoder import Encoder
from wikkg_retriever.records import EncoderNames, Unencoded
from wikkg_retriever.stores.codec import PackedVectors
from wikkg_retriever.stores.protocols import Store
from wikkg_runtime.models import Models
from wikkg_runtime.models.worker import urgently


class OnDemand:
    def __init__(self, store: Store, models: Models, collection: str, names: EncoderNames) -> None:
        self._store, self._models, self._collection, self._names = store, models, collection, names
        self._loop = asyncio.get_running_loop()
        self._made: dict[bytes, PackedVectors] = {}

    def encode(self, waiting: Sequence[Unencoded]) -> list[PackedVectors]:
        """It is called from the thread that has the collection in view."""
        vectors = asyncio.run_coroutine_threadsafe(self._vectors(waiting), self._loop).result()
        self._made.update(zip((passage.digest for passage in waiting), vectors, strict=True))
        return vectors

    async def keep(self) -> None:
        if self._made:
            with suppress(WikKGError):  # a store that cannot be written can still be searched
                await asyncio.to_thread(self._store.fill, self._collection, self._names, self._made)

    async def _vectors(self, waiting: Sequence[Unencoded]) -> list[PackedVectors]:
        with urgently():
            return await (await Encoder.load(self._models, self._names)).vectors(waiting)
