"""The channels, by their values in the schema."""

from wikkg.v1.retriever_pb2 import CHANNEL_BM25, CHANNEL_COLBERT, CHANNEL_DENSE, CHANNEL_SPLADE
from wikkg_retriever.channels import bm25, colbert, dense, splade
from wikkg_retriever.channels.protocol import Channel, ChannelId

CHANNELS: dict[ChannelId, type[Channel]] = {
    CHANNEL_COLBERT: colbert.Colbert,
    CHANNEL_SPLADE: splade.Splade,
    CHANNEL_BM25: bm25.Bm25,
    CHANNEL_DENSE: dense.Dense,
}
