"""The candidates of one search, with their scores. Stages add to them as they go."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from wikkg.v1.retriever_pb2 import CHANNEL_BM25, Hit
from wikkg_retriever.channels.bm25 import Bm25Query
from wikkg_retriever.channels.protocol import ChannelId, EncodedQuery
from wikkg_retriever.ranking import fusion
from wikkg_retriever.ranking.backlog import estimated
from wikkg_retriever.records import PassageRef, Scores
from wikkg_retriever.scoring.terms import Phrase
from wikkg_retriever.stores.protocols import View
from wikkg_runtime.models import Floats

# At this depth for each channel, MaxSim over the candidates ranks as exhaustive ColBERT does.
DEPTH = 100
_OTHER_DEPTH = 20
# Beside the query's own words, so that the best of the passages with a phrase are the ones found.
_REQUIRED_WEIGHT = 100.0


class QueryVariant(NamedTuple):
    encoded: EncodedQuery
    weight: float
    replaced: Phrase
    substitute: Phrase


@dataclass(frozen=True)
class Query:
    """The query as typed, its variants, and the context that says which sense it means."""

    typed: EncodedQuery
    variants: Sequence[QueryVariant] = ()
    context: Sequence[tuple[EncodedQuery, float]] = ()
    # The channels in which the typed query finds candidates. None at all: every one.
    sources: Collection[ChannelId] = ()

    @property
    def phrases(self) -> Mapping[Phrase, float]:
        return cast("Bm25Query", self.typed[CHANNEL_BM25]).phrases


class Candidates:
    """A candidate keeps its position, which is its row in every array here."""

    def __init__(
        self,
        view: View,
        query: Query,
        weights: fusion.Weights,
        depth: int = DEPTH,
        also: Iterable[PassageRef] = (),
    ) -> None:
        self.view, self.query, self._weights = view, query, weights
        self.refs = sorted(self.gather(depth).union(also))
        self.positions = {ref: position for position, ref in enumerate(self.refs)}
        self._exact = self._score(self.refs)
        # The first candidates set the scale, so a score depends neither on hops nor on top_k.
        self._first = len(self.refs)
        self._fuse()
        # The fused scores, as the stages so far have left them.
        self.scores = self.fused.total.copy()
        # By position, the fields of a hit in which the stages say what they did.
        self.explanations = defaultdict[int, Hit](Hit)

    def adjust(self, position: int, gain: float, **explanation: Any) -> None:
        self.scores[position] += gain
        self.explanations[position].MergeFrom(Hit(**explanation))

    def matches(self, position: int) -> bool:
        """Every passage has some likeness by vectors, but a sparse score of 0 is no match."""
        scored = (self.by_channel[channel].total[position] for channel in self._weights)
        return any(scored) or position in self.explanations

    def gather(self, depth: int) -> set[PassageRef]:
        query = self.query
        others = [variant.encoded for variant in query.variants] + [q for q, _ in query.context]
        searches = [(query.typed[channel], depth) for channel in query.sources or query.typed]
        searches += [(search, _OTHER_DEPTH) for other in others for search in other.values()]
        return {ref for search, reach in searches for ref in search.candidates(self.view, reach)}

    def add(self, refs: Iterable[PassageRef]) -> None:
        if not (new := sorted(set(refs) - self.positions.keys())):
            return
        self.positions |= {ref: position for position, ref in enumerate(new, len(self.refs))}
        self.refs += new
        for channel, more in self._score(new).items():
            joined = map(np.concatenate, zip(self._exact[channel], more, strict=True))
            self._exact[channel] = Scores(*joined)
        self._fuse()
        self.scores = np.append(self.scores, self.fused.total[len(self.scores) :])

    def holding(self, phrases: Iterable[Phrase]) -> list[int]:
        """Add the best passages that have one of some phrases, and return all that have one."""
        wanted = dict.fromkeys(phrases, _REQUIRED_WEIGHT)
        self.add(self.view.best_by_phrases({**self.query.phrases, **wanted}, _OTHER_DEPTH))
        positions: list[int] = np.flatnonzero(self.view.bm25(wanted, self.refs).total).tolist()
        return positions

    def ranked(self, scores: Floats) -> list[int]:
        """Order positions by score, then by the leading channel's own, then by name."""
        leading = self.by_channel[max(self._weights, key=self._weights.__getitem__)].total
        keys = zip((-scores).tolist(), (-leading).tolist(), self.refs, strict=True)
        return sorted(range(len(self.refs)), key=list(keys).__getitem__)

    def _fuse(self) -> None:
        self.by_channel = dict(self._exact)
        if (others := self._exact.keys() - {CHANNEL_BM25}) and self.view.backlog:
            is_encoded = np.array(self.view.are_encoded(self.refs), bool)
            known = self._exact[CHANNEL_BM25].total, is_encoded, self._first
            self.by_channel |= {it: estimated(self._exact[it], *known) for it in others}
        self.fused = fusion.fuse(self.by_channel, self._weights, among=self._first)

    def _score(self, refs: Sequence[PassageRef]) -> dict[ChannelId, Scores]:
        variants = [(variant, self._rows_for(variant, refs)) for variant in self.query.variants]
        by_channel = {}
        for channel, search in self.query.typed.items():
            typed = search.scores(self.view, refs)
            total = typed.total.copy()
            for variant, rows in variants:
                reworded = variant.encoded[channel].scores(self.view, [refs[row] for row in rows])
                raised = typed.total[rows] + variant.weight * (reworded.total - typed.total[rows])
                total[rows] = np.maximum(total[rows], raised)
            for sense, weight in self.query.context:
                total += weight * sense[channel].scores(self.view, refs).total
            by_channel[channel] = typed._replace(total=total)
        return by_channel

    def _rows_for(self, variant: QueryVariant, refs: Sequence[PassageRef]) -> list[int]:
        has_new, has_old = (
            self.view.bm25({words: 1}, refs).total > 0
            for words in (variant.substitute, variant.replaced)
        )
        rows: list[int] = np.flatnonzero(has_new & ~has_old).tolist()
        return rows
