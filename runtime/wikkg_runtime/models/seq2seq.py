"""An encoder-decoder that writes text, such as FLAN-T5."""

import math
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
        def generate(rows: list[Tokens]) -> list[Written]:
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
            written = output.sequences[0, 1:].tolist()  # after the decoder's start token
            text = self.tokenizer.decode(written, skip_special_tokens=True).strip()
            # A beam's score is its log probability divided by its length.
            return [Written(text, math.exp(output.sequences_scores[0].item() * len(written)))]

        (result,) = await self.map(generate, [self.tokenizer.encode(prompt).ids])
        return result
