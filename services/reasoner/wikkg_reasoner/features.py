"""Describes every candidate by how its document and its mentions meet the question's clues.

Nothing here knows one entity from another, which is why the weights suit any collection.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wikkg.v1.evidence_pb2 import NAMING_COMMON, NAMING_NESTED, NAMING_PARTIAL, NAMING_PROPER
from wikkg_reasoner.tables import Tables
from wikkg_runtime.models import Floats

NAMINGS = np.array([NAMING_PROPER, NAMING_COMMON, NAMING_NESTED, NAMING_PARTIAL])
# Rarities add up to tens. Inputs of about 1 train best.
IDF_SCALE = 10
# BM25's constants for whole documents, and Dirichlet smoothing counted in passages.
_K1, _B, _SMOOTHING = 1.2, 0.75, 20
_EPSILON = 1e-6


def columns(values: Sequence[Any], rows: int) -> Floats:
    """Put numbers, vectors and tables side by side."""
    blocks = [np.asarray(value, np.float32) for value in values]
    shaped = [b if b.ndim == 2 else np.broadcast_to(b, rows)[:, None] for b in blocks]
    return np.concatenate(shaped, axis=1)


def clue_groups(tables: Tables) -> Floats:
    """Return clues × groups: each clue's rarity, in the groups that it belongs to."""
    word, entity = ~tables.is_entity, tables.is_entity
    groups = [
        word,
        word & tables.is_capital,
        word & (tables.starts >= tables.answer_type.last_sentence),
        word & tables.is_kind,
        word & tables.is_noun,
        entity & tables.is_capital & ~tables.is_nested,
        entity,
    ]
    return columns(groups, len(word)) * tables.idf[:, None]


def question_features(tables: Tables) -> Floats:
    wanted, entities = tables.answer_type, [clue for clue in tables.reply.clues if clue.is_entity]
    total = tables.idf[~tables.is_entity].sum() + _EPSILON
    described = [
        wanted.is_entity,
        wanted.says_this,
        bool(wanted.spans),
        wanted.text == "person",
        wanted.text == "place",
        wanted.last_sentence > 0,
        np.log1p(total) / 3,
        np.log1p(len(entities)),
        np.mean([clue.has_document for clue in entities]),
        tables.scores.max() / total,
    ]
    return columns(described, 1)


def candidate_features(tables: Tables) -> Floats:
    """Return a row for each thing: what its document says, then what the sentences say."""
    groups, size = clue_groups(tables), len(tables.passages)
    measures = [*_in_documents(tables), *_in_sentences(tables)]
    sums = np.concatenate([measure @ groups for measure in measures], axis=1)
    shares = sums / np.tile(groups.sum(axis=0) + _EPSILON, len(measures))
    return columns(
        [
            shares,
            _behind_the_best(sums, tables),
            *_of_the_thing(tables),
            _of_its_sentences(tables, groups[:, 0]),
            np.repeat(question_features(tables), size, axis=0),
        ],
        size,
    )


def _in_documents(tables: Tables) -> list[Floats]:
    counts, sizes = tables.counts, tables.passages[:, None]
    usual = sizes.sum() / max(1, np.count_nonzero(sizes)) + _EPSILON
    # A clue's rarity is about minus the logarithm of the share of passages that have it.
    expected = _SMOOTHING * np.exp(-tables.idf)
    surprise = np.log1p(counts / expected) - np.log1p(sizes / _SMOOTHING) * (counts > 0)
    return [
        np.sign(counts),
        counts / (counts + _K1 * (1 - _B + _B * sizes / usual)),
        surprise / np.maximum(tables.idf, 1),
        counts / (counts.max(axis=0) + 1),
        tables.in_opening,
        tables.in_name,
    ]


def _in_sentences(tables: Tables) -> list[Floats]:
    bears = tables.has | tables.about
    elsewhere = bears[tables.tie_sentences] & ~tables.is_own[:, None]
    together = tables.by_thing(np.add, elsewhere.astype(np.float32))
    return [
        np.sign(together),
        together / (bears.sum(axis=0) + 1),
        tables.by_thing(np.maximum, tables.closeness),
    ]


def _of_the_thing(tables: Tables) -> list[Any]:
    scores = tables.scores
    better = len(scores) - np.sort(scores).searchsorted(scores, side="right")
    return [
        tables.passages > 0,
        np.log1p(tables.passages) / 3,
        scores / (scores.max() + _EPSILON),
        _behind_the_best(scores[:, None], tables),
        np.log1p(better) / 3,
        tables.asked,
        tables.asked == 1,
        np.log1p(tables.name_words),
    ]


def _of_its_sentences(tables: Tables, rarities: Floats) -> Floats:
    nearness = (tables.has @ rarities)[tables.tie_sentences]
    nearness /= nearness.max(initial=_EPSILON)
    passage = tables.passage_scores[tables.tie_sentences]
    passage = passage / passage.max(initial=_EPSILON)
    kinds = columns([tables.namings[:, None] == NAMINGS, tables.is_own], len(nearness))
    pull = tables.closeness @ rarities / IDF_SCALE
    best = [kinds * nearness[:, None], kinds * passage[:, None], np.log1p(pull)]
    return np.concatenate(
        [
            tables.by_thing(np.maximum, columns(best, len(nearness))),
            np.log1p(tables.by_thing(np.add, kinds)) / 2,
            np.log1p(tables.by_thing(np.add, kinds * (nearness * passage)[:, None] ** 2)),
        ],
        axis=1,
    )


def _behind_the_best(values: Floats, tables: Tables) -> Floats:
    """A thing that the question names matches it best and is seldom the answer: it sets no bar."""
    gaps = values - values[tables.asked < 1].max(axis=0, initial=0)
    behind: Floats = np.arcsinh(gaps / 3) / 2
    return behind
