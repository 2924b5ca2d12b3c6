"""A checkpoint's weights, and the layers that our own forward passes make of them."""

import json
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from wikkg_runtime.models.linear import Calibrating, Linear
from wikkg_runtime.models.tokenizer import has_tokenizer

Tokens = list[int]
Step = Callable[[Tensor], Tensor]

# What a model reads once as it is loaded, to learn which of its activations run large.
SAMPLE = (
    "How long is the notice period, and who must approve it?",
    "Section 4.2: Either party may end this Agreement by giving 30 days' written notice to Maria "
    "Okafor (Finance) in Leeds. In March 2019 the pump was not replaced, because water boils at "
    "100 °C. Total: £1,250.",
)

_SAFETENSORS, _PICKLE = "model.safetensors", "pytorch_model.bin"


def plain_config(folder: Path) -> dict[str, Any]:
    """Return the configuration of a checkpoint in one file with its tokenizer, else nothing."""
    files = {path.name for path in folder.iterdir()}
    is_plain = "config.json" in files and files & {_SAFETENSORS, _PICKLE} and has_tokenizer(folder)
    return dict(json.loads((folder / "config.json").read_bytes())) if is_plain else {}


def read_weights(folder: Path) -> dict[str, Tensor]:
    """Map the file into memory, unless it is in torch's oldest format, which forbids that."""
    if (folder / _SAFETENSORS).exists():
        return load_file(folder / _SAFETENSORS)
    path = folder / _PICKLE
    return dict(torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path)))


class Weights:
    """With a `precision` of int8, the linear layers are that, and all else is float32."""

    def __init__(self, folder: Path, precision: torch.dtype, epsilon: float = 0) -> None:
        self._is_quantised, self._epsilon = precision == torch.int8, epsilon
        self.dtype = torch.float32 if self._is_quantised else precision
        self._named = {
            name.removeprefix("bert.")
            .removeprefix("deberta.")
            .removeprefix("roberta.")
            .replace("LayerNorm.gamma", "LayerNorm.weight")
            .replace("LayerNorm.beta", "LayerNorm.bias"): tensor
            for name, tensor in read_weights(folder).items()
        }

    def stored(self, *names: str) -> Tensor:
        """Return the first of these that the file has. It is read only as far as it is used."""
        for name in filter(self._named.__contains__, names):
            return self._named[name]
        raise ValueError(f"it is another kind of model, without the weight {names[0]}")

    def linear(self, *names: str, gelu: bool = False, exact: bool = False) -> Step:
        """Several layers become one, whose outputs stand side by side."""
        has_bias = f"{names[0]}.bias" in self._named
        weight, bias = self._joined(names, "weight"), None
        if has_bias:
            bias = self._joined(names, "bias").clone()
        if self._is_quantised and not exact:
            return Calibrating(weight, bias, gelu)
        return Linear(weight, bias, gelu).forward

    def norm(self, name: str) -> Step:
        weight, bias = (self._own(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        return partial(
            functional.layer_norm,
            normalized_shape=weight.shape,
            weight=weight,
            bias=bias,
            eps=self._epsilon,
        )

    def rms_norm(self, name: str) -> Step:
        weight = self._own(f"{name}.weight")
        return partial(
            functional.rms_norm, normalized_shape=weight.shape, weight=weight, eps=self._epsilon
        )

    def _joined(self, names: tuple[str, ...], part: str) -> Tensor:
        parts = [self.stored(f"{name}.{part}").to(self.dtype) for name in names]
        return torch.cat(parts) if parts[1:] else parts[0]

    def _own(self, name: str) -> Tensor:
        """Return a copy, which does not keep the whole file mapped."""
        return self.stored(name).to(self.dtype, copy=True)
