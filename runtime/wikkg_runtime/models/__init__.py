"""Model hosts: the Protocols that services depend on, and `Models`, which provides them."""

from wikkg_runtime.models.cache import CachedEmbedder
from wikkg_runtime.models.catalogue import Models, building
from wikkg_runtime.models.protocols import (
    DenseEncoder,
    Embedder,
    Floats,
    NliModel,
    Reading,
    Reranker,
    SpanReader,
    SparseEncoder,
    SparseVector,
    Tokenizing,
    Verdict,
    Writer,
    Written,
)

__all__ = [
    "CachedEmbedder",
    "DenseEncoder",
    "Embedder",
    "Floats",
    "Models",
    "NliModel",
    "Reading",
    "Reranker",
    "SpanReader",
    "SparseEncoder",
    "SparseVector",
    "Tokenizing",
    "Verdict",
    "Writer",
    "Written",
    "building",
]
