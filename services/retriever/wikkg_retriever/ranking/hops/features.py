"""What the networks see of a link. No feature names a word, an entity or a collection."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wikkg.v1.collection_pb2 import Passage
from wikkg_retriever.channels.terms import phrase
from wikkg_retriever.ranking.candidates import Candidates
from wikkg_retriever.ranking.hops.bridges import Bridge
from wikkg_retriever.records import OPENING_WORDS, Mentions, Place
from wikkg_runtime.models import Floats
from wikkg_runtime.text.words import STOPWORDS, bare_title, words

# Words that begin alike count as one, so that "directed by" answers to "director".
_PREFIX = 5
_NEAR_CHARACTERS = 40
_EARLY_WORDS = 12


@dataclass(frozen=True)
class Link:
    """A name that leads to a place. `features` describe the name where it starts."""

    bridge: Bridge
    mentions: Mentions
    place: Place
    features: Sequence[float]


def prefixes(text: str) -> set[str]:
    return {word[:_PREFIX] for word in words(text) if word not in STOPWORDS}


def in_query(bridge: Bridge, query: str) -> list[float]:
    asked = prefixes(query)
    return [
        len(prefixes(bridge.text)) / max(1, len(asked)),
        bridge.text != bridge.text.lower(),
        query[1:] != query[1:].lower(),
    ]


def in_passage(bridge: Bridge, title: str, passage: Passage, asked: set[str]) -> list[float]:
    """Say whether the name is the passage's subject, and how much of the query surrounds it."""
    text, own = passage.text, prefixes(bridge.text)
    is_title = bridge.phrase == phrase(bare_title(title))
    opens = passage.span.start == 0 and len(words(text[: bridge.start])) < OPENING_WORDS
    sentence = next((s for s in passage.sentences if s.end > bridge.start), passage.span)
    wanted = asked - own if bridge.end else set()
    before = prefixes(text[max(0, bridge.start - _NEAR_CHARACTERS) : bridge.start]) & wanted
    after = prefixes(text[bridge.end : bridge.end + _NEAR_CHARACTERS]) & wanted
    return [
        is_title,
        opens,
        bool(title),
        len(own & asked) / max(1, len(own)),
        min(2, len(before)) / 2,
        min(2, len(after)) / 2,
        len(prefixes(text[sentence.start : sentence.end]) & wanted) / max(1, len(asked)),
        math.log1p(bridge.start) / 7,
    ]


def entry_features(candidates: Candidates, links: Sequence[Link]) -> Floats:
    """Describe links from the query, by name, place, and how well the target matches."""
    targets = [candidates.positions[link.place.ref] for link in links]
    tokens, phrases = _coverage(candidates)
    columns = [
        candidates.fused.total[targets],
        tokens[targets].mean(axis=1),
        phrases[targets].sum(axis=1),
    ]
    return _table(candidates, links, columns)


def link_features(candidates: Candidates, source: int, links: Sequence[Link]) -> Floats:
    """Describe links from a passage, above all by what each target adds to its answer."""
    targets = [candidates.positions[link.place.ref] for link in links]
    tokens, phrases = _coverage(candidates)
    columns = [candidates.fused.total[targets], np.full(len(links), candidates.fused.total[source])]
    for coverage, scale in ((tokens, 4 / tokens.shape[1]), (phrases, 1)):
        lead = (coverage[targets] - coverage[source]) * scale
        gain = lead.clip(min=0).sum(axis=1)
        unanswered = (coverage.max(axis=0) - coverage[source]).sum() * scale
        columns += [
            gain,
            gain - gain.max(),
            gain / (unanswered + 0.01),
            (-lead).clip(min=0).sum(axis=1),
        ]
        columns += [np.full(len(links), unanswered)]
    return _table(candidates, links, columns)


def _coverage(candidates: Candidates) -> tuple[Floats, Floats]:
    """Return each candidate's match of each token, and its share of the best match of each word."""
    tokens, phrases = candidates.scored.by_token, candidates.scored.by_phrase
    if not tokens.size:
        tokens = np.zeros((len(tokens), 1), np.float32)
    return tokens, phrases / max(1e-6, phrases.max(axis=0).sum())


def _table(candidates: Candidates, links: Sequence[Link], columns: Sequence[Floats]) -> Floats:
    query = candidates.query.typed
    shared = [query.token_vectors is not None, math.log1p(len(query.phrases)) / 3]
    rows = [
        [
            *link.features,
            *shared,
            min(4, len(link.bridge.phrase)) / 4,
            len(link.bridge.phrase) == 1,
            link.bridge.nested,
            math.log(link.mentions.documents) / 5,
            1 / link.mentions.documents,
            link.mentions.namesakes > 0,
            link.place.is_title,
            link.place.is_title / max(1, link.mentions.namesakes),
            link.place.in_title,
            link.place.offset < OPENING_WORDS,
            link.place.offset < _EARLY_WORDS,
        ]
        for link in links
    ]
    return np.column_stack([np.array(rows, np.float32), *columns]).astype(np.float32)
