"""Ranks passages fairly while some of them wait for their vectors.

The best few by their words are encoded there and then. The others are given the score that their
words suggest, beside those few.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from wikkg_retriever.channels.protocol import ChannelQuery
from wikkg_retriever.records import PassageRef, Scores, Unencoded
from wikkg_retriever.stores.codec import PackedVectors
from wikkg_retriever.stores.protocols import View
from wikkg_runtime.models import Floats

# It blocks, and sees to it that the vectors are kept.
EncodeNow = Callable[[Sequence[Unencoded]], Sequence[PackedVectors]]

# That many passages, and the best of that many documents, take about a second.
_BEST = 5
# So small a backlog is encoded whole, and then words need not match at all.
_FEW = 12
# Of an encoded passage's score, the share that a passage with none of the query's words is given.
_WITHOUT_WORDS = 0.5


def encode_best(view: View, words: ChannelQuery, encode: EncodeNow) -> list[PassageRef]:
    """Return the passages that have just been encoded, which no search by vectors finds yet."""
    refs = view.unencoded() if view.backlog <= _FEW else sorted(words.candidates(view, _BEST))
    refs = [ref for ref, is_so in zip(refs, view.are_encoded(refs), strict=True) if not is_so]
    vectors = encode([Unencoded(*stored) for stored in view.passages(refs)])
    view.adopt(dict(zip(refs, vectors, strict=True)))
    return refs


def estimated(
    scores: Scores, by_words: Floats, is_encoded: NDArray[np.bool_], among: int
) -> Scores:
    """Fill in the rows that are not encoded. The first `among` rows set the scale."""
    known = np.flatnonzero(is_encoded[:among])
    if is_encoded.all() or not len(known):
        return scores
    anchors = known[np.argsort(-by_words[known], kind="stable")[:_BEST]]
    ratios = (by_words / max(1e-6, by_words[anchors].mean())).clip(max=1)
    shares = (_WITHOUT_WORDS + (1 - _WITHOUT_WORDS) * ratios) * ~is_encoded
    return Scores(
        scores.total + shares * scores.total[anchors].mean(),
        scores.by_part + shares[:, None] * scores.by_part[anchors].mean(axis=0),
    )
