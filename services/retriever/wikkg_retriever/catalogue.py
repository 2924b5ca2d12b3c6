"""Creates collections and changes their encoders."""

import asyncio
from collections.abc import AsyncIterator

from wikkg.errors import FailedPrecondition
from wikkg.v1.collection_pb2 import Encoders
from wikkg_retriever.encoding import Encoder
from wikkg_retriever.records import NONE, EncoderNames
from wikkg_retriever.store import NoSuchCollection, Store
from wikkg_runtime.models import ModelRefused, Models
from wikkg_runtime.models.hub import canonical_name
from wikkg_runtime.settings import Settings

_DOCUMENTS_AT_ONCE = 16


class Catalogue:
    def __init__(self, store: Store, models: Models, settings: Settings) -> None:
        self._store, self._models, self._settings = store, models, settings

    async def ensure(self, name: str, asked: Encoders) -> bool:
        """Create a collection, or check that the one there has the encoders asked for."""
        created = False
        try:
            await asyncio.to_thread(self._store.encoders, name)
        except NoSuchCollection:
            encoders, lack = await usable_encoders(self._models, self._settings, asked)
            description = lack and f"{lack} `wikkg collection reindex --sparse MODEL` adds one."
            created = await asyncio.to_thread(self._store.create, name, encoders, description)
        present = await asyncio.to_thread(self._store.encoders, name)
        if _with(present, asked) != present:
            raise FailedPrecondition(
                f"The collection {name!r} has the encoders dense={present.dense} and "
                f"sparse={present.sparse}. Change them with `wikkg collection reindex {name}`."
            )
        return created

    async def reindex(self, name: str, asked: Encoders) -> AsyncIterator[int]:
        """Encode every document anew, yielding how many are done, then switch over at once."""
        store = self._store
        present = await asyncio.to_thread(store.encoders, name)
        if (wanted := _with(present, asked)) == present:
            return
        encoder = await Encoder.load(self._models, wanted)
        # Documents that are written meanwhile have the old encoders, and need another round.
        while True:
            done, after = await asyncio.to_thread(store.begin_reindex, name, wanted), ""
            yield done
            while batch := await asyncio.to_thread(store.unstaged, name, after, _DOCUMENTS_AT_ONCE):
                found = await asyncio.to_thread(store.read, name, batch)
                documents = [document for document, _ in found]
                encoded = await encoder.documents(documents, [earlier for _, earlier in found])
                await asyncio.to_thread(store.stage, name, [*zip(documents, encoded, strict=True)])
                done, after = done + len(batch), batch[-1]
                yield done
            if await asyncio.to_thread(store.finish_reindex, name, wanted):
                return


async def usable_encoders(
    models: Models, settings: Settings, asked: Encoders
) -> tuple[EncoderNames, str]:
    """Load the models first, so that no collection is left behind that cannot be filled."""
    defaults = settings.dense_model, settings.sparse_model
    names = _with(EncoderNames(*map(_canonical, defaults)), asked)
    without_sparse = names._replace(sparse=NONE)
    await Encoder.load(models, without_sparse)
    try:
        await Encoder.load(models, names)
    except ModelRefused:
        if asked.sparse or "sparse_model" in settings.model_fields_set:
            raise
        return without_sparse, f"Created without SPLADE, because the hub refused {names.sparse}."
    return names, ""


def _with(names: EncoderNames, asked: Encoders) -> EncoderNames:
    return EncoderNames(
        _canonical(asked.dense) or names.dense, _canonical(asked.sparse) or names.sparse
    )


def _canonical(model: str) -> str:
    return NONE if model.lower() == NONE else canonical_name(model)
