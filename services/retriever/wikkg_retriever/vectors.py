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


def decompress(blob: bytes, dimensions: int) -> Floats:
    packed = np.frombuffer(blob, _layout(dimensions))
    codes = packed["codes"]
    vectors: Floats = np.concatenate([codes & 15, codes >> 4], axis=1).astype(np.float32)
    vectors -= _MIDDLE
    vectors *= packed["scale"].astype(np.float32)[:, None]
    return vectors


def is_sound(blob: bytes, dimensions: int) -> bool:
    if not blob or len(blob) % _layout(dimensions).itemsize:
        return False
    return bool(np.isfinite(np.frombuffer(blob, _layout(dimensions))["scale"]).all())


def pool(vectors: Floats) -> Floats:
    """Return the unit vector in the direction of the mean."""
    mean = vectors.mean(axis=0)
    pooled: Floats = mean / np.linalg.norm(mean)
    return pooled


def best_matches(query: Floats, passages: Sequence[bytes]) -> Floats:
    """Return each query token's highest similarity in each passage. A row's sum is MaxSim."""
    dimensions = query.shape[1]
    best = np.empty((len(passages), len(query)), np.float32)
    for first in range(0, len(passages), _PASSAGES_AT_ONCE):
        block = passages[first : first + _PASSAGES_AT_ONCE]
        starts = np.cumsum([0, *map(len, block[:-1])]) // _layout(dimensions).itemsize
        similarities = query @ decompress(b"".join(block), dimensions).T
        best[first : first + len(block)] = np.maximum.reduceat(similarities, starts, axis=1).T
    return best
