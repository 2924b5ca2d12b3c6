"""Links a text's mentions to the graph."""

import asyncio
from typing import NamedTuple

from wikkg_linker.mentions import find_mentions
from wikkg_linker.senses import Linked, choose_sense, comparisons
from wikkg_linker.similarity import Similarities
from wikkg_linker.sources import Graph
from wikkg_linker.spans import Text, candidates, spans


class Linking(NamedTuple):
    mentions: list[Linked]
    graph_empty: bool


async def link(query: str, graph: Graph, similarities: Similarities) -> Linking:
    text = Text(query)
    found = await graph.lookup(sorted({name for span in spans(text) for name in span.names()}))
    mentions = await asyncio.to_thread(lambda: find_mentions(text, candidates(text, found.items)))
    rivals = [(each.span, item) for each in mentions if len(each.items) > 1 for item in each.items]
    cosines = await similarities.of([pair for rival in rivals for pair in comparisons(*rival)])
    linked = [choose_sense(mention, cosines) for mention in mentions]
    return Linking([each for each in linked if each.is_plausible], found.graph_empty)
