"""Measures a search of a million passages against one of 100,000, and what the neighbours miss.

    python benchmarks/scale.py SHARED OUT [million] [neighbours] [opensearch]

Both collections are made of the `nq` and `fiqa` collections that `speed.py SHARED OUT PEERS search`
left. Copies have noise on their vectors, and other words in place of the rare ones. `opensearch`
needs WIKKG_OPENSEARCH_URL. It needs Linux, an idle machine and 10 GB of disk.
"""

import asyncio
import hashlib
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import count, islice
from pathlib import Path

import numpy as np
import psutil
from timing import (
    by_turns,
    describe_machine,
    judged_questions,
    percentiles,
    ratios,
    serving,
    table,
    timed,
    wikkg,
)

from wikkg.messages import make_filter
from wikkg.v1.collection_pb2 import Document, Passage
from wikkg_retriever.records import EVERY_DOCUMENT, EncodedDocument, EncodedPassage, Whole
from wikkg_retriever.scoring import token_vectors
from wikkg_retriever.scoring.terms import BREAK
from wikkg_retriever.stores.factory import open_store
from wikkg_retriever.stores.postings import among
from wikkg_retriever.stores.protocols import Store
from wikkg_runtime.models import Models
from wikkg_runtime.settings import Settings, load_settings

_SIZES, _ON_OPENSEARCH = (100_000, 1_000_000), 20_000
_QUERIES, _ONE_OFFS, _AT_ONCE = 150, 5, 2000
# A word is rare if it is in this few of the real passages. About a tenth of the text is.
_RARE = 3
# For each dimension. A copy's cosine with its original is then 0.91.
_NOISE = 0.04
# A copy keeps only so many of its token vectors, or a million would fill 10 GB.
_TOKEN_BYTES = 66 * 64
_SHELVES = {"None": 0, "A tenth": 10, "A thousandth": 1000}


def _embedded(home: Path) -> closing[Store]:
    return closing(open_store(Settings(home=home, opensearch_url=None)))


class Benchmark:
    def __init__(self, shared: Path, out: Path) -> None:
        self.out = out
        self.queries = [it.text for it in judged_questions(shared / "data/beir/nq")[0][:_QUERIES]]
        with _embedded(out / "home") as store:
            self.encoders = store.encoders("nq")
            self.real = [
                whole
                for name in ("nq", "fiqa")
                for whole in store.read(
                    name, [it.id for it in store.documents(name, EVERY_DOCUMENT, "", 10_000)]
                )
            ]

    def million(self) -> None:
        homes, rows = {f"{size:,}": self._home(size) for size in _SIZES}, []
        once, peaks = by_turns(
            {size: partial(wikkg, home, "search") for size, home in homes.items()},
            self.queries[:_ONE_OFFS],
        )
        with ExitStack() as stack:
            served = {size: stack.enter_context(serving(home)) for size, home in homes.items()}
            times, _ = by_turns({n: it.client.search for n, it in served.items()}, self.queries)
            for size, home in homes.items():
                memory = psutil.Process(served[size].process.pid).memory_info()
                disk = [
                    sum(path.stat().st_size for path in home.glob(pattern)) / 1e9
                    for pattern in ("retriever.sqlite", "retriever.index/*")
                ]
                rows.append(
                    [
                        size,
                        percentiles(times[size]),
                        f"{np.median(once[size]) / 1000:.1f} s",
                        f"{max(ran.peak_gb for ran in peaks[size]):.2f} GB",
                        f"{(memory.rss - memory.shared) / 1e9:.2f} + {memory.shared / 1e9:.2f} GB",
                        "{:.1f} + {:.2f} GB".format(*disk),
                    ]
                )
        small = wikkg(self.out / "home", "search", self.queries[0], "-c", "fiqa").peak_gb
        rows.append(
            ["Ratio", *(ratios(*reversed(it.values())) for it in (times, once)), "", "", ""]
        )
        header = ["Passages", "Default search", "One-off", "Its peak", "A server, own + mapped"]
        table([*header, "Record + index"], rows)
        print(f"A one-off search of a thousand passages peaks at {small:.2f} GB.\n")

    def neighbours(self) -> None:
        for size in _SIZES:
            with _embedded(self._home(size)) as store:
                self._recall(store, size)

    def opensearch(self) -> None:
        settings = load_settings(opensearch_prefix=f"scale{os.getpid()}")
        assert settings.opensearch_url, "set WIKKG_OPENSEARCH_URL"
        with closing(open_store(settings)) as store:
            try:
                self._fill(store, _ON_OPENSEARCH)
                self._recall(store, _ON_OPENSEARCH)
            finally:
                store.drop("default")

    def _home(self, size: int) -> Path:
        with _embedded(home := self.out / f"scale-{size}") as store:
            if "default" not in store.names():
                self._fill(store, size)
        return home

    def _fill(self, store: Store, size: int) -> None:
        store.create("default", self.encoders)
        began, copies = time.perf_counter(), self._copies(size)
        while batch := list(islice(copies, _AT_ONCE)):
            store.put("default", batch, replace=False)
        stored = time.perf_counter()
        store.tidy("default")
        indexed = time.perf_counter()
        print(f"{size:,}: stored in {stored - began:.0f} s, indexed in {indexed - stored:.0f} s")

    def _copies(self, passages: int) -> Iterator[Whole]:
        every = [passage for _, encoded in self.real for passage in encoded.passages]
        terms, holders = np.unique(
            np.concatenate([np.unique(it.terms) for it in every]), return_counts=True
        )
        rare = terms[(holders <= _RARE) & (terms != BREAK)]
        are_rare = {id(it): among(it.terms, rare) for it in every}
        number, vectors = count(), self._vectors()
        for copy in count():
            other = np.uint64(int.from_bytes(hashlib.md5(b"%d" % copy).digest()[:8]) * bool(copy))
            for original, encoded in self.real:
                made = Document(id=f"{next(number):07}", title=original.title)
                made.metadata.update({f"of{n}": int(made.id) % n for n in _SHELVES.values() if n})
                copies: list[EncodedPassage] = []
                for it in encoded.passages:
                    passage = Passage()
                    passage.CopyFrom(it.passage)
                    # With a number of its own, it is not collapsed into its original.
                    passage.id, passage.text = f"{made.id}#{len(copies)}", f"{passage.text} {copy}"
                    terms = it.terms ^ other * are_rare[id(it)]
                    tokens = (it.token_vectors or b"")[:_TOKEN_BYTES]
                    copies.append(
                        replace(
                            it,
                            passage=passage,
                            terms=terms,
                            token_vectors=tokens,
                            pooled=next(vectors),
                        )
                    )
                yield made, EncodedDocument(self.encoders, copies)
                if (passages := passages - len(copies)) <= 0:
                    return

    def _vectors(self) -> Iterator[np.ndarray]:
        real = np.array([it.pooled for _, encoded in self.real for it in encoded.passages])
        for copy in count():
            noisy = real + np.random.default_rng(copy).normal(0, _NOISE * bool(copy), real.shape)
            yield from (noisy / np.linalg.norm(noisy, axis=1, keepdims=True)).astype(np.float32)

    def _recall(self, store: Store, size: int) -> None:
        size = store.describe("default").passages
        vectors = np.array([*islice(self._vectors(), size)], np.float16).astype(np.float32)
        lengths = [len(encoded.passages) for _, encoded in self.real]
        refs = ((n, at) for n in count() for at in range(lengths[n % len(lengths)]))
        documents, ordinals = np.array([*islice(refs, size)]).T
        queries, rows = self._encoded_queries(), []
        products = vectors @ np.transpose(queries)
        for label, shelves in _SHELVES.items():
            filters = [make_filter(f"of{shelves}", 0)] if shelves else []
            passing = np.flatnonzero(documents % (shelves or 1) == 0)
            with store.view("default", filters) as view:
                times, found = timed(partial(view.nearest, depth=100), queries)
            kept = [
                (f"{documents[row]:07}", ordinals[row]) in candidates
                for candidates, scores in zip(found, products.T, strict=True)
                for row in passing[np.argpartition(-scores[passing], 10)[:10]]
            ]
            rows.append([label, f"{np.mean(kept):.3f}", percentiles(times)])
        table([f"Filter, on {size:,}", "Of the exact top ten", "Time"], rows)

    def _encoded_queries(self) -> Sequence[np.ndarray]:
        async def encode() -> list[np.ndarray]:
            model = await Models(Settings()).dense(self.encoders.dense)
            return list(map(token_vectors.pool, await model.encode_queries(self.queries)))

        return asyncio.run(encode())


if __name__ == "__main__":
    describe_machine()
    benchmark = Benchmark(*(Path(argument).absolute() for argument in sys.argv[1:3]))
    for part in sys.argv[3:] or ("million", "neighbours"):
        getattr(benchmark, part)()
