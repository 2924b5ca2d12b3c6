"""An encoder-decoder that writes text, such as FLAN-T5."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from transformers import AutoModelForSeq2SeqLM

from wikkg_runtime.models.protocols import Written
from wikkg_runtime.models.torch_host import Tokens, TorchHost
from wikkg_runtime.settings import Settings


class Seq2Seq(TorchHost):
    def __init__(self, name: str, folder: Path, settings: Settings) -> None:
        super().__init__(name, folder, settings, AutoModelForSeq2SeqLM)

    def can_write(self, character: str) -> bool:
        return self.vocabulary.unk_token_id not in self.tokens(character)

    async def write(self, prompt: str, *, beams: int, max_tokens: int) -> Written:
        return (await self.write_each([prompt], beams, max_tokens))[0]

    async def write_each(
        self, prompts: Sequence[str], beams: int, max_tokens: int, cpu_batch_tokens: int = 0
    ) -> list[Written]:
        rows = [self.tokenizer.encode(prompt).ids for prompt in prompts]
        return await self.map(partial(self._generate, beams, max_tokens), rows, cpu_batch_tokens)

    def _generate(self, beams: int, max_tokens: int, rows: list[Tokens]) -> list[Written]:
        output = self.model.generate(
            **self.padded(rows),
            num_beams=beams,
            max_new_tokens=max_tokens,
            do_sample=False,
            early_stopping=True,
            length_penalty=1.0,
            return_dict_in_generate=True,
            output_scores=True,
        )
        results, end = [], self.vocabulary.eos_token_id
        # Each sequence begins with the decoder's start token, and is padded after its end.
        for tokens, score in zip(
            output.sequences[:, 1:].tolist(), output.sequences_scores.tolist(), strict=True
        ):
            written = tokens[: tokens.index(end) + 1] if end in tokens else tokens
            text = self.tokenizer.decode(written, skip_special_tokens=True).strip()
            # A beam's score is its log probability divided by its length.
            results.append(Written(text, math.exp(score * len(written))))
        return results
