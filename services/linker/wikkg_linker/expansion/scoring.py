"""WikKG-RAG's score for an expansion."""

import math

from wikkg.v1.linker_pb2 import Signals

_PMI, _SIMILARITY, _PAGERANK = 0.4, 0.4, 0.2


def normalised_pmi(first: int, second: int, both: int, passages: int) -> float:
    """From 0, for names that meet by chance or less, to 1, for names never seen apart."""
    if both in (0, passages):
        return 0.0
    return max(0.0, math.log(both * passages / (first * second)) / math.log(passages / both))


def score(signals: Signals) -> float:
    return _PMI * signals.pmi + _SIMILARITY * signals.similarity + _PAGERANK * signals.pagerank
