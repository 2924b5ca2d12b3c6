"""Links a text's mentions to the graph."""

import asyncio
from collections.abc import Collection
from typing import NamedTuple

from wikkg.errors import InvalidArgument
from wikkg_linker.context import fits
from wikkg_linker.mentions import find_mentions
from wikkg_linker.senses import Linked, choose_sense, contenders
from wikkg_linker.similarity import Similarities
from wikkg_linker.sources import Corpus, Graph
from wikkg_linker.spans import Text, candidates, spans
from wikkg_linker.support import sense_support

SENSES_PER_NAME = 10


class Linking(NamedTuple):
    mentions: list[Linked]
    graph_empty: bool


async def link(
    text: Text,
    graph: Graph,
    similarities: Similarities,
    corpus: Corpus | None = None,
    pinned: Collection[str] = (),
) -> Linking:
    names = sorted({name for span in spans(text) for name in span.names()})
    found = await graph.lookup(names, SENSES_PER_NAME)
    mentions = await asyncio.to_thread(
        lambda: find_mentions(text, candidates(text, found.items), pinned)
    )
    support = await sense_support(mentions, corpus) if corpus else {}
    rivals = [(mention.span, item) for mention in mentions for item in contenders(mention, support)]
    fitted = await fits(rivals, graph, similarities)
    linked = [choose_sense(mention, fitted, support, pinned) for mention in mentions]
    for unused in set(pinned) - {mention.item.id for mention in linked if mention.pinned}:
        raise InvalidArgument(
            f"No words of the text are left to mean {unused}. "
            "Choose one of the senses that `wikkg link` shows for each mention."
        )
    return Linking([mention for mention in linked if mention.is_plausible], found.graph_empty)
