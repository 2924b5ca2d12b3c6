"""The pruning filter and the graph network. Neither has a parameter for any entity."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from wikkg_reasoner.graph import Graph
from wikkg_runtime.models import Floats

_WIDTH, _LAYERS, _MATCH_RANK = 64, 2, 32
# How many features describe each thing before pruning, and each part of a graph.
_THING, _QUESTION, _SOURCE, _CANDIDATE, _EDGE, _SENTENCE = 165, 10, 12, 167, 11, 40
_DROPOUT = 0.1
# An embedding could be learnt by heart. With much of it hidden, only its kind and topic can.
_EMBEDDING_DROPOUT = 0.3


@dataclass(frozen=True)
class Batch:
    """Graphs as one graph of unconnected parts. Nothing is padded, so nothing needs a mask."""

    questions: Tensor
    sources: Tensor
    candidates: Tensor
    edges: Tensor
    sentences: Tensor
    meanings: Tensor
    glosses: Tensor
    candidate_questions: Tensor
    edge_sources: Tensor
    edge_candidates: Tensor
    sentence_edges: Tensor

    @classmethod
    def of(cls, graphs: Sequence[Graph]) -> "Batch":
        def stacked(part: str) -> Tensor:
            return torch.from_numpy(np.concatenate([getattr(g, part) for g in graphs])).float()

        def pointers(part: str, into: str) -> Tensor:
            firsts = np.cumsum([0, *(len(getattr(g, into)) for g in graphs[:-1])])
            shifted = [getattr(g, part) + first for g, first in zip(graphs, firsts, strict=True)]
            return torch.from_numpy(np.concatenate(shifted))

        return cls(
            questions=stacked("question"),
            sources=stacked("sources"),
            candidates=stacked("candidates"),
            edges=stacked("edges"),
            sentences=stacked("sentences"),
            meanings=stacked("meanings").view(len(graphs), *graphs[0].meanings.shape),
            glosses=stacked("glosses"),
            candidate_questions=torch.repeat_interleave(
                torch.tensor([len(g.candidates) for g in graphs])
            ),
            edge_sources=pointers("edge_sources", "sources"),
            edge_candidates=pointers("edge_candidates", "candidates"),
            sentence_edges=pointers("sentence_edges", "edges"),
        )


class Scores(NamedTuple):
    """For each question, the probabilities of its candidates and of "none of them" add up to 1."""

    candidates: Tensor
    none: Tensor
    edge_weights: Tensor


class Pruner(nn.Module):
    """Scores a candidate from words alone, cheaply enough for a thousand of them."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(_block(_THING), nn.Linear(_WIDTH, 1))

    def forward(self, features: Tensor) -> Tensor:
        scores: Tensor = self.layers(features)
        return scores[:, 0]

    def score(self, features: Floats) -> Floats:
        with torch.inference_mode():
            return self.forward(torch.from_numpy(features)).numpy()


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.question, self.sentence = _block(2 * _WIDTH), _block(_WIDTH)
        self.gate, self.key = nn.Linear(_WIDTH, _WIDTH), nn.Linear(_WIDTH, _WIDTH)
        self.edge, self.message = _block(3 * _WIDTH), _block(2 * _WIDTH)
        self.update = nn.Sequential(_block(3 * _WIDTH), nn.Linear(_WIDTH, _WIDTH))

    def forward(self, batch: Batch, state: "State") -> tuple["State", Tensor]:
        owners, targets = batch.candidate_questions, batch.edge_candidates
        field = _reduce("amax", state.candidates, owners, len(state.questions))
        questions = self.question(torch.cat([state.questions, field], 1))
        edge_owners = owners[targets]

        gates = self.gate(questions).sigmoid()[edge_owners[batch.sentence_edges]]
        sentences = self.sentence(state.sentences)
        said = _reduce("mean", sentences * gates, batch.sentence_edges, len(targets))
        edges = self.edge(torch.cat([state.edges, said, state.candidates[targets]], 1))

        fits = (edges * self.key(questions)[edge_owners]).sum(1) / _WIDTH**0.5
        weights = self.weigh(fits, batch)
        messages = self.message(torch.cat([state.sources[batch.edge_sources], edges], 1))
        received = _reduce("sum", weights[:, None] * messages, targets, len(owners))
        change = self.update(torch.cat([state.candidates, questions[owners], received], 1))
        changed = state._replace(
            questions=questions, sentences=sentences, candidates=state.candidates + change
        )
        return changed, weights

    def weigh(self, fits: Tensor, batch: Batch) -> Tensor:
        """An entity's edges share one vote, so that a hub cannot vote for everything."""
        return grouped_log_softmax(fits, batch.edge_sources, len(batch.sources)).exp()


class State(NamedTuple):
    questions: Tensor
    sources: Tensor
    candidates: Tensor
    edges: Tensor
    sentences: Tensor


class Network(nn.Module):
    def __init__(self, embedding: int) -> None:
        super().__init__()
        self.hide = nn.Dropout(_EMBEDDING_DROPOUT)
        self.topic = nn.Linear(embedding, _MATCH_RANK, bias=False)
        self.kind = nn.Linear(embedding, _MATCH_RANK, bias=False)
        self.gloss = nn.Linear(embedding, 2 * _MATCH_RANK, bias=False)
        self.question = _block(_QUESTION + _MATCH_RANK)
        self.source, self.edge = _block(_SOURCE), _block(_EDGE)
        self.sentence = _block(_SENTENCE)
        self.candidate = _block(_CANDIDATE + 2 * _MATCH_RANK + 4)
        self.layers = nn.ModuleList(Layer() for _ in range(_LAYERS))
        self.score = nn.Sequential(_block(_WIDTH), nn.Linear(_WIDTH, 1))
        self.none = nn.Sequential(_block(2 * _WIDTH), nn.Linear(_WIDTH, 1))

    def forward(self, batch: Batch) -> Scores:
        """Return logarithms of the probabilities, and the last layer's edge weights."""
        state, owners, size = self._start(batch), batch.candidate_questions, len(batch.questions)
        for layer in self.layers:
            state, weights = layer(batch, state)
        field = _reduce("amax", state.candidates, owners, size)
        none = self.none(torch.cat([state.questions, field], 1))
        logits = torch.cat([self.score(state.candidates), none])[:, 0]
        logs = grouped_log_softmax(logits, torch.cat([owners, torch.arange(size)]), size)
        return Scores(logs[:-size], logs[-size:], weights)

    def _start(self, batch: Batch) -> State:
        owners = batch.candidate_questions
        # A unit vector's entries are small, and the layers expect inputs of about 1.
        scale = batch.glosses.shape[1] ** 0.5
        meanings, glosses = self.hide(batch.meanings * scale), self.hide(batch.glosses * scale)
        kind = self.kind(meanings[:, 1])
        matches = torch.cat([self.topic(meanings[:, 0]), kind], 1)[owners] * self.gloss(glosses)
        cosines = 4 * torch.einsum("cme,ce->cm", batch.meanings[owners], batch.glosses)
        behind = cosines - _reduce("amax", cosines, owners, len(kind))[owners]
        return State(
            self.question(torch.cat([batch.questions, kind], 1)),
            self.source(batch.sources),
            self.candidate(torch.cat([batch.candidates, matches, cosines, behind], 1)),
            self.edge(batch.edges),
            self.sentence(batch.sentences),
        )


def grouped_log_softmax(logits: Tensor, groups: Tensor, size: int) -> Tensor:
    shifted = logits - _reduce("amax", logits.detach()[:, None], groups, size)[groups, 0]
    return shifted - _reduce("sum", shifted.exp()[:, None], groups, size)[groups, 0].log()


def _reduce(how: str, rows: Tensor, groups: Tensor, size: int) -> Tensor:
    """Combine the rows of each group. One without rows gives zeros."""
    empty = rows.new_zeros(size, rows.shape[1])
    if how == "amax":
        return empty.scatter_reduce(
            0, groups[:, None].expand_as(rows), rows, how, include_self=False
        )
    sums = empty.index_add(0, groups, rows)
    return sums if how == "sum" else sums / groups.bincount(minlength=size).clamp(min=1)[:, None]


def _block(inputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, _WIDTH), nn.Dropout(_DROPOUT), nn.ReLU())
