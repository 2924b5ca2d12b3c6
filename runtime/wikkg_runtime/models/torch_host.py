"""What the in-process models share: device, precision, batching and a thread of their own."""

import asyncio
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import torch
import transformers

from wikkg.errors import FailedPrecondition, WikKGError
from wikkg_runtime.models.tokenizing import plain_tokenizer
from wikkg_runtime.profiles import check_quantiser
from wikkg_runtime.settings import Settings
from wikkg_runtime.telemetry import stage

Result = TypeVar("Result")
Tokens = list[int]

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


class TorchHost:
    """A model and its tokenizer. Its work queues for one thread, off the event loop."""

    def __init__(
        self,
        name: str,
        folder: Path,
        settings: Settings,
        loader: Any,
        *,
        exact: bool = False,
        four_bits: bool = False,
    ) -> None:
        self.name = name
        self.device = _device(settings)
        dtype = torch.float32 if exact else _precision(settings, self.device)
        options = _in_four_bits(self.device, dtype) if four_bits else {}
        model, report = loader.from_pretrained(
            folder, dtype=dtype, output_loading_info=True, **options
        )
        # transformers would fill these with random numbers, and the results would be noise.
        if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise ValueError(f"it is another kind of model, without the weight {missing[0]}")
        self.model = model.to(self.device).eval()
        if self.device.type == "cpu" and dtype == torch.bfloat16 and _cpu_has_bfloat16():
            _pack_linear_layers(self.model)
        self.vocabulary: Any = transformers.AutoTokenizer.from_pretrained(folder)
        self.tokenizer = plain_tokenizer(self.vocabulary.backend_tokenizer.to_str())
        if self.tokenizer.get_vocab_size() < 100:
            raise ValueError("it has no tokenizer files")
        self._thread = ThreadPoolExecutor(1, thread_name_prefix=type(self).__name__)
        self._abandoned = threading.Event()
        for layers in self.model.modules():
            for layer in layers if isinstance(layers, torch.nn.ModuleList) else ():
                layer.register_forward_pre_hook(self._stop_if_abandoned)

    def tokens(self, text: str) -> Tokens:
        ids: Tokens = self.tokenizer.encode(text, add_special_tokens=False).ids
        return ids

    def count_tokens(self, text: str) -> int:
        return len(self.tokens(text))

    async def run(self, work: Callable[..., Result], *arguments: object) -> Result:
        """Do some work on the model's thread. If the caller goes, it stops at the next layer."""
        abandoned = threading.Event()

        def infer() -> Result:
            self._abandoned = abandoned
            with torch.inference_mode():
                return work(*arguments)

        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, infer)
        except (RuntimeError, MemoryError) as error:
            raise WikKGError(f"The model {self.name} failed: {error}") from error
        finally:
            abandoned.set()

    def _stop_if_abandoned(self, *_: object) -> None:
        if self._abandoned.is_set():
            raise asyncio.CancelledError

    async def map(
        self,
        forward: Callable[[list[Tokens]], Sequence[Result]],
        rows: Sequence[Tokens],
        cpu_batch_tokens: int = 0,
    ) -> list[Result]:
        """Run `forward` over batches of rows of like length, and return results in row order.

        On a CPU a row goes alone by default. That costs little, keeps a query from waiting long,
        and makes a row's result independent of its neighbours, which in bfloat16 it is not.
        """
        budget = 8192 if self.device.type == "cuda" else cpu_batch_tokens
        results: dict[int, Result] = {}
        with stage(f"model {type(self).__name__.lower()}"):
            for batch in _batches(rows, budget):
                done = await self.run(forward, [rows[index] for index in batch])
                results.update(zip(batch, done, strict=True))
        return [results[index] for index in range(len(rows))]

    def padded(self, rows: Sequence[Tokens]) -> dict[str, torch.Tensor]:
        width, pad = max(map(len, rows)), self.vocabulary.pad_token_id
        ids = [row + [pad] * (width - len(row)) for row in rows]
        mask = [[1] * len(row) + [0] * (width - len(row)) for row in rows]
        return {
            "input_ids": torch.tensor(ids, device=self.device),
            "attention_mask": torch.tensor(mask, device=self.device),
        }


def windows(tokens: Tokens, size: int) -> list[Tokens]:
    """Cut tokens into the fewest even runs of at most `size`. No tokens give one empty run."""
    count = max(1, -(-len(tokens) // size))
    return [tokens[len(tokens) * i // count : len(tokens) * (i + 1) // count] for i in range(count)]


def _batches(rows: Sequence[Tokens], budget: int) -> Iterator[list[int]]:
    batch: list[int] = []
    for index in sorted(range(len(rows)), key=lambda index: len(rows[index])):
        if batch and (len(batch) + 1) * len(rows[index]) > budget:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def _in_four_bits(device: torch.device, dtype: torch.dtype) -> dict[str, Any]:
    check_quantiser()
    config = transformers.BitsAndBytesConfig(
        load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype
    )
    return {"quantization_config": config, "device_map": {"": device}}


def _device(settings: Settings) -> torch.device:
    cuda = settings.device != "cpu" and torch.cuda.is_available()
    if settings.device == "cuda" and not cuda:
        raise FailedPrecondition("The setting device is cuda, but torch finds no GPU. Use auto.")
    return torch.device("cuda" if cuda else "cpu")


def _precision(settings: Settings, device: torch.device) -> torch.dtype:
    if settings.precision != "auto":
        return torch.bfloat16 if settings.precision == "bfloat16" else torch.float32
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = _cpu_has_bfloat16()
    return torch.bfloat16 if native else torch.float32


def _cpu_has_bfloat16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class _PackedLinear(torch.nn.Module):
    """oneDNN rearranges a weight matrix at every call unless it is handed one in its own layout."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 128)
        self.bias = layer.bias

    def forward(self, inputs: torch.Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")


def _pack_linear_layers(model: torch.nn.Module) -> None:
    for parent in list(model.modules()):
        for name, layer in parent.named_children():
            if type(layer) is torch.nn.Linear:  # a subclass, as for 4 bits, has its own kernel
                setattr(parent, name, _PackedLinear(layer))
