"""Our own forward pass against transformers', on the real weights."""

import random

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


@pytest.mark.parametrize("kind", ["dense", "sparse", "embedder", "nli"])
async def test_it_computes_what_transformers_does(request, exact_models, kind):
    names = {"dense": COLBERT} | (
        {"sparse": request.getfixturevalue("splade")} if kind == "sparse" else {}
    )
    host = await getattr(exact_models, kind)(*[names[kind]] if kind in names else [])
    head = {"sparse": "tokens", "nli": "classes"}.get(kind, "states")
    theirs = PaddedEncoder(locate(host.name), head, host.device, torch.float32)
    assert isinstance(host.network, bert.Bert) or host.device.type == "cuda"

    # The longest reaches the distances that share one of DeBERTa's buckets.
    asked = texts(0, 5, 5, 5, 130)
    rows = [host.tokenizer.encode(text).ids for text in asked]
    assert rows == [theirs.tokenizer.encode(text).ids for text in asked]
    rows.insert(2, rows[1][::-1])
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


def test_another_kind_of_model_is_left_to_transformers(tmp_path):
    for name in ("tokenizer.json", "model.safetensors"):
        (tmp_path / name).touch()
    for config, supported in {
        '{"model_type": "bert"}': True,
        '{"model_type": "bert", "hidden_act": "relu"}': False,
        '{"model_type": "roberta"}': False,
    }.items():
        (tmp_path / "config.json").write_text(config)
        assert bert.supports(tmp_path, "states") == supported
