import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wikkg.v1.retriever_pb2 import (
    CHANNEL_BM25,
    CHANNEL_COLBERT,
    CHANNEL_SPLADE,
    FUSION_DENSE_SPARSE,
    FUSION_UNSPECIFIED,
)
from wikkg_retriever.ranking import fusion
from wikkg_retriever.records import Scores
from wikkg_retriever.scoring import token_vectors


def unit_vectors(random, count):
    drawn = random.normal(size=(count, 128)).astype(np.float32)
    return drawn / np.linalg.norm(drawn, axis=1, keepdims=True)


@given(st.integers(0, 999), st.lists(st.integers(1, 30), max_size=20))
def test_maxsim_on_stored_vectors_is_close_to_exact(seed, lengths):
    random = np.random.default_rng(seed)
    query, passages = unit_vectors(random, 5), [unit_vectors(random, n) for n in lengths]
    blobs = [token_vectors.compress(passage) for passage in passages]
    assert [len(blob) for blob in blobs] == [66 * length for length in lengths]
    exact = np.array([(query @ passage.T).max(axis=1) for passage in passages]).reshape(-1, 5)
    np.testing.assert_allclose(token_vectors.maxsim(query, blobs), exact, atol=0.06)


def test_channels_are_scaled_before_they_are_added():
    raw = {CHANNEL_COLBERT: np.array([30.0, 20, 25]), CHANNEL_SPLADE: np.array([0.0, 2, 1])}
    raw = {channel: Scores.whole(total) for channel, total in raw.items()}
    fused = fusion.fuse(raw, fusion.SCHEMES[FUSION_UNSPECIFIED].weights(raw))
    assert fused.total == pytest.approx([0.6, 0.4, 0.5])


@pytest.mark.parametrize(
    ("raw", "scaled"), [([], []), ([7], [1]), ([3, 3], [1, 1]), ([0, 0], [0, 0])]
)
def test_scaling_copes_with_no_spread(raw, scaled):
    assert fusion.normalise(np.array(raw, np.float32)).tolist() == scaled


def test_the_paper_uses_bm25_only_in_place_of_splade():
    paper = fusion.SCHEMES[FUSION_DENSE_SPARSE]
    assert paper.channels([CHANNEL_COLBERT, CHANNEL_SPLADE, CHANNEL_BM25]) == [
        CHANNEL_COLBERT,
        CHANNEL_SPLADE,
    ]
    channels = paper.channels([CHANNEL_COLBERT, CHANNEL_BM25])
    assert paper.weights(channels) == {CHANNEL_COLBERT: 0.6, CHANNEL_BM25: 0.4}
