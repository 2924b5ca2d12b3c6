"""Decides whether the collection needs an expansion, and how much it then counts."""

from collections.abc import Sequence

from wikkg_linker.expansion.proposals import Kind, Proposal
from wikkg_linker.senses import Linked, are_confusable
from wikkg_linker.sources import Counts
from wikkg_runtime.text import lexicon
from wikkg_runtime.text.words import STOPWORDS, content_stems, words

# A query that is just a class asks for a list, and matches already if this many passages name it.
LIST_LENGTH = 5

_ACRONYM_WEIGHT = 0.8
_MIN_ALIAS_WEIGHT = 0.3
_MIN_LETTERS = 3
_NARROWER_WEIGHT = 0.5
_RELATED_WEIGHT = 0.2


def matches_already(mention: Linked, best: Sequence[str]) -> bool:
    """Say whether the best passages have the mention, along with most of the rest of the query."""
    span = mention.found.span
    # A name does not inflect: "the Kings" are not in a passage about a king.
    forms = _content_words if mention.named else content_stems
    has_mention = [forms(span.key) <= forms(text) for text in best]
    if not (rest := content_stems(" ".join(span.of.content - set(span.words)))):
        return sum(has_mention) >= LIST_LENGTH
    return any(has_mention[:1]) and 2 * len(rest & content_stems(best[0])) >= len(rest)


def _content_words(text: str) -> set[str]:
    return set(words(text)) - STOPWORDS


def objection(proposal: Proposal, counts: Counts, settled: bool) -> str:
    """Return why the collection has no use for an expansion, or nothing if it has."""
    linked, item, kind = proposal.linked, proposal.item, proposal.kind
    mention, text = proposal.pair
    content = _content_words(text)
    if linked and item and are_confusable(linked.item, item):
        return f"Wikidata marks it as different from the chosen sense, {linked.item.id}"
    if not counts.alone[text]:
        return "the collection never mentions it"
    if content <= proposal.span.of.content:
        return "the query has its words already"
    if kind is not Kind.RELATED and counts.alone[text] == counts.together[mention, text]:
        return "every passage that has it has the query's words too"
    if len(text) < _MIN_LETTERS:
        return "it is too short to mean one thing"
    if kind is Kind.ACRONYM:
        return ""
    if settled:
        return "the best match already has the query's own words"
    if (
        kind is not Kind.RELATED
        and not (proposal.is_usual_name or (linked and linked.found.is_term))
        and all(map(lexicon.is_common, content))
    ):
        return "as a name it is too everyday to trust"
    if kind is Kind.ALIAS and grounds(proposal, counts)[0] < _MIN_ALIAS_WEIGHT:
        return "the collection prefers the query's own name, or the sense is in doubt"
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
            # Where a thing's nickname is also a word, the counts say nothing about the need.
            is_name = proposal.is_usual_name and proposal.linked and proposal.linked.named
            return sure * (1 if is_name else other / (other + own)), why
        case Kind.NARROWER:
            return sure * _NARROWER_WEIGHT, "the collection mentions it, and the query takes it in"
        case Kind.RELATED:
            return (
                _RELATED_WEIGHT * proposal.expansion.score,
                "it scores well, and the query lacks a match",
            )
