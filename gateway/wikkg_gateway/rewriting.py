"""Turns a query and its expansions into what the retriever and the generator are asked."""

from collections.abc import Sequence

from wikkg.v1.linker_pb2 import AnalyseResponse, Expansion
from wikkg.v1.retriever_pb2 import Hit, WeightedText
from wikkg_runtime.text import name_key

# Each reading costs another query encoding and another set of candidates.
_MAX_READINGS = 3


def appended(query: str, expansions: Sequence[Expansion]) -> str:
    """The published pipeline's query: the user's words, then every kept expansion."""
    return " ".join([query, *dict.fromkeys(each.text for each in expansions if each.kept)])


def readings(query: str, analysis: AnalyseResponse) -> list[WeightedText]:
    """The query again, with a mention replaced by the name that the collection uses for it."""
    return [
        WeightedText(text=_renamed(query, analysis, alias), weight=alias.weight)
        for alias in _aliases(analysis)
    ]


def terms(expansions: Sequence[Expansion]) -> list[WeightedText]:
    """Related items, which only add to the lexical score of the passages that name them."""
    related = [each for each in expansions if each.kept and not each.alias]
    return [WeightedText(text=each.text, weight=each.weight) for each in related]


def in_the_words_of(passage: Hit, query: str, analysis: AnalyseResponse) -> str:
    """The reader knows no aliases, so the question has to call a thing what the passage does."""
    said = f" {name_key(passage.title)} . {name_key(passage.text)} "
    for alias in _aliases(analysis):
        if f" {name_key(alias.text)} " in said and f" {name_key(alias.mention)} " not in said:
            return _renamed(query, analysis, alias)
    return query


def _aliases(analysis: AnalyseResponse) -> list[Expansion]:
    kept = [each for each in analysis.expansions if each.kept and each.alias]
    return sorted(kept, key=lambda each: -each.weight)[:_MAX_READINGS]


def _renamed(query: str, analysis: AnalyseResponse, alias: Expansion) -> str:
    mention = next(each for each in analysis.mentions if each.text == alias.mention)
    return query[: mention.start] + alias.text + query[mention.end :]
