"""Turns a query and its expansions into what the later stages are asked."""

from collections.abc import Sequence

from wikkg.v1.linker_pb2 import AnalyseResponse, Expansion
from wikkg.v1.retriever_pb2 import Hit, RetrieveRequest
from wikkg_runtime.text.words import name_key

# Each variant costs another query encoding and another set of candidates.
_MAX_VARIANTS = 6
# Enough to order the passages of two senses, and too little to outweigh the rest of the query.
_CONTEXT_WEIGHT = 0.4


def appended(query: str, analysis: AnalyseResponse) -> str:
    kept = (expansion.text for expansion in analysis.expansions if expansion.kept)
    return " ".join([query, *dict.fromkeys(kept)])


def with_variants(query: str, analysis: AnalyseResponse) -> RetrieveRequest:
    """The query as typed, and again with a mention replaced by what the collection has instead."""
    request = RetrieveRequest(query=query)
    for expansion in _substitutes(analysis):
        request.variants.add(
            text=_with(query, expansion),
            weight=expansion.weight,
            replaced=expansion.mention,
            substitute=expansion.text,
        )
    # Related items only add to the lexical score of the passages that name them.
    for expansion in analysis.expansions:
        if expansion.kept and not expansion.substitutes:
            request.terms.add(text=expansion.text, weight=expansion.weight)
    chosen = (mention.entity for mention in analysis.mentions if mention.pinned)
    for sense in dict.fromkeys(f"{entity.label} {entity.description}".strip() for entity in chosen):
        request.context.add(text=sense, weight=_CONTEXT_WEIGHT)
    return request


def in_the_words_of(query: str, analysis: AnalyseResponse, passages: Sequence[Hit]) -> str:
    """No answerer knows aliases, so the question has to call a thing what the best passage does."""
    said = "".join(f" {name_key(best.title)} . {name_key(best.text)} " for best in passages[:1])
    for expansion in _substitutes(analysis):
        if (
            expansion.alias
            and f" {name_key(expansion.text)} " in said
            and f" {name_key(expansion.mention)} " not in said
        ):
            return _with(query, expansion)
    return query


def _substitutes(analysis: AnalyseResponse) -> list[Expansion]:
    kept = [expansion for expansion in analysis.expansions if expansion.substitutes]
    return sorted(kept, key=lambda expansion: -expansion.weight)[:_MAX_VARIANTS]


def _with(query: str, expansion: Expansion) -> str:
    return query[: expansion.start] + expansion.text + query[expansion.end :]
