"""Decides whether the collection needs an expansion, and how much it then counts."""

from collections.abc import Sequence

from wikkg_linker import lexicon
from wikkg_linker.expansion.proposals import Kind, Proposal
from wikkg_linker.senses import are_confusable
from wikkg_linker.sources import Counts
from wikkg_linker.spans import Span
from wikkg_runtime.text import STOPWORDS, name_key, words

# A query that is just a class asks for a list, and matches already if this many passages name it.
LIST_LENGTH = 5

_ACRONYM_WEIGHT = 0.8
_NARROWER_WEIGHT = 0.6
_RELATED_WEIGHT = 0.2
# Words that begin alike count as one.
_PREFIX = 5


def matches_already(span: Span, best: Sequence[str]) -> bool:
    """Say whether the best passages have the mention, along with most of the rest of the query."""
    own, rest = _prefixes(span.key), _prefixes(" ".join(span.of.content - set(span.words)))
    held = [_prefixes(text) for text in best]
    if not rest:
        return sum(own <= each for each in held) >= LIST_LENGTH
    return any(own <= each and 2 * len(rest & each) >= len(rest) for each in held[:1])


def objection(proposal: Proposal, counts: Counts, settled: bool) -> str:
    """Return why the collection has no use for an expansion, or nothing if it has."""
    linked, item, kind = proposal.linked, proposal.item, proposal.kind
    mention, text = proposal.pair
    content = set(words(text)) - STOPWORDS
    if linked and item and are_confusable(linked.item, item):
        return f"Wikidata marks it as different from the chosen sense, {linked.item.id}"
    if not counts.alone[text]:
        return "the collection never mentions it"
    if content <= proposal.span.of.content:
        return "the query has its words already"
    if kind is Kind.ACRONYM:
        apart = counts.alone[text] > counts.together[mention, text]
        return "" if apart else "every passage that has it has the query's form too"
    if settled:
        return "the best match already has the query's own words"
    is_label = kind is Kind.ALIAS and item and name_key(item.label) == name_key(text)
    if kind is not Kind.RELATED and not is_label and all(map(lexicon.is_common, content)):
        return "as a name it is too everyday to trust"
    if kind is Kind.ALIAS and counts.alone[text] <= counts.together[mention, text]:
        return "every passage that has it has the query's form too"
    if kind is Kind.NARROWER and not (proposal.in_first_hits or proposal.span.is_whole_text):
        return "none of the first hits mentions it"
    return ""


def grounds(proposal: Proposal, counts: Counts) -> tuple[float, str]:
    """Return how much a kept expansion counts, and why it is kept."""
    own, other = (counts.alone[name] for name in proposal.pair)
    sure = proposal.linked.senses[0][1] if proposal.linked else 1
    match proposal.kind:
        case Kind.ACRONYM:
            return _ACRONYM_WEIGHT, "the documents define it as the same thing"
        case Kind.ALIAS:
            why = f"passages with this name: {other}; with the query's: {own}"
            return sure * other / (other + own), why
        case Kind.NARROWER:
            return sure * _NARROWER_WEIGHT, "the collection mentions it, and the query takes it in"
        case Kind.RELATED:
            return (
                _RELATED_WEIGHT * proposal.expansion.score,
                "it scores well, and the query lacks a match",
            )


def _prefixes(text: str) -> set[str]:
    return {word.removesuffix("s")[:_PREFIX] for word in words(text) if word not in STOPWORDS}
