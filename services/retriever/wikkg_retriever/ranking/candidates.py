"""The candidates of one search, with their scores. Stages add to them as they go."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from wikkg.v1.retriever_pb2 import Hit
from wikkg_retriever.channels.terms import Phrase
from wikkg_retriever.ranking import fusion
from wikkg_retriever.records import EncodedQuery, PassageRef, Scored
from wikkg_retriever.stores.protocols import View
from wikkg_runtime.models import Floats

# At this depth for each channel, MaxSim over the candidates ranks as exhaustive ColBERT does.
DEPTH = 100
_OTHER_DEPTH = 20


class QueryVariant(NamedTuple):
    encoded: EncodedQuery
    weight: float
    replaced: Phrase
    substitute: Phrase


@dataclass(frozen=True)
class Query:
    """The query as typed, its variants, and the context that says which sense it means."""

    typed: EncodedQuery
    variants: Sequence[QueryVariant] = field(default_factory=list)
    context: Sequence[tuple[EncodedQuery, float]] = field(default_factory=list)


class Candidates:
    """A candidate keeps its position, which is its row in every array here."""

    def __init__(
        self, view: View, query: Query, weights: fusion.Weights, depth: int = DEPTH
    ) -> None:
        self.view, self.query, self._weights = view, query, weights
        self._by_vectors = query.typed.pooled is not None
        self.refs = sorted(self.gather(depth))
        self.positions = {ref: position for position, ref in enumerate(self.refs)}
        self.scored = self._score(self.refs)
        # The first candidates set the scale, so a score depends neither on hops nor on top_k.
        self._first = len(self.refs)
        self.fused = fusion.fuse(self.scored.channels, weights)
        # The fused scores, as the stages so far have left them.
        self.scores = self.fused.total.copy()
        # By position, the fields of a hit in which the stages say what they did.
        self.explanations = defaultdict[int, Hit](Hit)

    def adjust(self, position: int, gain: float, **explanation: Any) -> None:
        self.scores[position] += gain
        self.explanations[position].MergeFrom(Hit(**explanation))

    def matches(self, position: int) -> bool:
        """Every passage has some likeness by vectors, but a sparse score of 0 is no match."""
        return (
            self._by_vectors
            or any(self.fused.raw[channel][position] for channel in self._weights)
            or position in self.explanations
        )

    def gather(self, depth: int) -> set[PassageRef]:
        others = [variant.encoded for variant in self.query.variants]
        others += [part for part, _ in self.query.context]
        found = self.view.candidates(self.query.typed, depth)
        return found.union(*(self.view.candidates(part, _OTHER_DEPTH) for part in others))

    def add(self, refs: Iterable[PassageRef]) -> None:
        if not (new := sorted(set(refs) - self.positions.keys())):
            return
        self.positions |= {ref: position for position, ref in enumerate(new, len(self.refs))}
        self.refs += new
        old, more = self.scored, self._score(new)
        self.scored = Scored(
            {
                channel: np.append(old.channels[channel], more.channels[channel])
                for channel in old.channels
            },
            np.concatenate([old.by_phrase, more.by_phrase]),
            np.concatenate([old.by_token, more.by_token]),
        )
        self.fused = fusion.fuse(self.scored.channels, self._weights, among=self._first)
        self.scores = np.append(self.scores, self.fused.total[len(self.scores) :])

    def ranked(self, scores: Floats) -> list[int]:
        """Order positions by score, then by the leading channel's own, then by name."""
        leading = self.scored.channels[max(self._weights, key=self._weights.__getitem__)]
        keys = zip((-scores).tolist(), (-leading).tolist(), self.refs, strict=True)
        return sorted(range(len(self.refs)), key=list(keys).__getitem__)

    def _score(self, refs: Sequence[PassageRef]) -> Scored:
        context = self.query.context
        typed, *steering = self.view.scores(
            [self.query.typed, *(part for part, _ in context)], refs
        )
        channels = {channel: scores.copy() for channel, scores in typed.channels.items()}
        for variant in self.query.variants:
            rows = self._rows_for(variant, refs)
            (reworded,) = self.view.scores([variant.encoded], [refs[row] for row in rows])
            for channel, scores in reworded.channels.items():
                own = typed.channels[channel][rows]
                raised = own + variant.weight * (scores - own)
                channels[channel][rows] = np.maximum(channels[channel][rows], raised)
        for scored, (_, weight) in zip(steering, context, strict=True):
            for channel, scores in scored.channels.items():
                channels[channel] += weight * scores
        return Scored(channels, typed.by_phrase, typed.by_token)

    def _rows_for(self, variant: QueryVariant, refs: Sequence[PassageRef]) -> list[int]:
        phrases = [EncodedQuery({words: 1}) for words in (variant.substitute, variant.replaced)]
        has_new, has_old = (
            scored.by_phrase[:, 0] > 0 for scored in self.view.scores(phrases, refs)
        )
        rows: list[int] = np.flatnonzero(has_new & ~has_old).tolist()
        return rows
