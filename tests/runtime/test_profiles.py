"""The `paper` profile, with small stand-ins for its models."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers

from wikkg import Client
from wikkg.errors import FailedPrecondition
from wikkg_cli.demo import load_example
from wikkg_cli.launch.mesh import in_background
from wikkg_linker.similarity import Similarities
from wikkg_runtime import profiles
from wikkg_runtime.models import Models, requirements
from wikkg_runtime.models.hub import locate
from wikkg_runtime.settings import Settings, load_settings

DEFAULT = Settings()


def test_it_changes_only_the_settings_that_are_not_named(tmp_path, monkeypatch):
    (tmp_path / "wikkg.toml").write_text('nli_model = "mine"')
    monkeypatch.setenv("WIKKG_GENERATOR_MODEL", "google/flan-t5-large")
    settings = load_settings(home=tmp_path, profile="paper")
    assert (settings.nli_model, settings.generator_model) == ("mine", "google/flan-t5-large")
    assert (settings.sparse_model, settings.similarity_model, settings.generator_quantisation) == (
        "naver/splade-cocondenser-ensembledistil",
        "BAAI/bge-large-en-v1.5",
        "nf4",
    )


@pytest.mark.parametrize("command", [("ask", "Who?"), ("serve",), ("eval", "questions.csv")])
def test_without_a_gpu_it_says_so_before_any_download(wikkg, tmp_path, command):
    cache = {"HF_HOME": str(tmp_path / "hub")}
    told = wikkg(*command, "--profile", "paper", status=1, env=cache, device="cpu").stderr
    assert "FLAN-T5-XXL at 4 bits needs a CUDA GPU" in told
    assert not list(tmp_path.glob("hub/**/models--*"))


async def test_without_the_memory_no_model_is_fetched(tmp_path, monkeypatch):
    monkeypatch.setattr(requirements, "_memory", lambda: 4e9)
    with pytest.raises(FailedPrecondition, match="need 8 GB of memory; there is 4"):
        await Models(load_settings(home=tmp_path, profile="paper")).nli()


def test_the_licence_is_told_and_a_server_keeps_its_own_models(wikkg, mesh):
    search = "search", "fox", "--profile", "paper"
    assert "CC BY-NC-SA" in wikkg(*search, status=1).stderr
    assert "its to choose" in wikkg(*search, status=2, address=mesh.addresses["gateway"]).stderr


async def test_bges_way_is_the_first_token_and_an_instruction_for_the_query_alone(
    tmp_path, exact_models
):
    folder = shutil.copytree(locate(DEFAULT.similarity_model), tmp_path / "like-bge")
    (folder / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    instruction, pair = profiles.PAPER["similarity_instruction"], ("jaguar speed", "a large cat")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    inputs = tokenizer([instruction + pair[0], pair[1]], padding=True, return_tensors="pt")
    first = transformers.AutoModel.from_pretrained(folder)(**inputs)[0][:, 0]
    ours = Similarities(await exact_models.embedder(str(folder)), instruction)
    expected = torch.cosine_similarity(*first, dim=0).item()
    assert await ours.of([pair]) == {pair: pytest.approx(expected, abs=2e-3)}


async def test_microsofts_deberta_is_read_in_its_own_label_order(tmp_path):
    """It has deberta-large-mnli's architecture and labels, at a small size with random weights."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(locate(DEFAULT.nli_model))
    config = transformers.DebertaConfig(
        vocab_size=len(tokenizer),
        hidden_size=32,
        pooler_hidden_size=32,
        intermediate_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        relative_attention=True,
        pos_att_type=["c2p", "p2c"],
        position_biased_input=False,
        initializer_range=0.3,
        id2label=dict(enumerate(["CONTRADICTION", "NEUTRAL", "ENTAILMENT"])),
    )
    torch.manual_seed(0)
    model = transformers.DebertaForSequenceClassification(config).eval()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    pair = "A man sleeps.", "Nobody sleeps."
    expected = model(tokenizer(*pair, return_tensors="pt").input_ids).logits.softmax(-1)[0]
    (verdict,) = await (await Models(Settings(nli_model=str(tmp_path))).nli()).judge([pair])
    assert abs(expected[2] - expected[0]) > 0.1
    np.testing.assert_allclose(verdict, expected[[2, 0]].detach(), atol=0.03)


@pytest.mark.slow
def test_the_whole_profile_answers_on_flan_t5_large_at_four_bits(tmp_path, splade):
    stand_ins = {name: getattr(DEFAULT, name) for name in ("similarity_model", "nli_model")}
    stand_ins |= {"sparse_model": splade, "generator_model": "google/flan-t5-large"}
    settings = load_settings(home=tmp_path, profile="paper", **stand_ins)
    with in_background(settings) as mesh, Client(mesh.addresses["gateway"]) as client:
        load_example(client, settings)
        reply = client.ask("Who designed the Mini?", pipeline="paper")
    assert ("Issigonis" in reply.answer, list(reply.degraded)) == (True, [])
    assert [score.weight for score in reply.hits[0].channels] == pytest.approx([0.6, 0.4])


@pytest.mark.slow
async def test_four_bits_reach_the_generators_weights():
    small = Settings(generator_model="google/flan-t5-small", generator_quantisation="nf4")
    writer = await Models(small).writer()
    (loaded,) = writer._begin.args
    assert loaded.model.encoder.block[0].layer[0].SelfAttention.q.weight.quant_type == "nf4"
    assert (await writer.write({"Say yes.": 1}, beams=2, max_tokens=2)).text
