"""Turns a query and its expansions into what the later stages are asked."""

from collections.abc import Sequence

from wikkg.v1.linker_pb2 import Expansion, Mention
from wikkg.v1.retriever_pb2 import Hit, Reading, WeightedText
from wikkg_runtime.text.words import name_key

# Each reading costs another query encoding and another set of candidates.
_MAX_READINGS = 6
# Enough to order the passages of two senses, and too little to outweigh the rest of the query.
_CONTEXT_WEIGHT = 0.4


def appended(query: str, expansions: Sequence[Expansion]) -> str:
    """The published pipeline's query: the user's words, then every kept expansion."""
    return " ".join([query, *dict.fromkeys(each.text for each in expansions if each.kept)])


def readings(query: str, expansions: Sequence[Expansion]) -> list[Reading]:
    """The query again, with a mention replaced by what the collection has in its place."""
    return [
        Reading(
            text=_with(query, each), weight=each.weight, replaced=each.mention, substitute=each.text
        )
        for each in _substitutes(expansions)
    ]


def terms(expansions: Sequence[Expansion]) -> list[WeightedText]:
    """Related items, which only add to the lexical score of the passages that name them."""
    related = [each for each in expansions if each.kept and not each.substitutes]
    return [WeightedText(text=each.text, weight=each.weight) for each in related]


def context(mentions: Sequence[Mention]) -> list[WeightedText]:
    """What the senses that the caller chose are."""
    chosen = dict.fromkeys(
        f"{m.entity.label} {m.entity.description}".strip() for m in mentions if m.pinned
    )
    return [WeightedText(text=text, weight=_CONTEXT_WEIGHT) for text in chosen]


def in_the_words_of(passage: Hit, query: str, expansions: Sequence[Expansion]) -> str:
    """No answerer knows aliases, so the question has to call a thing what the passage does."""
    said = f" {name_key(passage.title)} . {name_key(passage.text)} "
    for each in _substitutes(expansions):
        if (
            each.alias
            and f" {name_key(each.text)} " in said
            and f" {name_key(each.mention)} " not in said
        ):
            return _with(query, each)
    return query


def _substitutes(expansions: Sequence[Expansion]) -> list[Expansion]:
    kept = [each for each in expansions if each.substitutes]
    return sorted(kept, key=lambda each: -each.weight)[:_MAX_READINGS]


def _with(query: str, expansion: Expansion) -> str:
    return query[: expansion.start] + expansion.text + query[expansion.end :]
