"""Turns a pooled vector into terms, so that an inverted index finds its neighbours without k-NN.

A vector's terms are the fixed random directions that it lies nearest to, weighted by how near.
Vectors that are alike share terms.
"""

import hashlib
from functools import cache

import numpy as np

from wikkg_runtime.models import Floats, SparseVector

# On 20,000 passages, the 300 best by these terms held 96% of the ten nearest vectors. With 64 terms
# it was 91%. Changing either number, or the directions, changes the stored format.
_DIRECTIONS, _TERMS = 4096, 128


def hashed(pooled: Floats) -> SparseVector:
    nearness = pooled @ _directions(len(pooled))
    terms = np.sort(np.argpartition(-nearness, _TERMS)[:_TERMS]).astype(np.int32)
    return SparseVector(terms, nearness[terms])


@cache
def _directions(dimensions: int) -> Floats:
    # A hash gives the same bits for ever, which a random number generator does not promise.
    noise = hashlib.shake_128(b"wikkg").digest(dimensions * _DIRECTIONS // 8)
    signs = np.unpackbits(np.frombuffer(noise, np.uint8)).astype(np.float32) * 2 - 1
    return signs.reshape(dimensions, _DIRECTIONS)
