"""Creates collections and changes their encoders and language."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from functools import partial

from wikkg.errors import FailedPrecondition
from wikkg.v1.collection_pb2 import Document, Encoders
from wikkg_retriever.ingest.encoder import Encoder
from wikkg_retriever.records import EVERY_DOCUMENT, NONE, EncoderNames
from wikkg_retriever.stores.protocols import NoSuchCollection, Store, TakenOver, until_fresh
from wikkg_runtime.models import Models
from wikkg_runtime.settings import ENGLISH_ONLY, Settings, canonical_name
from wikkg_runtime.text.analysers import ENGLISH, is_english
from wikkg_runtime.text.languages import detect_language, parse_language, require_english

_DOCUMENTS_AT_ONCE = 16
_ANY_SPLADE = "splade"


class Catalogue:
    def __init__(self, store: Store, models: Models, settings: Settings) -> None:
        self._store, self._models, self._settings = store, models, settings

    async def ensure(self, name: str, asked: Encoders) -> bool:
        """Create a collection, or check that the one there has the encoders asked for."""
        created = False
        try:
            await asyncio.to_thread(self._store.encoders, name)
        except NoSuchCollection:
            # The models load first, so that no collection is left behind that cannot be filled.
            encoder = await Encoder.load(self._models, new_encoders(self._settings, asked))
            created = await asyncio.to_thread(self._store.create, name, encoder.names)
        present = await asyncio.to_thread(self._store.encoders, name)
        if not _with(present, asked, self._settings).encodes_like(present):
            raise FailedPrecondition(
                f"The collection {name!r} has {present}. "
                f"Change that with `wikkg collection reindex {name}`."
            )
        return created

    async def adopt_language(self, name: str, documents: Sequence[Document]) -> str:
        """Let an empty collection take its first documents' language. Return a notice if it did."""

        def detect() -> str:
            settled = self._store.encoders(name).language or self._store.documents(
                name, EVERY_DOCUMENT, "", 1
            )
            return ENGLISH if settled else detect_language(document.text for document in documents)

        if (language := await asyncio.to_thread(detect)) == ENGLISH:
            return ""
        with suppress(TakenOver):  # another caller's first documents came at the same time
            async for _ in self.reindex(name, Encoders(language=language)):
                pass
        names = await asyncio.to_thread(self._store.encoders, name)
        return (
            f"The text is not English, so the collection {name!r} now has {names}. "
            f"If that is wrong: `wikkg collection reindex {name} --language CODE`."
        )

    async def reindex(self, name: str, asked: Encoders) -> AsyncIterator[int]:
        """Encode every document anew, yielding how many are done, then switch over at once."""
        store = self._store
        present = await asyncio.to_thread(store.encoders, name)
        if (wanted := _with(present, asked, self._settings)) == present:
            return
        encoder = await Encoder.load(self._models, wanted)
        # Documents that are written meanwhile have the old encoders, and need another round.
        while True:
            done, after = await asyncio.to_thread(store.begin_reindex, name, wanted), ""
            yield done
            while batch := await asyncio.to_thread(store.unstaged, name, after, _DOCUMENTS_AT_ONCE):
                await until_fresh(partial(self._stage, name, batch, encoder))
                done, after = done + len(batch), batch[-1]
                yield done
            if await asyncio.to_thread(store.finish_reindex, name, wanted):
                return

    async def _stage(self, name: str, ids: Sequence[str], encoder: Encoder) -> None:
        found = await asyncio.to_thread(self._store.read, name, ids)
        documents = [document for document, _ in found]
        analysed = await asyncio.to_thread(encoder.analyse, documents, found)
        wholes = list(zip(documents, analysed, strict=True))
        await encoder.encode([(old.title, it) for old, new in wholes for it in new.passages])
        await asyncio.to_thread(self._store.stage, name, wholes)


def new_encoders(settings: Settings, asked: Encoders) -> EncoderNames:
    defaults = map(_fold_none, (settings.dense_model, settings.sparse_model))
    return _with(EncoderNames(*defaults), asked, settings)


def _with(names: EncoderNames, asked: Encoders, settings: Settings) -> EncoderNames:
    language = parse_language(asked.language) or names.language
    if is_english(language) != is_english(names.language):
        names = _for_language(names, language, settings)
    dense, sparse = (_fold_none(canonical_name(model)) for model in (asked.dense, asked.sparse))
    if asked.sparse == _ANY_SPLADE:
        sparse = settings.splade_model if names.sparse == NONE else names.sparse
    for model in ENGLISH_ONLY & {dense, sparse}:
        require_english(language, f"The model {model}")
    return EncoderNames(dense or names.dense, sparse or names.sparse, language)


def _for_language(names: EncoderNames, language: str, settings: Settings) -> EncoderNames:
    """Swap the encoders that are the defaults for English, and keep those that were chosen."""
    dense, sparse, _ = names
    if is_english(language):
        dense = settings.dense_model if dense == settings.multilingual_model else dense
    else:
        if dense != NONE and dense in (settings.dense_model, *ENGLISH_ONLY):
            dense = settings.multilingual_model
        sparse = NONE if sparse in (settings.sparse_model, *ENGLISH_ONLY) else sparse
    return EncoderNames(_fold_none(dense), sparse)


def _fold_none(model: str) -> str:
    return NONE if model.lower() == NONE else model
