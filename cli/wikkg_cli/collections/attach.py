"""Makes collections on PLAID and Lucene indexes. It writes to the home, and calls no server."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from wikkg.errors import InvalidArgument, NotFound
from wikkg.v1.collection_pb2 import Collection, Document, Encoders
from wikkg_cli.collections.corpora import read_corpus
from wikkg_cli.index.run import IndexOptions
from wikkg_cli.terminal import Meter, meter
from wikkg_retriever.attach import builder
from wikkg_retriever.attach.indexes import Given, attach_indexes
from wikkg_retriever.stores.attached import plaid
from wikkg_retriever.stores.factory import open_store
from wikkg_runtime.settings import Settings


def attach(settings: Settings, name: str, given: Given, corpus: Path | None) -> Collection:
    _refuse_remote(settings)
    if not (given.plaid or given.lucene):
        raise InvalidArgument("Name an index to attach, with --plaid or --lucene.")
    if given.dense and not given.plaid:
        raise InvalidArgument("--dense names the encoder of a PLAID index. Add --plaid.")
    for path in filter(None, [given.plaid, *given.lucene, corpus]):
        if not path.exists():
            raise NotFound(f"There is no file or folder {path}. Check the path.")
    # A TSV that the PLAID index names has only row numbers, where Lucene may have the real ids.
    named = plaid.read_config(given.plaid).get("collection") if given.plaid else None
    fallback = read_corpus(settings, Path(str(named))) if _is_file(named) else None
    documents = read_corpus(settings, corpus) if corpus else None
    asyncio.run(attach_indexes(settings, name, given, documents, fallback, _watched))
    return _describe(settings, name)


def build(settings: Settings, paths: Sequence[Path], options: IndexOptions) -> Collection:
    _refuse_remote(settings)
    if options.prune or options.replace or options.source:
        raise InvalidArgument(
            "--engine plaid builds a collection once, so --prune, --replace and --source do not "
            "apply. Leave them out."
        )
    corpora = [read_corpus(settings, path) for path in paths]

    def documents() -> Iterator[Document]:
        for document in _watched(document for corpus in corpora for document in corpus):
            document.metadata.update(options.metadata)
            yield document

    with ExitStack() as stack:
        meters: dict[str, Meter] = {}

        def tell(doing: str, done: int, total: int) -> None:
            if doing not in meters:
                stack.close()
                meters[doing] = stack.enter_context(meter(doing, "passages"))
            meters[doing].show(done, done / total)

        asked = Encoders(dense=options.dense, sparse=options.sparse, language=options.language)
        asyncio.run(builder.build(settings, options.collection, asked, documents(), tell))
    return _describe(settings, options.collection)


def _refuse_remote(settings: Settings) -> None:
    if settings.address:
        raise InvalidArgument(
            "Indexes are attached and built only locally, never through a gateway. Run this "
            "where the retriever runs, with its WIKKG_HOME and without an address."
        )


def _is_file(named: object) -> bool:
    """colbert-ai records a path, or else the first of the passages that it was handed."""
    return isinstance(named, str) and named.endswith(".tsv") and Path(named).is_file()


def _watched(documents: Iterable[Document]) -> Iterator[Document]:
    with meter("Reading", "documents") as progress:
        for count, document in enumerate(documents, 1):
            if count % 100 == 0:
                progress.show(count, 0)
            yield document


def _describe(settings: Settings, name: str) -> Collection:
    with closing(open_store(settings)) as store:
        return store.describe(name)
