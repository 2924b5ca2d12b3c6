"""What a machine needs to run the paper's models."""

import importlib.util
import os
import shutil
from contextlib import suppress
from pathlib import Path

from wikkg.errors import FailedPrecondition
from wikkg_runtime.profiles import PAPER
from wikkg_runtime.settings import Settings

# Worked out from the models' sizes: see docs/reproducing.md.
_MEMORY_GB, _GPU_GB, _DOWNLOAD_GB = 8, 15, 46
_GB = 1e9


def check_machine(settings: Settings, *, answering: bool) -> None:
    """Raise, before anything is downloaded, if this process could not run the paper's models."""
    if settings.profile != "paper":
        return
    lacks = []
    large = any(getattr(settings, key) == PAPER[key] for key in ("similarity_model", "nli_model"))
    if large and (memory := _memory() / _GB) < _MEMORY_GB:
        lacks.append(
            f"BGE-large and DeBERTa-large need {_MEMORY_GB} GB of memory; there is {memory:.0f}"
        )
    local = answering and not (settings.triton_address or settings.llm_url)
    if local and settings.generator_model == PAPER["generator_model"]:
        lacks += _lacks_for_xxl(settings)
    if lacks:
        raise FailedPrecondition(
            f"This machine cannot run the paper's models: {'; '.join(lacks)}. Nothing has been "
            "downloaded. Name smaller ones, as with WIKKG_GENERATOR_MODEL=google/flan-t5-large, "
            "or leave out the profile: --pipeline paper works with any models."
        )
    if local and settings.generator_quantisation == "nf4":
        check_quantiser()


def check_quantiser() -> None:
    if not all(map(importlib.util.find_spec, ("accelerate", "bitsandbytes"))):
        raise FailedPrecondition(
            "A generator at 4 bits needs bitsandbytes, which is not installed. Install the "
            "`paper` extra: in the clone, pip install '.[paper]'."
        )


def _lacks_for_xxl(settings: Settings) -> list[str]:
    import torch
    from huggingface_hub import constants

    from wikkg_runtime.models.devices import choose_device

    need = f"FLAN-T5-XXL at 4 bits needs a CUDA GPU with {_GPU_GB} GB"
    if choose_device(settings).type == "cpu":
        return [f"{need}, and none is in use"]
    lacks = []
    if (size := torch.cuda.get_device_properties(0).total_memory / _GB) < _GPU_GB:
        lacks.append(f"{need}, and this one has {size:.0f}")
    cache = Path(constants.HF_HUB_CACHE)
    held = sum(blob.stat().st_size for blob in cache.glob("models--google--flan-t5-xxl/blobs/*"))
    free = shutil.disk_usage(
        next(folder for folder in (cache, *cache.parents) if folder.exists())
    ).free
    if (held + free) / _GB < _DOWNLOAD_GB:
        lacks.append(f"its files take {_DOWNLOAD_GB} GB, and {cache} has {free / _GB:.0f} free")
    return lacks


def _memory() -> int:
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    with suppress(OSError, ValueError):  # a container's limit, which may also read "max"
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_bytes()))
    return min(limits)
