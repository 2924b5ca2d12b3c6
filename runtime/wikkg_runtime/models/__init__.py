"""Model hosts: the Protocols that services depend on, and `Models`, which provides them."""

from wikkg_runtime.models.catalogue import Models
from wikkg_runtime.models.hub import ModelRefused
from wikkg_runtime.models.protocols import (
    DenseEncoder,
    Embedder,
    Floats,
    NliModel,
    SparseEncoder,
    SparseVector,
    Verdict,
    Writer,
    Written,
)

__all__ = [
    "DenseEncoder",
    "Embedder",
    "Floats",
    "ModelRefused",
    "Models",
    "NliModel",
    "SparseEncoder",
    "SparseVector",
    "Verdict",
    "Writer",
    "Written",
]
