"""Chooses where models run, and at what precision."""

import logging
import warnings

import torch

from wikkg.errors import FailedPrecondition
from wikkg_runtime.models.linear import ONEDNN, cpu_has_bfloat16
from wikkg_runtime.settings import Settings

log = logging.getLogger("wikkg.models")

_NO_GPU = "torch finds no GPU"


def choose_device(settings: Settings) -> torch.device:
    if settings.device == "cpu":
        return torch.device("cpu")
    if not (obstacle := _obstacle_to_cuda()):
        return torch.device("cuda")
    if settings.device == "cuda":
        raise FailedPrecondition(f"The setting device is cuda, but {obstacle}. Use auto.")
    if obstacle != _NO_GPU:
        log.warning("Running on the CPU, since %s.", obstacle)
    return torch.device("cpu")


def choose_precision(settings: Settings, device: torch.device) -> torch.dtype:
    """Return it for our own forward passes."""
    is_quantised = settings.precision == "auto" and device.type == "cpu" and ONEDNN
    return torch.int8 if is_quantised else choose_dtype(settings, device)


def choose_dtype(settings: Settings, device: torch.device) -> torch.dtype:
    """Return it for a model that transformers runs."""
    if settings.precision != "auto":
        return torch.bfloat16 if settings.precision == "bfloat16" else torch.float32
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = cpu_has_bfloat16()
    return torch.bfloat16 if native else torch.float32


def _obstacle_to_cuda() -> str:
    """torch calls a GPU available even if it was built without kernels for it, so one is run."""
    if not torch.cuda.is_available():
        return _NO_GPU
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device="cuda").add_(1).item()
    except RuntimeError as error:
        return f"this build of torch cannot run on the GPU ({str(error).splitlines()[0]})"
    return ""
