"""What every channel offers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol, Self, TypeAlias

from wikkg.v1 import retriever_pb2
from wikkg_retriever.records import EncodedPassage, EncoderNames, PassageRef, Scores
from wikkg_retriever.stores.protocols import View
from wikkg_runtime.models import Models, Tokenizing

ChannelId: TypeAlias = retriever_pb2.Channel.ValueType


class Pending(NamedTuple):
    """A passage that is being encoded, beside the text that a model is to read for it."""

    text: str
    passage: EncodedPassage


class ChannelQuery(Protocol):
    """A query as one channel has encoded it. Both methods block."""

    def candidates(self, view: View, depth: int) -> set[PassageRef]:
        """Return the `depth` best passages, and the best of each of the `depth` best documents."""

    def scores(self, view: View, refs: Sequence[PassageRef]) -> Scores:
        """Score candidates exactly, whichever channel found them."""


EncodedQuery = Mapping[ChannelId, ChannelQuery]


class Channel(Protocol):
    @classmethod
    async def load(cls, models: Models, names: EncoderNames, exact: bool) -> Self | None:
        """Return None if a collection with these encoders lacks the channel."""

    @property
    def model(self) -> Tokenizing | None:
        """Passages are cut so that it reads them whole."""

    async def encode(self, pending: Sequence[Pending]) -> None:
        """Fill in what the channel stores of each passage, unless that is there."""

    async def queries(self, texts: Sequence[str]) -> Sequence[ChannelQuery]: ...
