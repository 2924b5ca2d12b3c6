"""The bipartite graph from a question's entities to its candidates, as the network reads it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wikkg_reasoner.features import IDF_SCALE, NAMINGS, clue_groups, columns, question_features
from wikkg_reasoner.tables import Flags, Indices, Tables, floats
from wikkg_runtime.models import Floats

# As in DELFT.
SENTENCES_AN_EDGE = 5


@dataclass(frozen=True)
class Graph:
    """Source 0 is the question as a whole, and the others are its entities."""

    question: Floats
    sources: Floats
    candidates: Floats
    edges: Floats
    sentences: Floats
    edge_sources: Indices
    edge_candidates: Indices
    sentence_edges: Indices
    # Each sentence's position in the retriever's reply.
    sentence_origins: Indices
    # The embeddings of the question and of the kind of thing that it wants, and of each gloss.
    meanings: Floats
    glosses: Floats


def build_graph(
    tables: Tables,
    things: Indices,
    features: Floats,
    mentions: Sequence[int],
    meanings: Floats,
    glosses: Floats,
) -> Graph:
    """`features`, `mentions` and `glosses` have a row for each of the `things` that were kept."""
    entities = np.flatnonzero(tables.is_entity)
    candidate_of = np.full(len(tables.passages), -1)
    candidate_of[things] = np.arange(len(things))

    # A sentence is evidence for an entity that it has, or whose document it is in.
    kept = np.flatnonzero(candidate_of[tables.tie_things] >= 0)
    bears = (tables.has | tables.about)[tables.tie_sentences[kept]][:, entities]
    sources, rows = np.nonzero(np.column_stack([np.ones(len(kept), bool), bears]).T)
    ties, targets = kept[rows], candidate_of[tables.tie_things[kept[rows]]]

    support = np.zeros((len(entities) + 1, len(things)), np.float32)
    np.add.at(support, (sources, targets), 1)
    counts = np.vstack([np.zeros(len(things)), tables.counts[things][:, entities].T])
    linked = (support + counts) > 0
    edge_of = linked.cumsum().reshape(linked.shape) - 1
    edge_sources, edge_candidates = np.nonzero(linked)

    edges = edge_of[sources, targets]
    ranks = _ranks_in_runs(edges)
    best = ranks < SENTENCES_AN_EDGE
    ties, sources = ties[best], sources[best]
    clues = np.append(0, entities)
    fame = np.log1p(floats(mentions)) / 4
    return Graph(
        question=question_features(tables),
        sources=_source_features(tables, entities, linked),
        candidates=columns([features, fame, fame - np.median(fame)], len(things)),
        edges=_edge_features(
            tables, clues[edge_sources], edge_sources > 0, things[edge_candidates], support[linked]
        ),
        sentences=_sentence_features(tables, clues[sources], sources > 0, ties, ranks[best]),
        edge_sources=edge_sources,
        edge_candidates=edge_candidates,
        sentence_edges=edges[best],
        sentence_origins=tables.tie_sentences[ties],
        meanings=meanings,
        glosses=glosses,
    )


def _ranks_in_runs(values: Indices) -> Indices:
    """Count from 0 along each run of equal values."""
    positions = np.arange(len(values))
    firsts = np.where(np.diff(values, prepend=-1) != 0, positions, 0)
    return positions - np.maximum.accumulate(firsts)


def _source_features(tables: Tables, entities: Indices, linked: Flags) -> Floats:
    clues = tables.reply.clues
    described = [
        1,
        tables.idf / IDF_SCALE,
        tables.idf / tables.idf[entities].max(),
        tables.is_capital,
        tables.is_nested,
        tables.is_kind,
        tables.is_noun,
        tables.starts / len(tables.question),
        tables.starts >= tables.answer_type.last_sentence,
        [clue.has_document for clue in clues],
        np.log1p([len(stems) for stems in tables.stems]),
    ]
    rows = columns(described, len(clues))[entities]
    rows = np.vstack([np.zeros_like(rows[:1]), rows])
    return columns([rows, np.log1p(linked.sum(axis=1)) / 3], len(rows))


def _edge_features(
    tables: Tables, clues: Indices, from_entity: Flags, things: Indices, support: Floats
) -> Floats:
    counts = tables.counts[things, clues]
    in_document = [
        1,
        tables.idf[clues] / IDF_SCALE,
        counts > 0,
        np.log1p(counts) / 2,
        np.sqrt(counts / (tables.passages[things] + 1)),
        counts / (tables.counts.sum(axis=0)[clues] + 1),
        counts / (tables.counts.max(axis=0)[clues] + 1),
        tables.in_opening[things, clues],
        (tables.within[clues] * tables.in_name[things]).any(axis=1),
    ]
    rows = columns(in_document, len(clues)) * from_entity[:, None]
    return columns([rows, np.log1p(support) / 2, support > 0], len(rows))


def _sentence_features(
    tables: Tables, clues: Indices, from_entity: Flags, ties: Indices, ranks: Indices
) -> Floats:
    sentences, rows = tables.tie_sentences[ties], np.arange(len(ties))
    # What the sentence has of the question beside the two ends of its edge.
    ends = (tables.within[clues] & from_entity[:, None]) | (
        tables.in_name[tables.tie_things[ties]] > 0
    )
    groups, has, closeness = clue_groups(tables), tables.has[sentences], tables.closeness[ties]
    shared, pull = (has & ~ends) @ groups, (closeness * ~ends) @ groups
    passage = tables.passage_scores[sentences]
    to_entity = [
        1,
        has[rows, clues],
        tables.about[sentences, clues],
        closeness[rows, clues],
        closeness[rows, clues] ** 4,
        tables.positions[sentences, clues] < tables.tie_positions[ties],
    ]
    described = [
        np.log1p(shared / 3) / 2,
        shared / (groups.sum(axis=0) + 1),
        np.log1p(pull / 3),
        (closeness * tables.is_noun).max(axis=1) ** 4,
        columns(to_entity, len(ties)) * from_entity[:, None],
        tables.namings[ties, None] == NAMINGS,
        tables.is_own[ties],
        tables.opens[sentences],
        np.exp(-tables.tie_positions[ties] / 3),
        np.log1p(tables.words[sentences]) / 3,
        np.log1p(np.bincount(tables.tie_sentences)[sentences]) / 2,
        passage / passage.max(initial=1),
        np.log1p(sentences) / 4,
        ranks == 0,
    ]
    return columns(described, len(ties))
