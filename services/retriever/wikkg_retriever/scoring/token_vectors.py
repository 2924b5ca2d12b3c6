"""Token vectors at four bits a dimension, and MaxSim over them."""

from collections.abc import Sequence

import numpy as np

from wikkg_runtime.models import Floats

_LEVELS = 15
_MIDDLE = _LEVELS / 2
# Keeps the similarities of the longest query within some tens of megabytes.
_PASSAGES_AT_ONCE = 8


def _layout(dimensions: int) -> np.dtype[np.void]:
    return np.dtype([("codes", np.uint8, dimensions // 2), ("scale", "<f2")])


def compress(vectors: Floats) -> bytes:
    """Pack unit vectors: two dimensions a byte, and a scale that gives back their unit length."""
    half = vectors.shape[1] // 2
    codes = np.rint(vectors / np.abs(vectors).max(axis=1, keepdims=True) * _MIDDLE + _MIDDLE)
    packed = np.empty(len(vectors), _layout(vectors.shape[1]))
    packed["codes"] = codes[:, :half] + 16 * codes[:, half:]
    packed["scale"] = 1 / np.linalg.norm(codes - _MIDDLE, axis=1)
    return packed.tobytes()


def is_sound(blob: bytes, dimensions: int) -> bool:
    if not blob or len(blob) % _layout(dimensions).itemsize:
        return False
    return bool(np.isfinite(np.frombuffer(blob, _layout(dimensions))["scale"]).all())


def pool(vectors: Floats) -> Floats:
    """Return the unit vector in the direction of the mean."""
    mean = vectors.mean(axis=0)
    pooled: Floats = mean / np.linalg.norm(mean)
    return pooled


def maxsim(query: Floats, passages: Sequence[bytes]) -> Floats:
    """Return each query token's highest similarity in each passage. A row's sum is MaxSim."""
    layout, half = _layout(query.shape[1]), query.shape[1] // 2
    # The codes are multiplied as they are. Their offset and scale are put right in the product.
    offsets = _MIDDLE * query.sum(axis=1, keepdims=True)
    best = np.empty((len(passages), len(query)), np.float32)
    for first in range(0, len(passages), _PASSAGES_AT_ONCE):
        block = passages[first : first + _PASSAGES_AT_ONCE]
        starts = np.cumsum([0, *map(len, block[:-1])]) // layout.itemsize
        packed = np.frombuffer(b"".join(block), layout)
        codes = np.ascontiguousarray(packed["codes"])
        similarities = query[:, :half] @ (codes & 15).astype(np.float32).T
        similarities += query[:, half:] @ (codes >> 4).astype(np.float32).T
        similarities -= offsets
        similarities *= packed["scale"].astype(np.float32)
        best[first : first + len(block)] = np.maximum.reduceat(similarities, starts, axis=1).T
    return best
