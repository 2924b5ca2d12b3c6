"""Turns text into the terms that BM25 and phrase matching work on."""

import hashlib
from collections import Counter
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from wikkg.v1.collection_pb2 import Passage
from wikkg_runtime.text.analysers import IN_ENGLISH, Analyser

# A term is a 64-bit hash of a word's stem, so that there is no vocabulary to keep in step.
TermArray = NDArray[np.uint64]
Phrase = tuple[int, ...]

# Stands after each part of a passage. No phrase can match across it.
BREAK = 0


@lru_cache(maxsize=200_000)
def _term(stem: str) -> int:
    return int.from_bytes(hashlib.blake2b(stem.encode(), digest_size=8).digest())


def phrase(text: str, analyser: Analyser = IN_ENGLISH) -> Phrase:
    return tuple(map(_term, analyser.stems(text)))


def passage_terms(title: str, passage: Passage, analyser: Analyser) -> TermArray:
    """Lay out a passage in three parts: its title, what else it stands under, and its text."""
    name, _, qualifier = title.partition(" (")
    parts = name, f"{qualifier} {passage.context}", passage.text
    title_terms, context, text = (phrase(part, analyser) for part in parts)
    pages = {n for place in passage.locations for n in (place.page, place.printed_page) if n}
    context += tuple(map(page_term, sorted(pages)))
    return np.array([*title_terms, BREAK, *context, BREAK, *text, BREAK], np.uint64)


def page_term(number: int) -> int:
    """No word's stem has a space, so only a page's own passages have this."""
    return _term(f"page {number}")


def query_phrases(query: str, analyser: Analyser = IN_ENGLISH) -> dict[Phrase, float]:
    """Weigh a query's words by their counts. Stopwords count only if it has no other words."""
    keywords = analyser.keywords(query) or [(stem,) for stem in analyser.stems(query)]
    return dict(Counter(tuple(map(_term, keyword)) for keyword in keywords))
