"""The contract that every host of the NLI model, the reranker, the reader and the writer passes."""

import asyncio
import re

import httpx
import psutil
import pytest
from sentence_transformers import CrossEncoder

from wikkg_generator.answerers.prompt import OR_REFUSE, REFUSAL
from wikkg_runtime.models import Models
from wikkg_runtime.models.triton import BATCH
from wikkg_runtime.settings import Settings

ODD = ["", "Erdős in Malmö", "😀 北京", "nul\0", "</s> [SEP]", " ", "a" * 300, "plain"]
LONG = "Write a very long story about a fox, a hen and a farmer. " + "It was a fine day. " * 250


@pytest.fixture(scope="module")
def local():
    return Models(Settings())


@pytest.fixture(params=["in process", "triton"])
async def models(request, local):
    if request.param == "in process":
        yield local
        return
    async with Models(Settings(**request.getfixturevalue("triton").settings)) as models:
        yield models


async def test_nli_agrees_with_sentence_transformers(models):
    pairs = [
        ("A man sleeps.", "A person is asleep."),
        ("A man sleeps.", "The man is running fast."),
    ]
    expected = CrossEncoder(Settings().nli_model).predict(pairs, apply_softmax=True)
    entailed, contradicted = await (await models.nli()).judge(pairs)
    assert entailed.entailment == pytest.approx(expected[0].max(), abs=5e-3)
    assert contradicted.contradiction == pytest.approx(expected[1].max(), abs=5e-3)


@pytest.mark.parametrize("batch", [1, 8])
async def test_odd_strings_arrive_as_they_are(models, local, batch):
    pairs = [(text, f"This is {text}") for text in ODD]
    nli, expected = await models.nli(), await local.nli()
    for first in range(0, len(pairs), batch):
        some = pairs[first : first + batch]
        assert await nli.judge(some) == await expected.judge(some)

    writer, expected = await models.writer(), await local.writer()
    for first in range(0, len(ODD), batch):
        texts = ODD[first : first + batch]
        written = await asyncio.gather(
            *(writer.write({t: 1}, beams=2, max_tokens=4) for t in texts)
        )
        for text, (answer, likelihood, _) in zip(texts, written, strict=True):
            assert await expected.write({text: 1}, beams=2, max_tokens=4) == (
                answer,
                pytest.approx(likelihood),
                0,
            )


async def test_any_number_of_pairs_come_back_in_order(models):
    nli = await models.nli()
    wanted = [number % 3 == 0 for number in range(BATCH + 6)]
    pairs = [("A man sleeps.", "A man rests." if agrees else "Nobody sleeps.") for agrees in wanted]
    assert [verdict.contradiction < 0.5 for verdict in await nli.judge(pairs)] == wanted
    assert await nli.judge([]) == []


async def test_the_reranker_agrees_with_sentence_transformers(models):
    query, passages = "What do foxes eat?", ["Foxes eat hens.", "", "Owls hoot."] * (BATCH // 2)
    expected = CrossEncoder(Settings().reranker_model).predict([(query, p) for p in passages[::3]])
    reranker = await models.reranker()
    logits = await reranker.relevance(query, passages)
    assert logits[::3] == pytest.approx(expected, abs=0.15)
    assert (len(logits), logits[0] > logits[2]) == (len(passages), True)
    assert not len(await reranker.relevance(query, []))


async def test_the_reader_marks_a_span_of_the_text_or_prefers_no_answer(models):
    reader, text = await models.reader(), "😀 Erdős was born in Budapest in 1913."
    passages = [("Paul", text), ("Budapest", "Owls hoot."), ("Budapest", "")]
    found, lacking, empty = await reader.read("Where was Erdős born?", passages)
    assert text[found.start : found.end] == "Budapest"
    assert found.margin > 0 > max(lacking.margin, empty.margin)
    assert await reader.read("Where?", []) == []


async def test_a_hosted_embedder_gives_the_same_vectors(models, local):
    texts = ["price", "", "What does a permit cost?"]
    vectors = await (await models.embedder(hosted=True)).embed(texts)
    in_int8 = await (await local.embedder()).embed(texts)
    assert (vectors * in_int8).sum(axis=1) == pytest.approx(1, abs=0.02)


async def test_the_writer_gives_its_doubt_and_never_the_refusal_itself(models):
    writer = await models.writer()
    for asked, is_known in (("Who has a cat?", True), ("Who has a horse?", False)):
        prompt = OR_REFUSE.format(context="Ann has a cat.", question=asked)
        written = await writer.write({prompt: 1}, beams=2, max_tokens=8, refusal=REFUSAL)
        assert (written.refusal < 0.5, written.text != REFUSAL) == (is_known, True)


async def test_the_writer_knows_its_vocabulary_and_writes_it(models):
    writer = await models.writer()
    assert [writer.can_write(letter) for letter in "aéő北"] == [True, True, False, False]
    assert [writer.count_tokens(text) for text in ("", "The house is small.")] == [0, 5]
    prompt = "Translate to German: The books are beautiful."
    short, whole = await asyncio.gather(
        *(writer.write({prompt: 1}, beams=5, max_tokens=n) for n in (1, 20))
    )
    assert (short.text, whole.text.split()[:2]) == ("Die", ["Die", "Bücher"])


async def test_an_ensemble_goes_with_the_weight(models):
    writer = await models.writer()
    cat, dog = (f"Ann has a {pet}. What pet does Ann have?" for pet in ("cat", "dog"))
    alone = await writer.write({cat: 1}, beams=5, max_tokens=8)
    mostly_cat = await writer.write({cat: 3, dog: 1}, beams=5, max_tokens=8)
    mostly_dog = await writer.write({cat: 1, dog: 3}, beams=5, max_tokens=8)
    assert (mostly_cat.text, "dog" in mostly_dog.text) == (alone.text, True)
    assert mostly_cat.likelihood == pytest.approx(0.75 * alone.likelihood, abs=0.1)


async def test_work_stops_when_its_caller_goes(models):
    def busy_seconds():
        family = [me := psutil.Process(), *me.children(recursive=True)]
        return sum(process.cpu_times().user for process in family if "java" not in process.name())

    writer, before = await models.writer(), busy_seconds()
    await writer.write({LONG: 1}, beams=5, max_tokens=24)
    whole = busy_seconds() - before

    before, work = (
        busy_seconds(),
        asyncio.ensure_future(writer.write({LONG: 1}, beams=5, max_tokens=24)),
    )
    while busy_seconds() - before < whole / 10:
        await asyncio.sleep(0.02)
    work.cancel()
    await writer.write({"Say yes.": 1}, beams=2, max_tokens=1)  # waits for the model to be free
    assert busy_seconds() - before < whole / 2


async def test_triton_batches_requests_that_come_together(triton):
    def counts():
        (port,) = re.findall(r"--http-port=(\d+)", " ".join(triton.command))
        url = f"http://127.0.0.1:{port}/v2/models/nli/stats"
        (stats,) = httpx.get(url, trust_env=False).json()["model_stats"]
        return stats["inference_count"], stats["execution_count"]

    async with Models(Settings(**triton.settings)) as models:
        nli, before = await models.nli(), counts()
        hypotheses = ["A man rests.", "Nobody sleeps."] * 8
        verdicts = await asyncio.gather(*(nli.judge([("A man sleeps.", h)]) for h in hypotheses))
    pairs, executions = (after - earlier for after, earlier in zip(counts(), before, strict=True))
    assert [verdict.contradiction > 0.5 for (verdict,) in verdicts] == [False, True] * 8
    assert executions < pairs == 16
