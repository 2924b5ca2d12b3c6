"""Decides which spans are names and which are concepts, so that none overlap."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from wikkg.v1.kg_pb2 import RELATION_INSTANCE_OF, RELATION_SUBCLASS_OF, Item
from wikkg_linker.sources import is_term
from wikkg_linker.spans import Candidate, Span, Text, item_names
from wikkg_linker.weights import Features, logit
from wikkg_runtime.text import lexicon
from wikkg_runtime.text.names import names_in
from wikkg_runtime.text.words import STOPWORDS, name_key

_NAME_THRESHOLD = 0.4
_USUALLY_LOWER_CASE, _USUALLY_CAPITALISED = 0.3, 0.8
# The PageRank of a class with many members, such as "city" or "film".
_MAJOR_CLASS = 0.45


@dataclass(frozen=True)
class Found:
    """A mention whose sense is still open. One without items is a name that the graph lacks."""

    span: Span
    items: Sequence[Item]
    name_probability: float

    @property
    def is_name(self) -> bool:
        return self.name_probability >= _NAME_THRESHOLD

    @property
    def is_term(self) -> bool:
        """Say whether the collection's glossary has it, which needs no other evidence."""
        return any(map(is_term, self.items))


def find_mentions(
    text: Text, candidates: Sequence[Candidate], pinned: Collection[str] = ()
) -> list[Found]:
    """Take what is pinned or in the glossary, then likely names, other capitals, and concepts."""
    chosen: list[Found] = []
    covered: set[int] = set()
    weighed = list(weigh(text, candidates))
    names = [found for found in weighed if found.is_name]
    names.sort(key=lambda found: -found.name_probability * len(found.span.words))
    concepts = sorted(filter(_is_concept, weighed), key=lambda found: -len(found.span.words))
    asked = [
        found
        for found in weighed
        if found.is_term or any(item.id in pinned for item in found.items)
    ]
    asked.sort(key=lambda found: -len(found.span.words))
    for found in (*asked, *names, *_capitalised(text, weighed), *concepts):
        if covered.isdisjoint(words := range(found.span.first, found.span.stop)):
            chosen.append(found)
            covered.update(words)
    return sorted(chosen, key=lambda found: found.span.first)


def name_model(text: Text) -> str:
    return "name_in_cased_text" if text.is_cased else "name_in_uncased_text"


def name_features(candidate: Candidate, candidates: Sequence[Candidate]) -> Features:
    span, text = candidate.span, candidate.span.of
    content = [i for i in range(span.first, span.stop) if text.words[i] not in STOPWORDS]
    content = content or [span.stop - 1]
    shares = [lexicon.capital_share(text.words[i]) for i in content]
    beside = {span.first - 1: span.first, span.stop: span.stop}
    beside_words = [
        i
        for i, gap in beside.items()
        if 0 <= i < len(text.words) and text.gap(gap) in ("", " ", "\xa0", "-", " -")
    ]
    proper = [item for item in candidate.items if is_proper(item)]
    others = [
        other.span for other in candidates if other.span != span and other.span.overlaps(span)
    ]
    return {
        "bias": 1,
        "one_word": len(content) == 1,
        "three_words": len(content) >= 3,
        "opens_with_stopword": span.words[0] in STOPWORDS,
        "closes_with_stopword": span.words[-1] in STOPWORDS,
        "number": span.key.isdigit(),
        "short": len(span.key) <= 2,
        "capitals": fmean(text.is_marked(i) for i in content),
        "opening_capital": text.opens_sentence(span.first) and span.text[0].isupper(),
        "capital_beside": any(map(text.is_marked, beside_words)),
        "name_beside": max((lexicon.capital_share(text.words[i]) for i in beside_words), default=0),
        "after_the": text.words[span.first - 1 : span.first] == ["the"],
        "quoted": any(mark in text.gap(span.first) for mark in '"“'),
        "highest_capital_share": max(shares),
        "mean_capital_share": fmean(shares),
        "lowest_commonness": min(lexicon.commonness(text.words[i]) for i in content),
        "inside_longer": any(
            o.first <= span.first and span.stop <= o.stop and _more_content(o, span) for o in others
        ),
        "straddles": any(
            o.first < span.first < o.stop < span.stop or span.first < o.first < span.stop < o.stop
            for o in others
        ),
        "proper_item": bool(proper),
        "proper_label": any(name_key(item.label) == span.key for item in proper),
        "common_item": len(proper) < len(candidate.items),
        "inflected": not any(span.key in map(name_key, item_names(i)) for i in candidate.items),
        "has_article": any(item.wikipedia_title for item in proper),
        "described": any(item.description for item in proper),
        "aliases": max((math.log1p(len(item.aliases)) for item in proper), default=0),
    }


def is_proper(item: Item) -> bool:
    """Wikidata capitalises the labels of proper names, and of some concepts by mistake."""
    relations = {edge.relation for edge in item.edges}
    doubtful = RELATION_SUBCLASS_OF in relations or (
        RELATION_INSTANCE_OF not in relations
        and not item.wikipedia_title
        and lexicon.capital_share(item.label.lower().partition(" ")[0]) < _USUALLY_LOWER_CASE
    )
    label = item.label[1:] if doubtful else item.label
    return label != label.lower() or item.label[:1].isdigit()


def _more_content(longer: Span, span: Span) -> bool:
    return len(set(longer.words) - STOPWORDS) > len(set(span.words) - STOPWORDS)


def weigh(text: Text, candidates: Sequence[Candidate]) -> Iterator[Found]:
    """Give each candidate its probability of being a name that the graph has."""
    at_word: dict[int, list[Candidate]] = {}
    for candidate in candidates:
        for index in range(candidate.span.first, candidate.span.stop):
            at_word.setdefault(index, []).append(candidate)
    for candidate in candidates:
        span = candidate.span
        near = [other for index in range(span.first, span.stop) for other in at_word[index]]
        odds = math.exp(logit(name_model(text), name_features(candidate, near)))
        yield Found(span, candidate.items, odds / (1 + odds))


def _capitalised(text: Text, weighed: Sequence[Found]) -> Iterator[Found]:
    """Yield what is written as a name, whether or not the graph has it."""
    known = {found.span: found for found in weighed}
    firsts = {token.start(): index for index, token in enumerate(text.tokens)}
    for name in names_in(text.text):
        if (first := firsts.get(name.span.start)) is None:
            continue
        span = Span(text, first, min(len(text.words), first + len(name_key(name.text).split())))
        marked = text.is_cased and any(map(text.is_marked, range(span.first, span.stop)))
        if marked or min(map(lexicon.capital_share, span.words)) > _USUALLY_CAPITALISED:
            yield (
                Found(span, known[span].items, _NAME_THRESHOLD)
                if span in known
                else Found(span, [], 1)
            )


def _is_concept(found: Found) -> bool:
    """Take nouns and verbs, but an everyday word only for a major class, or if it stands alone."""
    span, words = found.span, found.span.words
    if words[0] == "the" and len(words) > 2:
        words = words[1:]
    if words[0] in STOPWORDS or words[-1] in STOPWORDS or span.key.isdigit():
        return False
    everyday = len(words) == 1 and (lexicon.is_common(words[0]) or len(words[0]) < 3)
    major = any(item.pagerank >= _MAJOR_CLASS and not is_proper(item) for item in found.items)
    return not everyday or major or span.is_whole_text
