"""The passages' single vectors and sparse weights, in the order in which they were encoded."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numkong
import numpy as np
from numpy.typing import NDArray

from wikkg_retriever.stores.codec import POOLED, SPARSE_ENTRY
from wikkg_retriever.stores.postings import Arrays, invert, runs_of
from wikkg_runtime.models import Floats, SparseVector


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

    def products(self, vector: Floats, rows: NDArray[np.intp] | None = None) -> Floats:
        if rows is not None and 4 * len(rows) > len(self.keys):
            return self.products(vector)[rows]  # picking them out would cost more than it saves
        vectors = self.pooled if rows is None else self.pooled[rows]
        return np.asarray(numkong.dot(vectors, vector.astype(POOLED)[None]), np.float32).ravel()

    def sparse_products(self, query: SparseVector) -> Floats:
        rows, weights = self.arrays["rows"], self.arrays["weights"]
        scores = np.zeros(len(self.keys), np.float32)
        for weight, (a, b) in zip(query.weights, runs_of(self.arrays, query.terms), strict=True):
            scores[rows[a:b]] += weight * weights[a:b]
        return scores
