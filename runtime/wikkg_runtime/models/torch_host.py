"""What the in-process models share: device, precision, batching, and their turn on the worker."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import torch
from tokenizers import Tokenizer
from tokenizers.pre_tokenizers import BertPreTokenizer
from tokenizers.processors import TemplateProcessing

from wikkg.errors import WikKGError
from wikkg_runtime.models import bert
from wikkg_runtime.models.bert import Head
from wikkg_runtime.models.devices import choose_device, choose_dtype, choose_precision
from wikkg_runtime.models.tokenizer import plain_tokenizer, read_tokenizer
from wikkg_runtime.models.weights import SAMPLE, Tokens
from wikkg_runtime.models.worker import Patience, worker
from wikkg_runtime.observability.telemetry import stage
from wikkg_runtime.settings import Settings

if TYPE_CHECKING:
    from wikkg_runtime.models.pretrained import PaddedEncoder

Result = TypeVar("Result")

_GPU_BATCH_TOKENS = 8192
# More gains little on a CPU, and would keep a query waiting longer for a layer to end.
_CPU_BATCH_TOKENS = 768
_PAIR_POSITIONS = 512
_WORDS_COUNTED = 100_000


class TorchHost:
    tokenizer: Tokenizer

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.device = choose_device(settings)
        self.precision = choose_precision(settings, self.device)
        self.dtype = choose_dtype(settings, self.device)
        self.batch_tokens = _GPU_BATCH_TOKENS if self.device.type == "cuda" else 0

    def tokens(self, text: str) -> Tokens:
        ids: Tokens = self.tokenizer.encode(text, add_special_tokens=False).ids
        return ids

    def count_tokens(self, text: str) -> int:
        """Cutting a text measures it many times over, and WordPiece takes each word by itself."""
        if self._count_word:
            return sum(map(self._count_word, text.split()))
        return len(self.tokens(text))

    @cached_property
    def _count_word(self) -> Callable[[str], int] | None:
        if not isinstance(self.tokenizer.pre_tokenizer, BertPreTokenizer):
            return None
        return lru_cache(_WORDS_COUNTED)(lambda word: len(self.tokens(word)))

    def calibrate(self, read_sample: Callable[[], object]) -> None:
        if self.precision == torch.int8:
            with torch.inference_mode():
                read_sample()

    async def run(self, patience: Patience, work: Callable[..., Result], *given: object) -> Result:
        def infer() -> Result:
            with torch.inference_mode():
                return work(*given)

        try:
            return await worker.run(infer, patience)
        except (RuntimeError, MemoryError) as error:
            raise WikKGError(f"The model {self.name} failed: {error}") from error

    async def map(
        self,
        forward: Callable[[list[Tokens]], Sequence[Result]],
        rows: Sequence[Tokens],
        patience: Patience = Patience.QUERY,
    ) -> list[Result]:
        """Run `forward` over batches of rows of like length, and return results in row order."""
        results: dict[int, Result] = {}
        with stage(f"model {type(self).__name__.lower()}"):
            for batch in _batches(rows, self.batch_tokens):
                done = await self.run(patience, forward, [rows[index] for index in batch])
                results.update(zip(batch, done, strict=True))
        return [results[index] for index in range(len(rows))]


class EncoderHost(TorchHost):
    """On a CPU, a row's result never depends on which others it was batched with.

    With padding it would, so there a model that `Bert` cannot run takes one row at a time.
    """

    network: "bert.Bert | PaddedEncoder"

    def __init__(self, name: str, folder: Path, settings: Settings, head: Head) -> None:
        super().__init__(name, settings)
        if self.device.type == "cpu" and bert.supports(folder, head):
            self.network = network = bert.Bert(folder, head, self.precision)
            self.tokenizer = read_tokenizer(folder)
            self.calibrate(lambda: network([self.tokenizer.encode(*SAMPLE).ids], whole=True))
            self.batch_tokens = _CPU_BATCH_TOKENS * self.network.is_same_in_any_batch()
        else:
            from wikkg_runtime.models.pretrained import PaddedEncoder

            self.network = PaddedEncoder(folder, head, self.device, self.dtype)
            self.tokenizer = self.network.tokenizer
        self._first, self._last = self.tokenizer.encode("").ids

    def enclosed(self, tokens: Tokens) -> Tokens:
        return [self._first, *tokens, self._last]


class PairHost(EncoderHost):
    """A model that reads two texts as one row."""

    def __init__(self, name: str, folder: Path, settings: Settings, head: Head = "classes") -> None:
        super().__init__(name, folder, settings, head)
        self._pairs = plain_tokenizer(self.tokenizer.to_str())
        if self.network.config["model_type"] == "deberta":
            # It was trained with one separator between the two, and transformers 5 puts two.
            self._pairs.post_processor = TemplateProcessing(
                single="[CLS] $A [SEP]",
                pair="[CLS] $A [SEP] $B:1 [SEP]:1",
                special_tokens=[("[CLS]", self._first), ("[SEP]", self._last)],
            )
        self._pairs.enable_truncation(_PAIR_POSITIONS)

    def pair(self, first: str, second: str) -> Tokens:
        ids: Tokens = self._pairs.encode(first, second).ids
        return ids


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
