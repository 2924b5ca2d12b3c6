"""The network alone, on made-up graphs."""

from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from wikkg.errors import FailedPrecondition
from wikkg_reasoner import network
from wikkg_reasoner.graph import Graph
from wikkg_reasoner.model import Delft, load
from wikkg_reasoner.network import Batch
from wikkg_reasoner.training.examples import TrainingExample
from wikkg_reasoner.training.optimiser import answering, fit
from wikkg_runtime.storage.cache import Cache

PROBE = np.eye(8, dtype=np.float32)[0]
SEEDS = st.integers(0, 10_000)


def fresh(seed=0):
    torch.manual_seed(seed)
    return Delft(PROBE)


def graph(linked, sentences, draw):
    """`linked` is sources × candidates, and `sentences` has a count for each edge."""
    sources, candidates = np.nonzero(linked)
    owners = np.repeat(np.arange(len(sentences)), sentences)
    return Graph(
        question=draw((1, network._QUESTION)),
        sources=draw((len(linked), network._SOURCE)),
        candidates=draw((linked.shape[1], network._CANDIDATE)),
        edges=draw((len(sources), network._EDGE)),
        sentences=draw((len(owners), network._SENTENCE)),
        edge_sources=sources,
        edge_candidates=candidates,
        sentence_edges=owners,
        sentence_origins=np.arange(len(owners)),
        meanings=draw((2, len(PROBE))),
        glosses=draw((linked.shape[1], len(PROBE))),
    )


def any_graph(seed):
    """Some of its candidates have no edge, and some of its edges no sentence."""
    random = np.random.default_rng(seed)
    linked = random.random(random.integers(2, 9, 2)) < 0.5
    linked[0, 0] = True
    return graph(linked, random.integers(0, 6, linked.sum()), random.standard_normal)


@settings(max_examples=20)
@given(st.lists(SEEDS, min_size=2, max_size=5))
def test_neighbours_of_any_size_in_a_batch_change_no_score(seeds):
    model, graphs = fresh(), list(map(any_graph, seeds))
    alone = [model.rank(one_graph) for one_graph in graphs]
    with torch.inference_mode():
        together = model.network(Batch.of(graphs))
    probabilities, weights = (np.concatenate(parts) for parts in zip(*alone, strict=True))
    assert together.candidates.exp().numpy() == pytest.approx(probabilities, abs=1e-6)
    assert together.edge_weights.numpy() == pytest.approx(weights, abs=1e-6)
    assert together.none.exp().numpy() == pytest.approx([1 - p.sum() for p, _ in alone], abs=1e-6)


@settings(max_examples=20)
@given(SEEDS)
def test_the_order_of_candidates_edges_and_sentences_changes_no_score(seed):
    model, first, random = fresh(), any_graph(seed), np.random.default_rng(seed)
    candidates, edges, sentences = (
        random.permutation(len(table)) for table in (first.candidates, first.edges, first.sentences)
    )
    second = replace(
        first,
        candidates=first.candidates[candidates],
        glosses=first.glosses[candidates],
        edges=first.edges[edges],
        edge_sources=first.edge_sources[edges],
        edge_candidates=candidates.argsort()[first.edge_candidates[edges]],
        sentences=first.sentences[sentences],
        sentence_edges=edges.argsort()[first.sentence_edges[sentences]],
    )
    (before, weights), (after, moved) = model.rank(first), model.rank(second)
    assert after == pytest.approx(before[candidates], abs=1e-6)
    assert moved == pytest.approx(weights[edges], abs=1e-6)


@settings(max_examples=20)
@given(SEEDS)
def test_filling_an_edges_empty_places_with_its_own_sentence_changes_no_score(seed):
    linked = np.ones((3, 4), bool)
    one = graph(linked, [1] * linked.size, np.random.default_rng(seed).standard_normal)
    padding = np.repeat(np.arange(linked.size), np.arange(linked.size) % 5 + 1)
    padded = replace(one, sentences=one.sentences[padding], sentence_edges=padding)
    assert fresh().rank(padded)[0] == pytest.approx(fresh().rank(one)[0], abs=1e-6)


@given(SEEDS)
def test_the_edges_that_leave_an_entity_share_one_vote(seed):
    drawn = any_graph(seed)
    votes = np.bincount(drawn.edge_sources, fresh().rank(drawn)[1])
    assert votes[np.unique(drawn.edge_sources)] == pytest.approx(1, abs=1e-5)


def two_clues(seed):
    """Every candidate has edges from two of four entities, and the answer has the two that count.

    So neither a count of edges nor either clue alone finds it.
    """
    pairs = np.array([(a, b) for a in range(4) for b in range(a)])
    pairs = pairs[np.random.default_rng(seed).permutation(len(pairs))]
    linked = (pairs[None] == np.arange(4)[:, None, None]).any(axis=2)
    made = graph(linked, [1] * linked.sum(), np.zeros)
    made.sources[[0, 1], [0, 1]] = 3
    return TrainingExample(made, linked[0] & linked[1])


LESSONS = list(map(two_clues, range(360)))


def run(model, checkpoint=None):
    task = answering(model.network)
    return fit(task, LESSONS[:320], LESSONS[320:], epochs=5, seed=1, checkpoint=checkpoint)


def test_training_learns_a_task_that_needs_two_clues_together():
    model = fresh()
    before, *_, after = run(model)
    assert before < after == 40
    graph, right = LESSONS[-1]
    assert model.rank(graph)[0][right] > 0.5


def test_a_training_that_resumes_ends_as_one_that_never_stopped(tmp_path):
    whole, resumed = fresh(), fresh()
    scores = list(run(whole))
    with closing(Cache(tmp_path / "cache", 1)) as cache:
        list(islice(run(fresh(), (cache, ("run",))), 3))
    steps = []
    resumed.network.score.register_forward_hook(lambda module, *_: steps.append(module.training))
    with closing(Cache(tmp_path / "cache", 1)) as cache:
        assert list(run(resumed, (cache, ("run",)))) == scores
    assert (resumed.to_bytes(), sum(steps)) == (whole.to_bytes(), 3 * 10)


def test_a_tie_and_a_pruned_answer_count_as_wrong():
    tied = graph(np.ones((1, 2), bool), [0, 0], np.zeros)
    instances = [TrainingExample(tied, np.array(right)) for right in ([1, 0], [0, 0], [1, 1])]
    instances = [instance._replace(right=instance.right > 0) for instance in instances]
    assert answering(fresh().network).successes(instances) == [False, False, True]


def test_weights_load_as_saved_and_a_wrong_file_names_its_cause(tmp_path):
    path, saved = tmp_path / "weights", fresh(3).to_bytes()
    with pytest.raises(FailedPrecondition, match="no such file"):
        load(path, PROBE)
    path.write_bytes(saved)
    assert load(path, PROBE).to_bytes() == saved
    assert load(path, PROBE * 0.995 + np.roll(PROBE, 1) * 0.1)  # as at a lower precision
    with pytest.raises(FailedPrecondition, match="another embedding model"):
        load(path, np.roll(PROBE, 1))
    for damaged, cause in (
        (saved[:-9], "does not hold weights"),
        (b"", "does not hold weights"),
        (saved.replace(b'format":"1"', b'format":"9"'), "has format 9"),
    ):
        path.write_bytes(damaged)
        with pytest.raises(FailedPrecondition, match=cause):
            load(path, PROBE)
