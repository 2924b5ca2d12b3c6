"""Scores candidates by their stored vectors, which is the same in every store."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from wikkg_retriever.records import PassageRef
from wikkg_retriever.scoring import token_vectors
from wikkg_retriever.stores.codec import POOLED, SPARSE_ENTRY, PackedVectors
from wikkg_runtime.models import Floats, SparseVector


class CandidateVectors(ABC):
    def __init__(self) -> None:
        self._vectors: dict[PassageRef, PackedVectors | None] = {}

    @abstractmethod
    def _read_vectors(self, refs: Sequence[PassageRef]) -> Sequence[PackedVectors | None]:
        """Return None for a passage that is not encoded yet."""

    def are_encoded(self, refs: Sequence[PassageRef]) -> list[bool]:
        if new := [ref for ref in refs if ref not in self._vectors]:
            self._vectors.update(zip(new, self._read_vectors(new), strict=True))
        return [self._vectors[ref] is not None for ref in refs]

    def adopt(self, vectors: Mapping[PassageRef, PackedVectors]) -> None:
        self._vectors.update(vectors)

    def products(self, vector: Floats, refs: Sequence[PassageRef]) -> Floats:
        nothing = bytes(len(vector) * POOLED.itemsize)
        blobs = (blob or nothing for blob in self._blobs("pooled", refs))
        pooled = np.frombuffer(b"".join(blobs), POOLED).astype(np.float32)
        # einsum, unlike BLAS, gives a row the same result wherever it stands in the matrix.
        products: Floats = np.einsum("ij,j->i", pooled.reshape(len(refs), len(vector)), vector)
        return products

    def maxsim(self, tokens: Floats, refs: Sequence[PassageRef]) -> Floats:
        blobs, best = (
            self._blobs("token_vectors", refs),
            np.zeros((len(refs), len(tokens)), np.float32),
        )
        best[list(map(bool, blobs))] = token_vectors.maxsim(tokens, [*filter(None, blobs)])
        return best

    def sparse_products(self, weights: SparseVector, refs: Sequence[PassageRef]) -> Floats:
        blobs = self._blobs("sparse", refs)
        entries = np.frombuffer(b"".join(blobs), SPARSE_ENTRY)
        rows = np.repeat(np.arange(len(refs)), [len(it) // SPARSE_ENTRY.itemsize for it in blobs])
        shared = np.isin(entries["term"], weights.terms)
        asked = weights.weights[weights.terms.searchsorted(entries["term"][shared])]
        products = np.bincount(rows[shared], asked * entries["weight"][shared], len(refs))
        return products.astype(np.float32)

    def _blobs(self, field: str, refs: Sequence[PassageRef]) -> list[bytes]:
        self.are_encoded(refs)
        return [getattr(self._vectors[ref], field, None) or b"" for ref in refs]
