"""The candidates of one search, with their scores. Hops add to it as they go."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from wikkg_retriever import fusion
from wikkg_retriever.records import EncodedQuery, PassageRef, Scored
from wikkg_retriever.store import View
from wikkg_runtime.models import Floats

# At this depth for each channel, MaxSim over the candidates ranks as exhaustive ColBERT does.
DEPTH = 100


@dataclass(frozen=True)
class Query:
    """The query as typed, its other readings, and the context that says which sense it means."""

    typed: EncodedQuery
    readings: Sequence[tuple[EncodedQuery, float]] = field(default_factory=list)
    context: Sequence[tuple[EncodedQuery, float]] = field(default_factory=list)

    @property
    def parts(self) -> list[EncodedQuery]:
        return [self.typed, *(part for part, _ in (*self.readings, *self.context))]


class Pool:
    """A candidate keeps its position, which is its row in every array here."""

    def __init__(self, view: View, query: Query, weights: fusion.Weights) -> None:
        self.view, self.query, self._weights = view, query, weights
        self.refs = sorted(self.gather(DEPTH))
        self.positions = {ref: position for position, ref in enumerate(self.refs)}
        self.scored = self._score(self.refs)
        # The first candidates set the scale, so a score depends neither on hops nor on top_k.
        self._first = len(self.refs)
        self.fused = fusion.fuse(self.scored.channels, weights)

    def gather(self, depth: int) -> set[PassageRef]:
        return {ref for part in self.query.parts for ref in self.view.candidates(part, depth)}

    def add(self, refs: Iterable[PassageRef]) -> None:
        if not (new := sorted(set(refs) - self.positions.keys())):
            return
        self.positions |= {ref: position for position, ref in enumerate(new, len(self.refs))}
        self.refs += new
        old, more = self.scored, self._score(new)
        self.scored = Scored(
            {each: np.append(old.channels[each], more.channels[each]) for each in old.channels},
            np.concatenate([old.by_phrase, more.by_phrase]),
            np.concatenate([old.by_token, more.by_token]),
        )
        self.fused = fusion.fuse(self.scored.channels, self._weights, among=self._first)

    def ranked(self, scores: Floats) -> list[int]:
        """Order positions by score, then by the leading channel's own, then by name."""
        leading = self.scored.channels[max(self._weights, key=self._weights.__getitem__)]
        keys = zip((-scores).tolist(), (-leading).tolist(), self.refs, strict=True)
        return sorted(range(len(self.refs)), key=list(keys).__getitem__)

    def _score(self, refs: Sequence[PassageRef]) -> Scored:
        typed, *others = self.view.scores(self.query.parts, refs)
        channels = dict(typed.channels)
        for channel, own in typed.channels.items():
            scores = (other.channels[channel] for other in others)
            # A passage moves towards the score of the reading that suits it best.
            for _, weight in self.query.readings:
                channels[channel] = np.maximum(
                    channels[channel], own + weight * (next(scores) - own)
                )
            for _, weight in self.query.context:
                channels[channel] = channels[channel] + weight * next(scores)
        return Scored(channels, typed.by_phrase, typed.by_token)
