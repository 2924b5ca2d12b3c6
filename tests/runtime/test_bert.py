"""Our own forward pass against transformers', on the real weights."""

import os
import random
import subprocess
import sys

import pytest
import torch

from tests.support import COLBERT
from wikkg_runtime.models import Models, bert
from wikkg_runtime.models.hub import locate
from wikkg_runtime.models.pretrained import PaddedEncoder
from wikkg_runtime.settings import Settings

DEFAULT = Settings()
WORDS = ["Erdős", "C++", "the", "fox", "ran,", "北京", "[SEP]", "1945", "unbelievably", "\n"]


def texts(*lengths):
    chosen = random.Random(0)
    return [" ".join(chosen.choices(WORDS, k=length)) for length in lengths]


@pytest.mark.parametrize("kind", ["dense", "sparse", "embedder", "nli", "reranker", "reader"])
async def test_it_computes_what_transformers_does(request, exact_models, kind):
    names = {"dense": COLBERT} | (
        {"sparse": request.getfixturevalue("splade")} if kind == "sparse" else {}
    )
    host = await getattr(exact_models, kind)(*[names[kind]] if kind in names else [])
    head = {"sparse": "tokens", "nli": "classes", "reranker": "classes", "reader": "spans"}.get(
        kind, "states"
    )
    theirs = PaddedEncoder(locate(host.name), head, host.device, torch.float32)
    assert isinstance(host.network, bert.Bert) or host.device.type == "cuda"

    # The longest reaches the distances that share one of DeBERTa's buckets.
    asked = texts(0, 5, 5, 5, 130 if kind != "reader" else 60)
    pairs = [("Why?", text) if head in ("classes", "spans") else (text,) for text in asked]
    cut, expected = ([it.tokenizer.encode(*pair) for pair in pairs] for it in (host, theirs))
    assert [it.ids for it in cut] == [it.ids for it in expected]
    if head == "spans":
        assert [it.offsets for it in cut] == [it.offsets for it in expected]
    rows = [it.ids for it in cut]
    rows.insert(2, [rows[1][0], *rows[1][-2:0:-1], rows[1][-1]])
    attended = () if kind != "dense" else [max(2, len(row) - 3) for row in rows]
    with torch.inference_mode():
        for ours, expected in zip(
            host.network(rows, attended), theirs(rows, attended), strict=True
        ):
            torch.testing.assert_close(ours, expected, atol=2e-3, rtol=1e-3)


async def test_at_the_default_precision_a_batch_changes_no_result():
    models, asked = Models(DEFAULT), texts(3, 3, 9, 40, 41, 90)
    dense, embedder = await models.dense(COLBERT), await models.embedder()
    together = zip(await dense.encode_passages(asked), await embedder.embed(asked), strict=True)
    for text, (vectors, embedded) in zip(asked, together, strict=True):
        assert (vectors == (await dense.encode_passages([text]))[0]).all()
        assert (embedded == (await embedder.embed([text]))[0]).all()


@pytest.mark.parametrize("instructions", ["ALL", "AVX2"])
def test_int8_stays_near_float32_with_a_huge_input_and_a_huge_token(instructions):
    script = """if True:
        import torch
        from wikkg_runtime.models.linear import ONEDNN, Int8Linear
        torch.manual_seed(0)
        weight, inputs = torch.randn(256, 256).sign(), torch.randn(40, 256)
        inputs[:, 7] *= 60
        inputs[3] *= 1000
        exact = inputs @ weight.T
        ours = Int8Linear(weight, None, False, inputs[20:])(inputs) if ONEDNN else exact
        print(float(((ours - exact).norm(dim=1) / exact.norm(dim=1)).max()))"""
    env = os.environ | {"ONEDNN_MAX_CPU_ISA": instructions}
    assert float(subprocess.check_output([sys.executable, "-c", script], env=env)) < 0.06


async def test_int8_gives_nearly_the_vectors_of_float32(exact_models):
    passage = "Staff may carry five days of leave into the next year, if a manager agrees."
    vectors = []
    for models in (Models(DEFAULT), exact_models):
        dense = await models.dense(COLBERT)
        vectors.append([*await dense.encode_passages([passage]), await dense.encode_query("leave")])
    assert all(
        (ours * exact).sum(axis=1).mean() > 0.99 for ours, exact in zip(*vectors, strict=True)
    )


async def test_words_are_counted_as_the_tokenizer_cuts_them(exact_models):
    dense = await exact_models.dense(COLBERT)
    for text in texts(0, 3, 50, 200):
        assert dense.count_tokens(text) == len(dense.tokens(text))


def test_another_kind_of_model_is_left_to_transformers(tmp_path):
    for name in ("tokenizer.json", "model.safetensors"):
        (tmp_path / name).touch()
    for config, supported in {
        '{"model_type": "bert"}': True,
        '{"model_type": "bert", "hidden_act": "relu"}': False,
        '{"model_type": "electra"}': False,
    }.items():
        (tmp_path / "config.json").write_text(config)
        assert bert.supports(tmp_path, "states") == supported
