"""Brings the channels' scores to one scale and adds them up."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wikkg.v1.retriever_pb2 import (
    CHANNEL_BM25,
    CHANNEL_COLBERT,
    CHANNEL_DENSE,
    CHANNEL_SPLADE,
    FUSION_DENSE_SPARSE,
    FUSION_UNSPECIFIED,
    ChannelScore,
    ChannelWeight,
)
from wikkg_retriever.channels.protocol import ChannelId
from wikkg_retriever.records import Scores
from wikkg_runtime.models import Floats

Weights = dict[ChannelId, float]


class Scheme(NamedTuple):
    shares: Weights
    # Unless it is asked for, each of these channels is left out where the collection has the other.
    gives_way: Mapping[ChannelId, ChannelId]

    def channels(self, available: Collection[ChannelId]) -> list[ChannelId]:
        return [channel for channel in available if self.gives_way.get(channel) not in available]

    def weights(
        self, channels: Collection[ChannelId], given: Iterable[ChannelWeight] = ()
    ) -> Weights:
        shares = self.shares | {share.channel: share.weight for share in given}
        total = sum(shares[channel] for channel in channels)
        return {channel: shares[channel] / total for channel in sorted(channels)}


# ColBERT against SPLADE is WikKG-RAG's 0.6 to 0.4. The other shares were chosen on dev data.
SCHEMES = {
    FUSION_UNSPECIFIED: Scheme(
        {CHANNEL_COLBERT: 0.6, CHANNEL_SPLADE: 0.4, CHANNEL_DENSE: 0.25, CHANNEL_BM25: 0.1}, {}
    ),
    FUSION_DENSE_SPARSE: Scheme(
        {CHANNEL_COLBERT: 0.6, CHANNEL_SPLADE: 0.4, CHANNEL_DENSE: 0.6, CHANNEL_BM25: 0.4},
        {CHANNEL_BM25: CHANNEL_SPLADE},
    ),
}


def normalise(scores: Floats, among: int | None = None) -> Floats:
    """Scale to [0, 1] by the first `among` scores, so that adding weaker ones changes nothing.

    If those are all tied they all get 1, or 0 if nothing matched at all.
    """
    low, high = (scores[:among].min(), scores[:among].max()) if len(scores[:among]) else (0, 0)
    if low == high:
        return ((scores > 0) & (scores >= high)).astype(np.float32)
    scaled: Floats = np.clip((scores - low) / (high - low), 0, 1)
    return scaled


@dataclass(frozen=True)
class Fused:
    """The candidates' scores, in the candidates' order."""

    weights: Weights
    raw: Mapping[ChannelId, Scores]
    normalised: Mapping[ChannelId, Floats]
    total: Floats

    def explain(self, index: int) -> list[ChannelScore]:
        return [
            ChannelScore(
                channel=channel,
                raw=self.raw[channel].total[index],
                normalised=self.normalised[channel][index],
                weight=weight,
            )
            for channel, weight in self.weights.items()
        ]


def fuse(raw: Mapping[ChannelId, Scores], weights: Weights, among: int | None = None) -> Fused:
    normalised = {channel: normalise(raw[channel].total, among) for channel in weights}
    total = np.sum([weight * normalised[channel] for channel, weight in weights.items()], axis=0)
    return Fused(weights, raw, normalised, total)
