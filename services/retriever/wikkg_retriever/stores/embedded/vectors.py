"""The passages' single vectors and sparse weights, in the order in which they were encoded."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numkong
import numpy as np
from numpy.typing import NDArray

from wikkg_retriever.stores.codec import POOLED, SPARSE_ENTRY
from wikkg_retriever.stores.postings import Arrays, Keys, invert, runs_of
from wikkg_runtime.models import Floats, SparseVector

# HNSW's links for each vector, and how widely it searches for them and for a query.
_LINKS, _BUILDING_REACH, _LEAST_REACH = 16, 200, 600


class StoredVectors(NamedTuple):
    key: int
    passage: int
    pooled: bytes | None
    sparse: bytes | None


class VectorSegment:
    def __init__(self, arrays: Arrays) -> None:
        self.arrays, self.keys, self.pooled = arrays, arrays["keys"], arrays["pooled"]

    @classmethod
    def build(cls, passages: Sequence[StoredVectors]) -> Self:
        keys, owners, pooled, sparse = zip(*passages, strict=True)
        entries = np.frombuffer(b"".join(filter(None, sparse)), SPARSE_ENTRY)
        sizes = [len(weights or b"") // SPARSE_ENTRY.itemsize for weights in sparse]
        runs, order = invert(entries["term"])
        vectors = np.frombuffer(b"".join(filter(None, pooled)), POOLED)
        return cls(
            runs
            | {
                "keys": np.array(keys, np.int64),
                "passages": np.array(owners, np.int64),
                "pooled": vectors.reshape(len(keys), len(vectors) // len(keys)),
                "rows": np.repeat(np.arange(len(keys), dtype=np.int32), sizes)[order],
                "weights": entries["weight"][order],
            }
        )

    def products(self, vector: Floats, rows: NDArray[np.intp]) -> Floats:
        is_most = 4 * len(rows) > len(self.keys)  # then picking them out costs more than it saves
        vectors = self.pooled if is_most else self.pooled[rows]
        products = np.asarray(numkong.dot(vectors, vector.astype(POOLED)[None]), np.float32).ravel()
        return products[rows] if is_most else products

    def sparse_products(self, query: SparseVector) -> Floats:
        rows, weights = self.arrays["rows"], self.arrays["weights"]
        scores = np.zeros(len(self.keys), np.float32)
        for weight, (a, b) in zip(query.weights, runs_of(self.arrays, query.terms), strict=True):
            scores[rows[a:b]] += weight * weights[a:b]
        return scores


class NeighbourGraph:
    """USearch's HNSW over the vectors whose keys are up to `last`."""

    def __init__(self, index: Any, last: int) -> None:
        self._index, self.last = index, last

    @classmethod
    def new(cls, dimensions: int) -> Self:
        from usearch.index import Index

        shape: dict[str, Any] = {"connectivity": _LINKS, "expansion_add": _BUILDING_REACH}
        return cls(Index(ndim=dimensions, metric="ip", dtype="f16", **shape), 0)

    @classmethod
    def open(cls, path: Path, last: int, *, to_change: bool = False) -> Self:
        """Unless it is to be changed, it is mapped and not read."""
        from usearch.index import Index

        reach = {"expansion_add": _BUILDING_REACH, "expansion_search": _LEAST_REACH}
        index = Index.restore(path, view=not to_change, enable_key_lookups=to_change, **reach)
        if index is None:
            raise ValueError("it is damaged")
        return cls(index, last)

    @property
    def keys(self) -> Keys:
        return np.sort(np.asarray(self._index.keys).astype(np.int64))

    def nearest(self, vector: Floats, count: int) -> tuple[Keys, Floats]:
        found = self._index.search(vector, count, threads=1)
        return found.keys.astype(np.int64), 1 - found.distances

    def add(self, keys: Keys, vectors: NDArray[np.float16]) -> None:
        self._index.add(keys.astype(np.uint64), vectors)
        self.last = max(self.last, int(keys.max()))

    def erase(self, keys: Keys) -> None:
        """A removed vector stays in the file until its slot is used again, so noise takes each."""
        self._index.remove(keys.astype(np.uint64))
        noise = np.random.default_rng().normal(scale=1e-3, size=(len(keys), self._index.ndim))
        self.add(keys, noise.astype(POOLED))

    def save(self, path: Path) -> None:
        self._index.save(path)
