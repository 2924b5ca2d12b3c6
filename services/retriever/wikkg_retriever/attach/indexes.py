"""Makes a collection of indexes that exist, once they have been checked against its passages."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wikkg.errors import FailedPrecondition, InvalidArgument, WikKGError
from wikkg.v1.collection_pb2 import Document
from wikkg_retriever.attach import checks
from wikkg_retriever.attach.passages import Passages
from wikkg_retriever.ingest.passages import uncut
from wikkg_retriever.records import NONE
from wikkg_retriever.stores.attached import attachment, colbert_library, java, lucene, plaid
from wikkg_retriever.stores.attached.attachment import Attachment, Pinned
from wikkg_retriever.stores.attached.lucene import LuceneIndex
from wikkg_retriever.stores.attached.plaid import PlaidIndex
from wikkg_retriever.stores.factory import open_store
from wikkg_runtime.models import Models
from wikkg_runtime.models.hub import locate
from wikkg_runtime.settings import Settings, canonical_name

Watch = Callable[[Iterable[Document]], Iterable[Document]]


class Given(NamedTuple):
    plaid: Path | None
    lucene: Sequence[Path]
    # Empty: the model that the PLAID index names, and the usual SPLADE.
    dense: str = ""
    sparse: str = ""


@contextmanager
def new_collection(settings: Settings, name: str) -> Iterator[tuple[Path, Passages]]:
    """Yield the folder and the passages of a collection that appears if the block succeeds."""
    folder = attachment.folder_of(settings.home, name)
    with closing(open_store(settings)) as store, attachment.staged(folder) as staging:
        if (folder / attachment.MANIFEST).exists() or name in store.names():
            raise FailedPrecondition(
                f"There is a collection {name!r} already. Drop it, or choose another name."
            )
        with closing(attachment.open_passages(staging, settings.lock_timeout_seconds)) as own:
            yield staging, Passages(own)


async def attach_indexes(
    settings: Settings,
    name: str,
    given: Given,
    corpus: Iterable[Document] | None,
    fallback: Iterable[Document] | None,
    watch: Watch,
) -> None:
    """Each document is one passage. They are the corpus's, else Lucene's, else the fallback's."""
    if given.plaid:
        colbert_library.check_installed()
    if given.lucene:
        java.check_installed()
    with new_collection(settings, name) as (folder, passages):
        indexes = sorted(_by_channel(given).values(), key=lambda index: index.holds_impacts)
        kept = (index.documents() for index in indexes if index.keeps_texts())
        if (corpus := corpus or next(kept, fallback)) is None:
            raise InvalidArgument(
                "The indexes do not hold their passages' texts. Give the corpus that they were "
                "built from with --corpus."
            )
        passages.add(watch(corpus), uncut)
        if not passages.refs:
            raise FailedPrecondition("The corpus is empty. Give the one that was indexed.")
        await seal(settings, Models(settings), name, folder, passages, given)


async def seal(
    settings: Settings, models: Models, name: str, folder: Path, passages: Passages, given: Given
) -> None:
    """Check the indexes against the passages, and record them in the collection's folder."""
    pinned, dense, sparse = {}, NONE, NONE
    for channel, index in _by_channel(given).items():
        numbers = checks.doc_numbers(index, passages)
        if index.holds_impacts:
            sparse = given.sparse or settings.splade_model
            if sparse == NONE:
                raise InvalidArgument(
                    f"{index.folder} holds impacts. Name its model with --sparse."
                )
            model = await models.sparse(sparse, exact=True)
            await checks.check_impacts(index, passages, numbers, sparse, model)
        else:
            checks.check_words(index, passages, numbers)
        np.save(attachment.doc_numbers_file(folder, channel), numbers)
        pinned[channel] = _pin(folder, index.folder, lucene.digest(index.folder))
    if given.plaid:
        vectors = PlaidIndex(given.plaid)
        dense = given.dense or _checkpoint(vectors, settings)
        await checks.check_vectors(vectors, passages, dense, await models.dense(dense, exact=True))
        pinned["colbert"] = _pin(folder, given.plaid, plaid.digest(given.plaid))
    Attachment(name, dense, sparse, pinned).write(folder)


def _by_channel(given: Given) -> dict[str, LuceneIndex]:
    indexes = [LuceneIndex(path) for path in given.lucene]
    channels = {"splade" if index.holds_impacts else "bm25": index for index in indexes}
    if len(channels) < len(indexes):
        raise InvalidArgument("Give at most one Lucene index for BM25, and one of impacts.")
    if given.sparse and "splade" not in channels:
        raise InvalidArgument("No index given holds SPLADE's impacts. Leave out --sparse.")
    return channels


def _checkpoint(index: PlaidIndex, settings: Settings) -> str:
    """An index may name a folder of the machine that built it. The checks judge the default."""
    named = canonical_name(str(index.config.get("checkpoint")))
    try:
        locate(named)
    except WikKGError:
        return settings.dense_model
    return named


def _pin(folder: Path, index: Path, digest: str | None) -> Pinned:
    path = index.relative_to(folder) if index.is_relative_to(folder) else index
    return Pinned(str(path), digest or "")
