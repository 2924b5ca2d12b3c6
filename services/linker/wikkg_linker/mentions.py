"""Decides which spans are names and which are concepts, so that none overlap."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from wikkg.v1 import collection_pb2
from wikkg.v1.kg_pb2 import Item
from wikkg_linker import lexicon
from wikkg_linker.spans import Candidate, Span, Text, item_names
from wikkg_linker.weights import Features, logit
from wikkg_runtime.names import NameFinder
from wikkg_runtime.text import STOPWORDS, name_key

_NAME_THRESHOLD = 0.4


@dataclass(frozen=True)
class Found:
    """A mention whose sense is still open. One without items is a name that the graph lacks."""

    span: Span
    items: Sequence[Item]
    named: bool
    probability: float


def find_mentions(text: Text, candidates: Sequence[Candidate]) -> list[Found]:
    """Take the likely names first, then capitalised names that the graph lacks, then concepts."""
    chosen: list[Found] = []
    covered: set[int] = set()
    for found in (*_names(text, candidates), *_local_names(text), *_concepts(text, candidates)):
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
        i for i, gap in beside.items() if 0 <= i < len(text.words) and text.gap(gap) in " -"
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
    """Wikidata capitalises the labels of proper names only."""
    return item.label != item.label.lower() or item.label[:1].isdigit()


def _more_content(longer: Span, span: Span) -> bool:
    return len(set(longer.words) - STOPWORDS) > len(set(span.words) - STOPWORDS)


def _names(text: Text, candidates: Sequence[Candidate]) -> list[Found]:
    at_word: dict[int, list[Candidate]] = {}
    for candidate in candidates:
        for index in range(candidate.span.first, candidate.span.stop):
            at_word.setdefault(index, []).append(candidate)
    names = []
    for candidate in candidates:
        span = candidate.span
        near = [other for index in range(span.first, span.stop) for other in at_word[index]]
        probability = 1 / (1 + math.exp(-logit(name_model(text), name_features(candidate, near))))
        if probability >= _NAME_THRESHOLD:
            names.append(Found(span, candidate.items, named=True, probability=probability))
    return sorted(names, key=lambda found: -found.probability * len(found.span.words))


def _local_names(text: Text) -> Iterator[Found]:
    sentences = [collection_pb2.Span(start=start, end=end) for start, end in text.sentences]
    firsts = {token.start(): index for index, token in enumerate(text.tokens)}
    for name in NameFinder(text.text).find(text.text, sentences):
        if (first := firsts.get(name.span.start)) is None:
            continue
        span = Span(text, first, min(len(text.words), first + len(name_key(name.text).split())))
        marked = text.is_cased and any(map(text.is_marked, range(span.first, span.stop)))
        if marked or min(map(lexicon.capital_share, span.words)) > 0.8:
            yield Found(span, [], named=True, probability=1)


def _concepts(text: Text, candidates: Sequence[Candidate]) -> list[Found]:
    """Link nouns and verbs, except everyday words, which count only if they are all there is."""
    content = set(text.words) - STOPWORDS
    concepts = []
    for candidate in candidates:
        span, words = candidate.span, candidate.span.words
        everyday = len(words) == 1 and (lexicon.is_common(words[0]) or len(words[0]) < 3)
        if words[0] in STOPWORDS or words[-1] in STOPWORDS or span.key.isdigit():
            continue
        if content == set(words) or not everyday:
            concepts.append(Found(span, candidate.items, named=False, probability=1))
    return sorted(concepts, key=lambda found: -len(found.span.words))
