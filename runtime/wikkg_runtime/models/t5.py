"""FLAN-T5 for a CPU, straight from its weights. All beams share one prompt's keys and values."""

import math
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from wikkg_runtime.models.weights import Step, Tokens, Weights, plain_config
from wikkg_runtime.models.worker import worker

_FLAN = {"model_type": "t5", "feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}


def supports(folder: Path) -> bool:
    return _FLAN.items() <= plain_config(folder).items()


class _Attention(NamedTuple):
    norm: Step
    project: Step
    merge: Step

    @classmethod
    def read(cls, weights: Weights, at: str, kind: str, parts: str) -> "_Attention":
        project = weights.linear(*(f"{at}.{kind}.{part}" for part in parts))
        return cls(weights.rms_norm(f"{at}.layer_norm"), project, weights.linear(f"{at}.{kind}.o"))


class _FeedForward:
    def __init__(self, weights: Weights, at: str) -> None:
        self._norm = weights.rms_norm(f"{at}.layer_norm")
        self._widen = weights.linear(f"{at}.DenseReluDense.wi_0", f"{at}.DenseReluDense.wi_1")
        self._narrow = weights.linear(f"{at}.DenseReluDense.wo")

    def __call__(self, states: Tensor) -> Tensor:
        gate, values = self._widen(self._norm(states)).chunk(2, dim=1)
        gated = functional.gelu(gate, approximate="tanh").mul_(values)
        return self._narrow(gated).add_(states)


class _DecoderLayer(NamedTuple):
    to_written: _Attention
    to_prompt: _Attention
    project_prompt: Step
    feed_forward: _FeedForward


class T5:
    def __init__(self, folder: Path, precision: torch.dtype) -> None:
        self.config = config = plain_config(folder)
        weights = Weights(folder, precision, config["layer_norm_epsilon"])
        self._dtype, self._words = weights.dtype, Weights(folder, precision).stored("shared.weight")
        self._encoder = [
            (
                _Attention.read(weights, f"{at}.0", "SelfAttention", "qkv"),
                _FeedForward(weights, f"{at}.1"),
            )
            for at in (f"encoder.block.{n}.layer" for n in range(config["num_layers"]))
        ]
        self._decoder = [
            _DecoderLayer(
                _Attention.read(weights, f"{at}.0", "SelfAttention", "qkv"),
                _Attention.read(weights, f"{at}.1", "EncDecAttention", "q"),
                weights.linear(f"{at}.1.EncDecAttention.k", f"{at}.1.EncDecAttention.v"),
                _FeedForward(weights, f"{at}.2"),
            )
            for at in (f"decoder.block.{n}.layer" for n in range(config["num_decoder_layers"]))
        ]
        sides, table = (
            ("encoder", "decoder"),
            "block.0.layer.0.SelfAttention.relative_attention_bias",
        )
        self._biases = {side: weights.stored(f"{side}.{table}.weight").clone() for side in sides}
        self._norms = {side: weights.rms_norm(f"{side}.final_layer_norm") for side in sides}
        self._logits = weights.linear("lm_head")

    def encode(self, prompt: Tokens) -> list[Tensor]:
        """Return the prompt's keys and values for each layer of the decoder."""
        states, places = self._words[prompt].to(self._dtype), torch.arange(len(prompt))
        by_distance = self._bias("encoder", torch.arange(1 - len(prompt), len(prompt)))
        bias = by_distance[None, :, places - places[:, None] + len(prompt) - 1].contiguous()
        for attention, feed_forward in self._encoder:
            worker.between_layers()
            query, key, value = self._by_head(attention.project(attention.norm(states)), 3).unbind()
            states = feed_forward(attention.merge(_attend(query, key, value, bias)).add_(states))
        states = self._norms["encoder"](states)
        return [self._by_head(it.project_prompt(states), 2).contiguous() for it in self._decoder]

    def decode(self, last: Tensor, prompt: list[Tensor], written: list[Tensor]) -> Tensor:
        """Return each beam's logits. `written`, their keys and values by layer, grows by one."""
        worker.between_layers()
        states, earlier = self._words[last].to(self._dtype), written[:]
        length = earlier[0].shape[3] + 1 if earlier else 1
        bias = self._bias("decoder", torch.arange(1 - length, 1))[None, :, None]
        written.clear()
        for number, (own, across, _, feed_forward) in enumerate(self._decoder):
            projected = self._by_head(own.project(own.norm(states)), 3).transpose(1, 3)
            new = projected[1:]
            written.append(torch.cat([earlier[number], new], dim=3) if earlier else new)
            key, value = written[-1].unbind()
            states = own.merge(_attend(projected[0], key, value, bias)).add_(states)
            # The beams attend as the tokens of one row would, which reads the prompt only once.
            query = self._by_head(across.project(across.norm(states)), 1)[0]
            states = feed_forward(
                across.merge(_attend(query, *prompt[number].unbind())).add_(states)
            )
        return self._logits(self._norms["decoder"](states))

    def _by_head(self, projected: Tensor, parts: int) -> Tensor:
        """Return a view by query, key or value; then by row, head, token and dimension."""
        shaped = projected.view(1, len(projected), parts, self.config["num_heads"], -1)
        return shaped.permute(2, 0, 3, 1, 4)

    def _bias(self, side: str, distances: Tensor) -> Tensor:
        """Near distances have a row of the table each, and far ones share theirs (Raffel, 2020)."""
        table = self._biases[side]
        rows = len(table) // 2 if side == "encoder" else len(table)
        near, farthest = rows // 2, self.config.get("relative_attention_max_distance", 128)
        growth = (distances.abs().clamp(min=near) / near).log() / math.log(farthest / near)
        far = (near + (growth * (rows - near)).long()).clamp(max=rows - 1)
        buckets = torch.where(distances.abs() < near, distances.abs(), far) + rows * (distances > 0)
        return table[buckets].T.to(self._dtype).contiguous()


class Decoding:
    """One prompt, and the decoder's memory of what each beam has written after it."""

    def __init__(self, model: T5, prompt: Tokens) -> None:
        self._model, self._prompt, self._written = model, model.encode(prompt), list[Tensor]()

    def next_token(self, last: Tensor, parents: Tensor) -> Tensor:
        self._written = [layer[:, parents] for layer in self._written]
        return self._model.decode(last, self._prompt, self._written)


def _attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None = None) -> Tensor:
    mixed = functional.scaled_dot_product_attention(query, key, value, bias, scale=1)
    return mixed.transpose(1, 2).flatten(2).flatten(0, 1)
