"""Turns text into the terms that BM25 and phrase matching work on."""

import hashlib
from collections import Counter
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from wikkg_runtime.text.words import STOPWORDS, stem, words

# A term is a 64-bit hash of a word's stem, so that there is no vocabulary to keep in step.
Terms = NDArray[np.uint64]
Phrase = tuple[int, ...]

# Stands after each part of a passage. No phrase can match across it.
BREAK = 0


@lru_cache(maxsize=200_000)
def _term(word: str) -> int:
    return int.from_bytes(hashlib.blake2b(stem(word).encode(), digest_size=8).digest())


def phrase(text: str) -> Phrase:
    return tuple(map(_term, words(text)))


def passage_terms(title: str, text: str) -> Terms:
    """Lay out a passage as its title, the title's bracketed qualifier, and its text."""
    name, _, qualifier = title.partition(" (")
    terms = [term for part in (name, qualifier, text) for term in (*phrase(part), BREAK)]
    return np.array(terms, np.uint64)


def query_phrases(query: str) -> dict[Phrase, float]:
    """Weigh a query's words by their counts. Stopwords count only if it has no other words."""
    every = words(query)
    content = [word for word in every if word not in STOPWORDS]
    return dict(Counter((_term(word),) for word in content or every))
