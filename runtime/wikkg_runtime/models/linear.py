"""Linear layers for a CPU, on oneDNN's kernels with their weights laid out beforehand."""

import platform
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

ONEDNN = torch._C._has_mkldnn and platform.machine() in ("x86_64", "AMD64")

_LEVELS, _ZERO = 127, 128
# Added to a float32 between -1 and 1, it leaves the nearest of 255 levels in the lowest byte.
_ROUNDING = torch.tensor((1.5 * 2**23 + _ZERO) / _ZERO)
# Keeps a row's peak from rounding up to a level that there is not.
_HEADROOM = torch.tensor(_ZERO / _LEVELS)
_TINY = 1e-12
# Of a typical output's size. A layer that int8 would move further stays in float32. With weights of
# seven bits every layer errs more, and float32 is not as far behind.
_TOLERANCE, _TOLERANCE_AT_SEVEN_BITS = 0.1, 0.05


def cpu_has_bfloat16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class Linear(torch.nn.Module):
    """oneDNN rearranges a weight matrix at every call unless it is handed one in its own layout."""

    def __init__(self, weight: Tensor, bias: Tensor | None, gelu: bool = False) -> None:
        super().__init__()
        self._packed = ONEDNN and (weight.dtype == torch.float32 or cpu_has_bfloat16())
        self._gelu = gelu
        self.weight, self.bias = weight.detach(), bias
        if self._packed:
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, 128)

    def forward(self, inputs: Tensor) -> Any:
        if self._packed:
            then: tuple[Any, ...] = ("gelu", [], "none") if self._gelu else ("none", [], "")
            return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, *then)
        outputs = torch.nn.functional.linear(inputs, self.weight, self.bias)
        return torch.nn.functional.gelu(outputs) if self._gelu else outputs


class Int8Linear:
    """Multiplies in 8 bits, with a scale for each token and for each output.

    One scale for a whole batch, as the runtimes' dynamic quantisation has, is set by a few huge
    activations, and makes a result depend on its neighbours. The inputs that are large in `sample`
    hand part of their size to the weights, as in SmoothQuant (Xiao et al., 2023).
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, gelu: bool, sample: Tensor) -> None:
        self._bias, self._gelu = bias, gelu
        peaks = (sample / _peaks(sample)).abs_().amax(0)
        usual = peaks[peaks > 0].median().nan_to_num(1)
        self._smoothing = (peaks / usual).clamp_(min=1).rsqrt_()
        smoothed = weight / self._smoothing
        scales = _peaks(smoothed) / _weight_levels()
        self._product = _Product(smoothed.div_(scales).round_().to(torch.int8), scales / _ZERO)

    def __call__(self, inputs: Tensor) -> Tensor:
        smoothed = inputs * self._smoothing
        peaks = _peaks(smoothed).mul_(_HEADROOM)
        codes = smoothed.div_(peaks).add_(_ROUNDING).view(torch.int32).to(torch.uint8)
        outputs: Tensor = self._product(codes).mul_(peaks)
        if self._bias is not None:
            outputs.add_(self._bias)
        return torch.ops.aten.gelu_.default(outputs) if self._gelu else outputs


class Calibrating:
    """A layer whose first input, a model's sample, decides how it is quantised, and whether."""

    def __init__(self, weight: Tensor, bias: Tensor | None, gelu: bool = False) -> None:
        self._layer: Callable[[Tensor], Tensor]
        self._parts: tuple[Tensor, Tensor | None, bool] | None = weight, bias, gelu

    def __call__(self, inputs: Tensor) -> Tensor:
        if self._parts is None:
            return self._layer(inputs)
        (weight, bias, gelu), self._parts = self._parts, None
        exact = torch.nn.functional.linear(inputs, weight, bias)
        exact = torch.nn.functional.gelu(exact) if gelu else exact
        self._layer = Int8Linear(weight, bias, gelu, inputs)
        errors = (self._layer(inputs) - exact).norm(dim=1) / exact.norm(dim=1)
        tolerance = _TOLERANCE if _weight_levels() == _LEVELS else _TOLERANCE_AT_SEVEN_BITS
        if errors.nanmedian() > tolerance:
            self._layer = Linear(weight, bias, gelu).forward
        return exact


class _Product:
    def __init__(self, weight: Tensor, scales: Tensor) -> None:
        packed = torch.ops.onednn.qlinear_prepack(weight, [128, weight.shape[1]])
        zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._given = 1.0, _ZERO, packed, scales.flatten(), zeros, None, 1.0, 0, torch.float32

    def __call__(self, codes: Tensor) -> Any:
        return torch.ops.onednn.qlinear_pointwise.default(codes, *self._given, "none", [], "")


def _peaks(rows: Tensor) -> Tensor:
    # Three times as quick as `aminmax`, or a norm.
    highest, lowest = rows.amax(1, keepdim=True), rows.amin(1, keepdim=True)
    return torch.maximum(highest, lowest.neg_()).clamp_(min=_TINY)


@cache
def _weight_levels() -> int:
    """Without VNNI, pairs of products are added in 16 bits, which 8-bit weights would overflow."""
    width = 64
    product = _Product(torch.full((width, width), _LEVELS, dtype=torch.int8), torch.ones(width))
    largest = product(torch.full((width, width), _ZERO + _LEVELS, dtype=torch.uint8))
    return _LEVELS if (largest == width * _LEVELS**2).all() else _LEVELS // 2


def pack_linear_layers(model: torch.nn.Module) -> None:
    for parent in list(model.modules()):
        for name, layer in parent.named_children():
            if type(layer) is torch.nn.Linear:  # a subclass, as for 4 bits, has its own kernel
                setattr(parent, name, Linear(layer.weight, layer.bias))
