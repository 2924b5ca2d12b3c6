"""What the networks see of a link. No feature names a word, an entity or a collection."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wikkg.v1.collection_pb2 import Passage
from wikkg.v1.retriever_pb2 import CHANNEL_BM25, CHANNEL_COLBERT
from wikkg_retriever.bridges import Bridge
from wikkg_retriever.ranking.candidates import Candidates, Query
from wikkg_retriever.records import OPENING_WORDS, Mentions, Place
from wikkg_retriever.scoring.terms import phrase
from wikkg_runtime.models import Floats
from wikkg_runtime.text.words import STOPWORDS, bare_title, words

# Words that begin alike count as one, so that "directed by" answers to "director".
_PREFIX = 5
_NEAR_CHARACTERS = 40
_EARLY_WORDS = 12


class NameInQuery(NamedTuple):
    share_of_query: float
    has_capitals: bool
    query_has_capitals: bool


class NameInPassage(NamedTuple):
    is_source_title: bool
    opens_source: bool
    source_has_title: bool
    share_in_query: float
    query_words_before: float
    query_words_after: float
    query_share_in_sentence: float
    log_position: float


class Target(NamedTuple):
    """The name, and the place that it leads to."""

    has_token_vectors: bool
    log_query_length: float
    name_length: float
    is_one_word: bool
    is_nested: bool
    log_document_frequency: float
    inverse_document_frequency: float
    is_some_title: bool
    is_target_title: bool
    share_of_namesakes: float
    in_target_title: bool
    opens_target: bool
    is_early_in_target: bool


# What a target matches that its source does not, by ColBERT's tokens and by BM25's words.
_COMPLEMENT = ("gain", "gain_behind_best", "share_of_unmatched", "loss", "unmatched")
ENTRY_FEATURES = (
    *NameInQuery._fields,
    *Target._fields,
    "target_score",
    "tokens_matched",
    "words_matched",
)
LINK_FEATURES = (
    *NameInPassage._fields,
    *Target._fields,
    "target_score",
    "source_score",
    *(f"{unit}_{name}" for unit in ("token", "word") for name in _COMPLEMENT),
)


@dataclass(frozen=True)
class Link:
    """A name that leads to a place. `features` describe the name where it starts."""

    bridge: Bridge
    mentions: Mentions
    place: Place
    features: Sequence[float]


def prefixes(text: str) -> set[str]:
    return {word[:_PREFIX] for word in words(text) if word not in STOPWORDS}


def in_query(bridge: Bridge, query: str) -> NameInQuery:
    asked = prefixes(query)
    return NameInQuery(
        share_of_query=len(prefixes(bridge.text)) / max(1, len(asked)),
        has_capitals=bridge.text != bridge.text.lower(),
        query_has_capitals=query[1:] != query[1:].lower(),
    )


def in_passage(bridge: Bridge, title: str, passage: Passage, asked: set[str]) -> NameInPassage:
    """Say whether the name is the passage's subject, and how much of the query surrounds it."""
    text, own = passage.text, prefixes(bridge.text)
    is_title = bridge.phrase == phrase(bare_title(title))
    opens = passage.span.start == 0 and len(words(text[: bridge.start])) < OPENING_WORDS
    sentence = next((s for s in passage.sentences if s.end > bridge.start), passage.span)
    wanted = asked - own if bridge.end else set()
    before = prefixes(text[max(0, bridge.start - _NEAR_CHARACTERS) : bridge.start]) & wanted
    after = prefixes(text[bridge.end : bridge.end + _NEAR_CHARACTERS]) & wanted
    in_sentence = prefixes(text[sentence.start : sentence.end]) & wanted
    return NameInPassage(
        is_source_title=is_title,
        opens_source=opens,
        source_has_title=bool(title),
        share_in_query=len(own & asked) / max(1, len(own)),
        query_words_before=min(2, len(before)) / 2,
        query_words_after=min(2, len(after)) / 2,
        query_share_in_sentence=len(in_sentence) / max(1, len(asked)),
        log_position=math.log1p(bridge.start) / 7,
    )


def entry_features(candidates: Candidates, links: Sequence[Link]) -> Floats:
    """Describe links from the query, by name, place, and how well the target matches."""
    targets = [candidates.positions[link.place.ref] for link in links]
    tokens, phrases = _coverage(candidates)
    columns = [
        candidates.scores[targets],
        tokens[targets].mean(axis=1),
        phrases[targets].sum(axis=1),
    ]
    return _table(candidates, links, columns)


def link_features(candidates: Candidates, source: int, links: Sequence[Link]) -> Floats:
    """Describe links from a passage, above all by what each target adds to its answer."""
    targets = [candidates.positions[link.place.ref] for link in links]
    tokens, phrases = _coverage(candidates)
    columns = [candidates.scores[targets], np.full(len(links), candidates.scores[source])]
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
    phrases = candidates.by_channel[CHANNEL_BM25].by_part
    colbert = candidates.by_channel.get(CHANNEL_COLBERT)
    tokens = colbert.by_part if colbert else np.zeros((len(phrases), 1), np.float32)
    return tokens, phrases / max(1e-6, phrases.max(axis=0).sum())


def _table(candidates: Candidates, links: Sequence[Link], columns: Sequence[Floats]) -> Floats:
    rows = [(*link.features, *_target(link, candidates.query)) for link in links]
    return np.column_stack([np.array(rows, np.float32), *columns]).astype(np.float32)


def _target(link: Link, query: Query) -> Target:
    name, mentions, place = link.bridge, link.mentions, link.place
    return Target(
        has_token_vectors=CHANNEL_COLBERT in query.typed,
        log_query_length=math.log1p(len(query.phrases)) / 3,
        name_length=min(4, len(name.phrase)) / 4,
        is_one_word=len(name.phrase) == 1,
        is_nested=name.nested,
        log_document_frequency=math.log(mentions.documents) / 5,
        inverse_document_frequency=1 / mentions.documents,
        is_some_title=mentions.namesakes > 0,
        is_target_title=place.is_title,
        share_of_namesakes=place.is_title / max(1, mentions.namesakes),
        in_target_title=place.in_title,
        opens_target=place.offset < OPENING_WORDS,
        is_early_in_target=place.offset < _EARLY_WORDS,
    )
