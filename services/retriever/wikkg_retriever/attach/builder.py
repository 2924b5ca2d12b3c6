"""Builds a PLAID index and Lucene indexes of a corpus, with those libraries' own indexers."""

import asyncio
import json
import os
import random
import shutil
import subprocess
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from wikkg.errors import FailedPrecondition, WikKGError
from wikkg.v1.collection_pb2 import Document, Encoders
from wikkg_retriever.attach.checks import check_is_colbert
from wikkg_retriever.attach.indexes import Given, new_collection, seal
from wikkg_retriever.ingest.catalogue import new_encoders
from wikkg_retriever.ingest.passages import cut
from wikkg_retriever.ingest.splitter import Splitter
from wikkg_retriever.records import NONE
from wikkg_retriever.stores.attached import attachment, colbert_library, java
from wikkg_retriever.stores.attached.lucene import impacts
from wikkg_runtime.models import DenseEncoder, Floats, Models, SparseEncoder
from wikkg_runtime.models.tokenizer import read_vocabulary
from wikkg_runtime.settings import Settings
from wikkg_runtime.text.languages import require_english

# All that ColBERT reads. A record stays one passage if it can, as published runs have it.
_POSITIONS, _SPECIAL_TOKENS = 512, 3
# ColBERTv2's published setting, and colbert-ai's default number of rounds.
_BITS, _KMEANS_ROUNDS = 2, 4
# colbert-ai asks for more centroids than a smaller corpus has tokens.
_FEWEST_TOKENS = 1000
_AT_ONCE = 32

# Takes what is being done, to how many passages so far, and of how many.
Progress = Callable[[str, int, int], None]


async def build(
    settings: Settings, name: str, asked: Encoders, corpus: Iterable[Document], tell: Progress
) -> None:
    if (asked.dense or settings.dense_model).lower() != NONE:
        colbert_library.check_installed()
    java.check_installed()
    models = Models(settings)
    with new_collection(settings, name) as (folder, passages):
        names = new_encoders(settings, asked)
        require_english(names.language, "--engine plaid")
        dense = None if names.dense == NONE else await models.dense(names.dense)
        sparse = None if names.sparse == NONE else await models.sparse(names.sparse)
        if dense:
            check_is_colbert(names.dense, dense)
        counters = [model.count_tokens for model in (dense, sparse) if model]
        room = _POSITIONS - _SPECIAL_TOKENS
        passages.add(corpus, lambda document: cut(document, Splitter(counters, room)))
        ids, texts = passages.lucene_ids(), [" ".join(parts).strip() for parts in passages.texts()]
        if not any(texts):
            raise FailedPrecondition("The corpus is empty. Give one that has text.")
        if dense and sum(map(dense.count_tokens, texts[:1000])) < _FEWEST_TOKENS:
            raise FailedPrecondition(
                f"PLAID cannot cluster a corpus of under {_FEWEST_TOKENS:,} tokens. Leave out "
                "--engine plaid: the default engine takes any size."
            )

        given = Given(None, [folder / "bm25"])
        records = ({"id": id, "contents": text} for id, text in zip(ids, texts, strict=True))
        _index_in_lucene(folder / "bm25", records, "JsonCollection", "-storeRaw")
        if sparse:
            vectors = await _impacts_of(texts, sparse, names.sparse, tell)
            weighted = (
                {"id": id, "vector": weights} for id, weights in zip(ids, vectors, strict=True)
            )
            options = "-impact", "-pretokenized"
            _index_in_lucene(folder / "splade", weighted, "JsonVectorCollection", *options)
            given = given._replace(lucene=[*given.lucene, folder / "splade"], sparse=names.sparse)
        if dense:
            lines = (f"{row}\t{' '.join(text.split()) or '.'}\n" for row, text in enumerate(texts))
            with (folder / "collection.tsv").open("w", encoding="utf-8") as file:
                file.writelines(lines)
            final = attachment.folder_of(settings.home, name) / "collection.tsv"
            feed = _Feed(dense, asyncio.get_running_loop(), tell)
            await asyncio.to_thread(
                _index_in_plaid, folder / "plaid", texts, names.dense, final, feed
            )
            given = given._replace(plaid=folder / "plaid", dense=names.dense)
        await seal(settings, models, name, folder, passages, given)


async def _impacts_of(
    texts: Sequence[str], model: SparseEncoder, name: str, tell: Progress
) -> Iterable[dict[str, int]]:
    vectors, vocabulary = [], read_vocabulary(name)
    for first in range(0, len(texts), _AT_ONCE):
        vectors += await model.encode(texts[first : first + _AT_ONCE])
        tell("Weighing terms", len(vectors), len(texts))
    return (impacts(vector, vocabulary) for vector in vectors)


def _index_in_lucene(
    folder: Path, records: Iterable[dict[str, Any]], kind: str, *options: str
) -> None:
    (source := folder.with_suffix(".input")).mkdir()
    with (source / "records.jsonl").open("w", encoding="utf-8") as file:
        file.writelines(json.dumps({"contents": ""} | record) + "\n" for record in records)
    # In a process of its own, since it logs to standard output.
    command = [java.check_installed().java, "-cp", java.jar(), "io.anserini.index.IndexCollection"]
    arguments = ["-collection", kind, "-input", source, "-index", folder, "-threads", "1", *options]
    run = subprocess.run(list(map(str, command + arguments)), capture_output=True, text=True)
    shutil.rmtree(source)
    if run.returncode:
        raise WikKGError(f"Anserini's indexer failed: {run.stderr.strip().splitlines()[:1]}.")


class _Feed:
    """Gives colbert-ai's indexer our encoder's vectors. Its own does not load on transformers 5."""

    def __init__(
        self, model: DenseEncoder, loop: asyncio.AbstractEventLoop, tell: Progress
    ) -> None:
        self._model, self._loop, self._tell = model, loop, tell
        self.total = 0
        # A small corpus is all in the sample that trains the centroids, and need not be redone.
        self._known: dict[str, Floats] = {}
        self._done = 0

    def encode_passages(self, texts: list[str]) -> tuple[Any, list[int]]:
        import torch

        vectors = {text: self._known[text] for text in texts if text in self._known}
        missing = list(set(texts) - vectors.keys())
        for first in range(0, len(missing), _AT_ONCE):
            batch = missing[first : first + _AT_ONCE]
            work = self._model.encode_passages(batch, _POSITIONS)
            encoded = asyncio.run_coroutine_threadsafe(work, self._loop).result()
            vectors.update(
                zip(batch, (tokens.astype(np.float16) for tokens in encoded), strict=True)
            )
            self._done += len(batch)
            self._tell("Encoding", self._done, max(self._done, self.total))
        if len(texts) == self.total:
            self._known = vectors
        joined = np.concatenate([vectors[text] for text in texts], dtype=np.float32)
        return torch.from_numpy(joined), [len(vectors[text]) for text in texts]


def _index_in_plaid(folder: Path, texts: list[str], model: str, tsv: Path, feed: _Feed) -> None:
    colbert_library.prepare()
    import faiss
    import torch
    from colbert.data import Collection
    from colbert.indexing import collection_indexer
    from colbert.indexing.index_saver import IndexSaver
    from colbert.infra import ColBERTConfig

    def cluster(dimensions: int, count: int, rounds: int, sample: Any) -> torch.Tensor:
        kmeans = faiss.Kmeans(dimensions, count, niter=rounds, min_points_per_centroid=1, seed=123)
        kmeans.train(sample[0][0].float().numpy())
        return torch.from_numpy(kmeans.centroids)

    folder.mkdir()
    config = ColBERTConfig(
        checkpoint=model,
        collection=os.fspath(tsv),
        index_path=os.fspath(folder),
        dim=feed.encode_passages(texts[:1])[0].shape[1],
        doc_maxlen=_POSITIONS,
        nbits=_BITS,
        kmeans_niters=_KMEANS_ROUNDS,
    )
    feed.total = len(texts)
    # Its constructor would load its own model, and its k-means writes to standard output.
    indexer = object.__new__(collection_indexer.CollectionIndexer)
    vars(indexer).update(config=config, verbose=0, rank=0, nranks=1, use_gpu=False)
    vars(indexer).update(collection=Collection(data=texts), encoder=feed, saver=IndexSaver(config))
    collection_indexer.compute_faiss_kmeans = cluster
    random.seed(0)
    torch.manual_seed(0)
    indexer.run([])
