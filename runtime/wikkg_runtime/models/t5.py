"""FLAN-T5 for a CPU, straight from its weights."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wikkg_runtime.models.beams import Prefix
from wikkg_runtime.models.weights import Step, Tokens, Weights, plain_config
from wikkg_runtime.models.worker import worker

_FLAN = {"model_type": "t5", "feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
_DRAFTS, _DRAFT_TOKENS = 2, 6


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

    def decode(
        self, tokens: Tokens, distances: Tensor, prompt: list[Tensor], written: list[Tensor]
    ) -> Tensor:
        """Return the logits after each token. `written`, keys and values by layer, gains theirs.

        `distances` has how far back each token written, and each of these, stands from each of
        these. It is negative if it is not in the same text.
        """
        worker.between_layers()
        states, earlier = self._words[tokens].to(self._dtype), written[:]
        by_distance = self._bias("decoder", -torch.arange(int(distances.max()) + 1))
        bias = by_distance[None, :, distances.clamp(min=0)].masked_fill(distances < 0, -math.inf)
        bias = bias.contiguous()
        written.clear()
        for number, (own, across, _, feed_forward) in enumerate(self._decoder):
            projected = self._by_head(own.project(own.norm(states)), 3)
            new = projected[1:]
            written.append(torch.cat([earlier[number], new], dim=3) if earlier else new)
            key, value = written[-1].unbind()
            states = own.merge(_attend(projected[0], key, value, bias)).add_(states)
            query = self._by_head(across.project(across.norm(states)), 1)[0]
            key, value = prompt[number].unbind()
            states = feed_forward(across.merge(_attend(query, key, value)).add_(states))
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
    """One prompt, and a tree of the texts that have been begun after it.

    A pass of the decoder costs the same for one token as for a dozen, as its time goes in reading
    the weights. An answer is mostly copied, so looking ahead runs the prompt's next tokens too.
    """

    def __init__(self, model: T5, prompt: Tokens) -> None:
        self._model, self._prompt, self._encoded = model, prompt, model.encode(prompt)
        self._written: list[Tensor] = []
        # For each text, the places in `_written` of its tokens.
        self._paths: dict[Prefix, list[int]] = {}
        self._unread: dict[Prefix, Tensor] = {}

    def logits(self, prefixes: Sequence[Prefix], look_ahead: bool) -> Tensor:
        new = [prefix for prefix in prefixes if prefix not in self._paths]
        drafts = [draft for prefix in new for draft in self._drafts(prefix)] if look_ahead else []
        if new := [*dict.fromkeys([*new, *drafts])]:
            distances = np.full((len(new), len(self._paths) + len(new)), -1)
            for row, prefix in enumerate(new):
                path = [*self._paths.get(prefix[:-1], ()), len(self._paths)]
                self._paths[prefix] = path
                distances[row, path] = range(len(prefix), -1, -1)
            first = self._model.config["decoder_start_token_id"]
            last = [(first, *prefix)[-1] for prefix in new]
            logits = self._model.decode(last, torch.tensor(distances), self._encoded, self._written)
            self._unread.update(zip(new, logits, strict=True))
        return torch.stack([self._unread.pop(prefix) for prefix in prefixes])

    def _drafts(self, prefix: Prefix) -> Iterator[Prefix]:
        """Go on from where the prompt has the last two tokens, or else the last one."""
        ends = [at + 1 for at, token in enumerate(self._prompt) if token == prefix[-1]]
        closer = [end for end in ends if tuple(self._prompt[end - 2 : end]) == prefix[-2:]]
        for end in (closer or ends)[:_DRAFTS]:
            following = self._prompt[end : end + _DRAFT_TOKENS]
            yield from ((*prefix, *following[: count + 1]) for count in range(len(following)))


def _attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None = None) -> Tensor:
    mixed = functional.scaled_dot_product_attention(query, key, value, bias, scale=1)
    return mixed.transpose(1, 2).flatten(2).flatten(0, 1)
