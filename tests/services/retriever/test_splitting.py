import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import COLBERT
from wikkg_retriever.ingest.splitter import PASSAGE_TOKENS, split

PIECES = ["A word. ", "and more ", "\n", "\n\n", "北京", "🙂", "x" * 150, "?!;", " ", "\u200b"]
TEXTS = st.lists(st.tuples(st.sampled_from(PIECES), st.integers(1, 200)), max_size=6).map(
    lambda runs: "".join(piece * times for piece, times in runs)
)


@pytest.fixture(scope="module")
def count(exact_models):
    return asyncio.run(exact_models.dense(COLBERT)).count_tokens


@given(title=TEXTS.map(lambda text: text[:2048]), text=TEXTS)
def test_passages_fit_the_encoder_and_lose_nothing(count, title, text):
    cut = split(title, text, [count])
    pieces = [text[span.start : span.end] for span in cut.spans]
    assert all(count(f"{cut.heading} {piece}") <= PASSAGE_TOKENS for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())


def test_hard_wrapped_text_is_cut_between_sentences():
    text = "This sentence is wrapped\nin the middle of itself. " * 80
    assert all(text[span.end - 1] == "." for span in split("", text, []).spans)


def test_a_text_just_over_the_limit_is_halved(count):
    text = "Some words stand here. " * 52
    sizes = [count(text[span.start : span.end]) for span in split("", text, [count]).spans]
    assert sizes == [130, 130]
