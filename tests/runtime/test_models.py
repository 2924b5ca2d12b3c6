"""Each model host against the reference implementation, on the real weights."""

import asyncio
import resource

import numpy as np
import pytest
from sentence_transformers import (
    MultiVectorEncoder,
    SentenceTransformer,
    SparseEncoder,
)
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from tests.support import COLBERT
from wikkg.errors import FailedPrecondition
from wikkg_generator.answerers.prompt import OR_REFUSE, REFUSAL
from wikkg_retriever.scoring import token_vectors
from wikkg_runtime.models import Models, t5
from wikkg_runtime.settings import Settings

SMALL_T5 = "google/flan-t5-small"

QUERIES = ["who wrote animal farm?", "C++ (the language), Erdős & co."]
PASSAGES = [
    "George Orwell wrote Animal Farm in 1945; it sold well.",
    "C++ was designed by Bjarne Stroustrup — not by Paul Erdős.",
    "Bananas are yellow.",
]


async def test_maxsim_agrees_with_sentence_transformers(exact_models):
    reference = MultiVectorEncoder(COLBERT)
    expected = reference.similarity(
        reference.encode_query(QUERIES), reference.encode_document(PASSAGES)
    )
    model = await exact_models.dense(COLBERT)
    passages = await model.encode_passages(PASSAGES)
    for query, row in zip(QUERIES, expected.cpu().numpy(), strict=True):
        encoded = await model.encode_query(query)
        exact = [(encoded @ passage.T).max(axis=1).sum() for passage in passages]
        stored = token_vectors.maxsim(
            encoded, [token_vectors.compress(passage) for passage in passages]
        )
        assert exact == pytest.approx(row, abs=1e-3)
        # At four bits, each of the 32 query tokens can be off by about 0.02.
        assert stored.sum(axis=1) == pytest.approx(row, abs=0.64)


async def test_splade_agrees_with_sentence_transformers(exact_models, splade):
    expected = SparseEncoder(splade).encode(QUERIES + PASSAGES).to_dense().cpu().numpy()
    encoded = await (await exact_models.sparse(splade)).encode(QUERIES + PASSAGES)
    ours = np.zeros_like(expected)
    for row, (terms, weights) in zip(ours, encoded, strict=True):
        row[terms] = weights
    np.testing.assert_allclose(ours, expected, atol=1e-4)


async def test_embeddings_agree_with_sentence_transformers(exact_models):
    expected = SentenceTransformer(Settings().similarity_model).encode(PASSAGES)
    np.testing.assert_allclose(
        await (await exact_models.embedder()).embed(PASSAGES), expected, atol=1e-4
    )


async def test_no_word_of_a_very_long_query_is_cut(exact_models, splade):
    query = "The committee met again today. " * 100 + "What does a zebra eat?"
    dense, sparse = await exact_models.dense(COLBERT), await exact_models.sparse(splade)
    assert len(await dense.encode_query(query)) > dense.count_tokens(query)
    (encoded,) = await sparse.encode([query])
    assert sparse.tokens("zebra")[0] in encoded.terms


async def test_many_full_passages_through_splade_take_bounded_memory(exact_models, splade):
    model = await exact_models.sparse(splade)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    encoded = await model.encode([f"{number} " + "word " * 250 for number in range(256)])
    assert len(encoded) == 256
    # All their logits at once would take 8 GB. The allocator alone may keep a few batches of them.
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 2_000_000


async def test_model_work_leaves_the_event_loop_free(exact_models):
    model = await exact_models.dense(COLBERT)
    work, ticks = asyncio.ensure_future(model.encode_passages(["word " * 250])), 0
    while not work.done():
        ticks += 1
        await asyncio.sleep(0)
    assert ticks > 20


async def test_a_model_of_the_wrong_kind_is_refused(exact_models):
    with pytest.raises(FailedPrecondition, match="not a ColBERT checkpoint"):
        await exact_models.dense(Settings().reranker_model)
    with pytest.raises(FailedPrecondition, match="another kind of model"):
        await exact_models.sparse(Settings().similarity_model)


async def test_a_missing_or_empty_folder_is_named(exact_models, tmp_path):
    for folder in (tmp_path, tmp_path / "absent"):
        with pytest.raises(FailedPrecondition, match=folder.name):
            await exact_models.dense(str(folder))


@pytest.fixture
async def by_transformers(monkeypatch):
    """A writer that runs as it does on a GPU."""
    monkeypatch.setattr(t5, "supports", lambda folder: False)
    return await Models(Settings(generator_model=SMALL_T5, precision="float32")).writer()


async def test_our_writer_doubts_and_writes_as_transformers_does(by_transformers, monkeypatch):
    monkeypatch.undo()
    ours = await Models(Settings(generator_model=SMALL_T5, precision="float32")).writer()
    for asked in ("Who has a cat?", "Who has a horse?", "What kind of leave does Ann take?"):
        context = "Ann Marie de Vries has a cat. She takes unpaid leave."
        prompts = {OR_REFUSE.format(context=context, question=asked): 1}
        (text, *odds), (expected, *expected_odds) = [
            await writer.write(prompts, beams=1, max_tokens=12, refusal=REFUSAL)
            for writer in (ours, by_transformers)
        ]
        assert (text, odds) == (expected, pytest.approx(expected_odds, rel=1e-2))


async def test_answers_written_in_one_batch_are_those_written_alone(by_transformers, monkeypatch):
    writer = by_transformers
    prompts = ["What is the capital of France?", "Translate to German: The house is very small."]
    alone = [await writer.write({prompt: 1}, beams=2, max_tokens=12) for prompt in prompts]
    monkeypatch.setattr(writer, "batch_tokens", 1000)  # as on a GPU
    together = await writer.write_each(prompts, 2, 12)
    assert [it[:2] for it in together] == [
        (it.text, pytest.approx(it.likelihood, rel=1e-3)) for it in alone
    ]


@pytest.mark.parametrize("beams", [1, 5])
async def test_beam_search_agrees_with_transformers(exact_models, beams):
    name, writer = Settings().generator_model, await exact_models.writer()
    tokenizer, model = (
        AutoTokenizer.from_pretrained(name),
        AutoModelForSeq2SeqLM.from_pretrained(name),
    )
    for prompt in (f"{' '.join(PASSAGES)} {QUERIES[0]}", "Describe a fox.", "Name three colours."):
        inputs = tokenizer(prompt, return_tensors="pt")
        output = model.generate(**inputs, num_beams=beams, max_new_tokens=10, early_stopping=True)
        written = await writer.write({prompt: 1}, beams=beams, max_tokens=10)
        assert written.text == tokenizer.decode(output[0], skip_special_tokens=True)
        loss = model(**inputs, labels=output[:, 1:]).loss.item()
        assert written.likelihood == pytest.approx(np.exp(-loss * (output.shape[1] - 1)), rel=0.01)
