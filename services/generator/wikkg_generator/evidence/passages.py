"""Chooses the passages that the generator reads."""

import math
from collections.abc import Sequence

from wikkg.v1.retriever_pb2 import Hit
from wikkg_generator.evidence.extracts import Extract

# FLAN-T5 is distracted by weak passages, so it reads only those that come close to the best.
_CLOSE_PASSAGES, _CLOSE_MARGIN = 3, 0.1
_HOP_PASSAGES, _HOP_MARGIN = 4, 0.3
# Keeps a weight above 0 in the model's float32.
_LEAST_LOG_WEIGHT = -80


def close_extracts(extracts: Sequence[Extract]) -> list[Extract]:
    hits = {extract.hit.passage_id: extract.hit for extract in extracts}
    chosen = choose_passages(list(hits.values()))
    return [extract for hit in chosen for extract in extracts if extract.hit is hit]


def choose_passages(ranked: Sequence[Hit]) -> list[Hit]:
    """Take the best few and, with each, both ends of its hop."""
    chosen: dict[str, Hit] = {}
    for rank, hit in enumerate(ranked[:_HOP_PASSAGES]):
        behind = ranked[0].score - hit.score
        start = hit.hop.from_passage_id
        named = hit.HasField("hop") and not start
        close = rank < _CLOSE_PASSAGES and behind <= _CLOSE_MARGIN
        if close or (behind <= _HOP_MARGIN and (named or start in chosen)):
            chosen |= {other.passage_id: other for other in ranked if other.passage_id == start}
            chosen[hit.passage_id] = hit
    return list(chosen.values())


def ensemble_weights(ranked: Sequence[Hit]) -> list[float]:
    """REPLUG's softmax of the retriever's own scores, short of dividing by the sum."""
    raw = [sum(score.weight * score.raw for score in hit.channels) for hit in ranked]
    return [math.exp(max(score - max(raw), _LEAST_LOG_WEIGHT)) for score in raw]
