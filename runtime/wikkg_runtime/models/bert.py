"""BERT, RoBERTa and DeBERTa-v3 for a CPU, straight from their weights.

Unlike transformers, it pads nothing, projects queries, keys and values in one product, projects
DeBERTa's positions only once, leaves the word table on disk, and takes no seconds to import.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, chain, groupby, pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from wikkg_runtime.models.linear import Linear
from wikkg_runtime.models.weights import Step, Tokens, Weights, plain_config
from wikkg_runtime.models.worker import worker

# What a row becomes: its last states, or logits for each token, each class, or a span's ends.
Head = Literal["states", "tokens", "classes", "spans"]

# What a configuration must say, where it says anything, for this code to compute its model.
_COMMON = {"hidden_act": "gelu", "is_decoder": False}
_SUPPORTED: dict[str, dict[str, Any]] = {
    "bert": _COMMON | {"position_embedding_type": "absolute"},
    "roberta": _COMMON | {"position_embedding_type": "absolute"},
    "deberta-v2": _COMMON | {"pooler_hidden_act": "gelu", "conv_kernel_size": 0},
}
_DEBERTA_V3 = {
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
    "position_buckets": 256,
    "max_position_embeddings": 512,
    "max_relative_positions": -1,
    "type_vocab_size": 0,
}


def supports(folder: Path, head: Head) -> bool:
    config = plain_config(folder)
    expected = _SUPPORTED.get(kind := config.get("model_type", ""))
    if expected is None or any(config.get(key, it) != it for key, it in expected.items()):
        return False
    if kind != "deberta-v2":
        return kind == "bert" or head in ("states", "spans")
    both_ways = all(way in config.get("pos_att_type", "") for way in ("c2p", "p2c"))
    return head == "classes" and both_ways and _DEBERTA_V3.items() <= config.items()


class _Layer(NamedTuple):
    project: Step
    merge: Step
    first_norm: Step
    widen: Step
    narrow: Step
    second_norm: Step
    # DeBERTa's query and key for each relative position, by head.
    positions: Tensor | None


class Bert:
    def __init__(self, folder: Path, head: Head, precision: torch.dtype) -> None:
        self.config = config = plain_config(folder)
        weights = Weights(folder, precision, config.get("layer_norm_eps", 1e-12))
        self._dtype, self._head, self._heads = weights.dtype, head, config["num_attention_heads"]
        self._relative = config["model_type"] == "deberta-v2"
        # From a mapping of its own, so that the pages of the other weights can be let go.
        self._words = Weights(folder, precision).stored("embeddings.word_embeddings.weight")
        self._finish = _head(weights, head, self._relative)
        self._norm = weights.norm("embeddings")
        if self._relative:
            table = weights.stored("encoder.rel_embeddings.weight").to(self._dtype)
            self._places = weights.norm("encoder")(table)
        else:
            self._types = weights.stored("embeddings.token_type_embeddings.weight").clone()
            unused = config.get("pad_token_id", 1) + 1 if config["model_type"] == "roberta" else 0
            self._places = weights.stored("embeddings.position_embeddings.weight")[unused:].clone()
        self._layers = [self._layer(weights, n) for n in range(config["num_hidden_layers"])]

    def __call__(
        self, rows: Sequence[Tokens], attended: Sequence[int] = (), whole: bool = False
    ) -> list[Tensor]:
        """`attended` has, for each row, how many of its first tokens the others may look at.

        A class is read off a row's first token, so its last layer runs on no other unless `whole`.
        """
        spans = list(pairwise(accumulate(map(len, rows), initial=0)))
        shapes = zip(map(len, rows), attended or map(len, rows), strict=True)
        # Neighbours of one length attend in one call.
        alike = [(len([*run]), *shape) for shape, run in groupby(shapes)]
        states = self._norm(self._embed(rows).to(self._dtype))
        for layer in self._layers:
            worker.between_layers()
            parts = torch.split(
                layer.project(states), [count * length for count, length, _ in alike]
            )
            by_shape = [
                self._attend(self._by_head(part, count), seen, layer.positions)
                for part, (count, _, seen) in zip(parts, alike, strict=True)
            ]
            mixed = torch.cat(by_shape) if by_shape[1:] else by_shape[0]
            if self._head == "classes" and layer is self._layers[-1] and not whole:
                firsts = [start for start, _ in spans]
                mixed, states = mixed[firsts], states[firsts]
                spans = list(pairwise(range(len(rows) + 1)))
            states = layer.first_norm(layer.merge(mixed).add_(states))
            states = layer.second_norm(layer.narrow(layer.widen(states)).add_(states))
        if self._head == "classes":
            return [self._finish(states[start : start + 1])[0] for start, _ in spans]
        return [self._finish(states[start:end]) for start, end in spans]

    def is_same_in_any_batch(self) -> bool:
        """Some CPUs' kernels add in another order for more rows, and bfloat16 then rounds apart."""
        layer, width = self._layers[0], self.config["hidden_size"]
        rows = torch.arange(256 * width).view(256, width).sin().to(self._dtype)
        together = layer.narrow(layer.widen(rows))
        alone = (layer.narrow(layer.widen(rows[:count])) for count in (2, 13, 70))
        return all(result.equal(together[: len(result)]) for result in alone)

    def _embed(self, rows: Sequence[Tokens]) -> Tensor:
        words = self._words[torch.tensor([*chain(*rows)])]
        if self._relative:
            return words
        places = []
        for row in rows:
            places.append(self._places[: len(row)] + self._types[0])
            if self._head in ("classes", "spans") and len(self._types) > 1:
                second_text = row.index(row[-1]) + 1  # both texts end in a separator
                places[-1][second_text:] += self._types[1] - self._types[0]
        return words + torch.cat(places)

    def _layer(self, weights: Weights, number: int) -> _Layer:
        at, suffix = f"encoder.layer.{number}", "_proj" if self._relative else ""
        names = [f"{at}.attention.self.{part}{suffix}" for part in ("query", "key", "value")]
        positions = None
        if self._relative:
            positions = self._by_head(weights.linear(*names, exact=True)(self._places))[:2].float()
        return _Layer(
            weights.linear(*names),
            weights.linear(f"{at}.attention.output.dense"),
            weights.norm(f"{at}.attention.output"),
            weights.linear(f"{at}.intermediate.dense", gelu=True),
            weights.linear(f"{at}.output.dense"),
            weights.norm(f"{at}.output"),
            positions,
        )

    def _by_head(self, projected: Tensor, rows: int = 1) -> Tensor:
        """Return a view by query, key and value; then by row, head, token and dimension."""
        return projected.view(rows, len(projected) // rows, 3, self._heads, -1).permute(
            2, 0, 3, 1, 4
        )

    def _attend(self, projected: Tensor, seen: int, positions: Tensor | None) -> Tensor:
        query, key, value = projected.unbind()
        bias, scale = None, query.shape[-1] ** -0.5
        if positions is not None:
            scale /= math.sqrt(3)  # a score has three terms
            bias = (_position_scores(projected[:2].float(), positions) * scale).to(self._dtype)
        mixed = functional.scaled_dot_product_attention(
            query, key[:, :, :seen], value[:, :, :seen], bias, scale=scale
        )
        return mixed.transpose(1, 2).flatten(2).flatten(0, 1)


def _position_scores(content: Tensor, positions: Tensor) -> Tensor:
    """DeBERTa's terms from content to position and from position to content (He et al., 2021)."""
    rows, heads, length = content.shape[1:4]
    buckets = _BUCKETS[:length, :length]
    first, last = int(buckets[0, -1]), int(buckets[-1, 0])
    scores = content @ positions[:, :, :, first : last + 1].flip(0).transpose(-1, -2)
    index = (buckets - first).expand(rows, heads, -1, -1)
    return scores[0].gather(3, index) + scores[1].transpose(2, 3).gather(2, index)


def _relative_buckets(length: int, span: int) -> Tensor:
    """Near distances have a row of the table each, and far ones share theirs, logarithmically."""
    distances, near = torch.arange(length)[:, None] - torch.arange(length), span // 2
    growth = (distances.abs().clamp(min=near) / near).log() / math.log((length - 1) / near)
    far = distances.sign() * ((growth * (near - 1)).ceil().long() + near)
    return (torch.where(distances.abs() <= near, distances, far) + span).clamp(0, 2 * span - 1)


_BUCKETS = _relative_buckets(512, 256)


def _head(weights: Weights, head: Head, is_deberta: bool) -> Step:
    if head == "classes":
        pool, classify = (weights.linear(at, exact=True) for at in ("pooler.dense", "classifier"))
        activate = functional.gelu if is_deberta else torch.tanh
        return lambda states: classify(activate(pool(states)))
    if head == "spans":
        return weights.linear("qa_outputs", exact=True)
    if head == "tokens":
        at, dtype = "cls.predictions", weights.dtype
        dense = weights.linear(f"{at}.transform.dense", gelu=True, exact=True)
        norm = weights.norm(f"{at}.transform")
        table = weights.stored(f"{at}.decoder.weight", "embeddings.word_embeddings.weight")
        bias = weights.stored(f"{at}.bias", f"{at}.decoder.bias")
        decode = Linear(table.to(dtype), bias.to(dtype, copy=True)).forward
        return lambda states: decode(norm(dense(states)))
    return lambda states: states
