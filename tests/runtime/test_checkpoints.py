"""A checkpoint is run as its own files say, and on a device that can run it."""

import json
import os
import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file
from sentence_transformers import MultiVectorEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer

from tests.support import COLBERT
from wikkg.errors import FailedPrecondition
from wikkg_runtime.models import Models, bert
from wikkg_runtime.models.devices import choose_device
from wikkg_runtime.models.hub import locate
from wikkg_runtime.settings import Settings

TEXTS = ["Who wrote Animal Farm?", "Orwell wrote it, in 1945; it sold well."]


def linked_copy(model, folder):
    return shutil.copytree(locate(model), folder, copy_function=os.symlink)


@pytest.mark.parametrize(("mode", "projected"), [("cls", False), ("max", False), ("mean", True)])
async def test_an_embedder_pools_as_its_library_does(exact_models, tmp_path, mode, projected):
    modules = [Transformer(str(locate(Settings().similarity_model))), Pooling(384, mode)]
    reference = SentenceTransformer(modules=modules + [Dense(384, 16)] * projected)
    reference.save(str(tmp_path))
    ours = await (await exact_models.embedder(str(tmp_path))).embed(TEXTS)
    np.testing.assert_allclose(ours, reference.encode(TEXTS, normalize_embeddings=True), atol=1e-4)


async def test_colbert_is_run_as_its_metadata_says(exact_models, tmp_path):
    folder = linked_copy(COLBERT, tmp_path / "model")
    (folder / "artifact.metadata").unlink(missing_ok=True)
    stated = {"query_maxlen": 16, "attend_to_mask_tokens": True, "mask_punctuation": False}
    stated |= {"query_token_id": "[unused1]", "doc_token_id": "[unused0]"}
    (folder / "artifact.metadata").write_text(json.dumps(stated))
    reference, model = MultiVectorEncoder(str(folder)), await exact_models.dense(str(folder))
    query, (passage,) = await model.encode_query(TEXTS[0]), await model.encode_passages(TEXTS[1:])
    np.testing.assert_allclose(query, reference.encode_query(TEXTS[:1])[0].cpu(), atol=1e-3)
    np.testing.assert_allclose(passage, reference.encode_document(TEXTS[1:])[0].cpu(), atol=1e-3)


@pytest.mark.parametrize("zipped", [True, False])
async def test_a_bin_file_takes_the_same_path_as_safetensors(exact_models, tmp_path, zipped):
    folder = linked_copy(Settings().similarity_model, tmp_path / "model")
    weights = load_file(folder / "model.safetensors")
    torch.save(weights, folder / "pytorch_model.bin", _use_new_zipfile_serialization=zipped)
    (folder / "model.safetensors").unlink()
    model = await exact_models.embedder(str(folder))
    assert isinstance(model.network, bert.Bert) or model.device.type == "cuda"
    assert (await model.embed(TEXTS) == await (await exact_models.embedder()).embed(TEXTS)).all()


async def test_the_first_deberta_gets_one_separator_in_a_pair(tmp_path):
    """It has deberta-large-mnli's tokenizer class and architecture, small and untrained."""
    tokens = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]", *map(chr, range(33, 300))]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    transformers.DebertaTokenizer(vocab=vocabulary, merges=[]).save_pretrained(tmp_path)
    sizes = dict.fromkeys(["hidden_size", "pooler_hidden_size", "intermediate_size"], 32)
    config = transformers.DebertaConfig(
        vocab_size=len(tokens),
        num_hidden_layers=1,
        num_attention_heads=2,
        initializer_range=0.3,
        id2label=dict(enumerate(["CONTRADICTION", "NEUTRAL", "ENTAILMENT"])),
        **sizes,
    )
    (model := transformers.DebertaForSequenceClassification(config).eval()).save_pretrained(
        tmp_path
    )
    row = torch.tensor([[vocabulary[token] for token in ("[CLS]", "a", "[SEP]", "b", "[SEP]")]])
    nli = await Models(Settings(nli_model=str(tmp_path), precision="float32")).nli()
    expected = model(row).logits.softmax(-1)[0, [2, 0]].detach()
    np.testing.assert_allclose((await nli.judge([("a", "b")]))[0], expected, atol=1e-5)


def test_a_gpu_that_torch_has_no_kernels_for_is_passed_over(monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    assert choose_device(Settings()).type == "cpu"
    with pytest.raises(FailedPrecondition, match="no kernel image"):
        choose_device(Settings(device="cuda"))
