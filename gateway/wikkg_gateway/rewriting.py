"""Turns a query and its expansions into what the retriever is asked."""

from collections.abc import Sequence

from wikkg.v1.linker_pb2 import AnalyseResponse, Expansion
from wikkg.v1.retriever_pb2 import WeightedText

# Each reading costs another query encoding and another set of candidates.
_MAX_READINGS = 3


def appended(query: str, expansions: Sequence[Expansion]) -> str:
    """The published pipeline's query: the user's words, then every kept expansion."""
    return " ".join([query, *dict.fromkeys(each.text for each in expansions if each.kept)])


def readings(query: str, analysis: AnalyseResponse) -> list[WeightedText]:
    """The query again, with a mention replaced by the name that the collection uses for it."""
    spans = {mention.text: mention for mention in analysis.mentions}
    aliases = [each for each in analysis.expansions if each.kept and each.alias]
    return [
        WeightedText(
            text=query[: spans[each.mention].start] + each.text + query[spans[each.mention].end :],
            weight=each.weight,
        )
        for each in sorted(aliases, key=lambda each: -each.weight)[:_MAX_READINGS]
    ]


def terms(expansions: Sequence[Expansion]) -> list[WeightedText]:
    """Related items, which only add to the lexical score of the passages that name them."""
    related = [each for each in expansions if each.kept and not each.alias]
    return [WeightedText(text=each.text, weight=each.weight) for each in related]
