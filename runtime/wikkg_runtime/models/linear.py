"""Linear layers for a CPU, on oneDNN's kernels with their weights laid out beforehand."""

import platform
from typing import Any

import torch
from torch import Tensor

_ONEDNN = torch._C._has_mkldnn and platform.machine() in ("x86_64", "AMD64")


def cpu_has_bfloat16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class Linear(torch.nn.Module):
    """oneDNN rearranges a weight matrix at every call unless it is handed one in its own layout."""

    def __init__(self, weight: Tensor, bias: Tensor | None, gelu: bool = False) -> None:
        super().__init__()
        self._packed = _ONEDNN and (weight.dtype == torch.float32 or cpu_has_bfloat16())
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


def pack_linear_layers(model: torch.nn.Module) -> None:
    for parent in list(model.modules()):
        for name, layer in parent.named_children():
            if type(layer) is torch.nn.Linear:  # a subclass, as for 4 bits, has its own kernel
                setattr(parent, name, Linear(layer.weight, layer.bias))
