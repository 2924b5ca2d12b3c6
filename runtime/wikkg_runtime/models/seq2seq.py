"""An encoder-decoder that writes text, such as FLAN-T5."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import torch

from wikkg_runtime.models import t5
from wikkg_runtime.models.beams import Decoding, Ensemble, Finished, beam_search, greedy
from wikkg_runtime.models.protocols import Written
from wikkg_runtime.models.tokenizer import read_tokenizer
from wikkg_runtime.models.torch_host import TorchHost
from wikkg_runtime.models.weights import SAMPLE, Tokens
from wikkg_runtime.models.worker import Patience
from wikkg_runtime.observability.telemetry import stage
from wikkg_runtime.settings import Settings


class Seq2Seq(TorchHost):
    def __init__(self, name: str, folder: Path, settings: Settings) -> None:
        super().__init__(name, settings)
        nf4 = settings.generator_quantisation == "nf4"
        self._begin: Callable[[Tokens], Decoding]
        self._in_one_batch: Callable[[list[Tokens], int, int], list[Finished]] | None = None
        if self.device.type == "cpu" and not nf4 and t5.supports(folder):
            model = t5.T5(folder, self.precision)
            self.tokenizer = read_tokenizer(folder)
            self.unknown = self.tokenizer.token_to_id("<unk>")
            self._begin, config = partial(t5.Decoding, model), model.config
            sample = self.tokenizer.encode("\n".join(SAMPLE)).ids
            text = [config["decoder_start_token_id"], *sample]
            distances = torch.arange(len(text))[:, None] - torch.arange(len(text))
            self.calibrate(lambda: model.decode(text, distances, model.encode(sample), []))
        else:
            from wikkg_runtime.models import pretrained

            kind = "AutoModelForSeq2SeqLM"
            loaded = pretrained.Pretrained(kind, folder, self.device, self.dtype, nf4)
            self.tokenizer, self.unknown = loaded.tokenizer, loaded.vocabulary.unk_token_id
            self._begin = partial(pretrained.Decoding, loaded)
            self._in_one_batch = partial(pretrained.generate, loaded)
            config = loaded.model.generation_config.to_dict()
        self._end = config["eos_token_id"]

    def can_write(self, character: str) -> bool:
        return self.unknown not in self.tokens(character)

    async def write(
        self, prompts: Mapping[str, float], *, beams: int, max_tokens: int, refusal: str = ""
    ) -> Written:
        rows = [self.tokenizer.encode(prompt).ids for prompt in prompts]
        asked = rows, [*prompts.values()], beams, max_tokens, self.tokens(refusal)
        with stage("model seq2seq"):
            return self._written(await self.run(Patience.ANSWER, self._search, *asked))

    async def write_each(
        self, prompts: Sequence[str], beams: int, max_tokens: int
    ) -> list[Written]:
        """Answer unrelated prompts, which a GPU does best in one batch."""
        rows = [self.tokenizer.encode(prompt).ids for prompt in prompts]
        found = await self.map(partial(self._search_each, beams, max_tokens), rows, Patience.ANSWER)
        return list(map(self._written, found))

    def _written(self, found: Finished) -> Written:
        text = self.tokenizer.decode([*found.tokens], skip_special_tokens=True).strip()
        return Written(text, math.exp(found.log_probability), found.refusal)

    def _search(
        self,
        rows: Sequence[Tokens],
        weights: Sequence[float],
        beams: int,
        max_tokens: int,
        refusal: Sequence[int] = (),
    ) -> Finished:
        model = Ensemble([*map(self._begin, rows)], weights, self._end)
        if refusal or beams == 1:
            return greedy(model, max_tokens, refusal)
        return beam_search(model, beams, max_tokens)

    def _search_each(self, beams: int, max_tokens: int, rows: list[Tokens]) -> list[Finished]:
        if self._in_one_batch and len(rows) > 1 and beams > 1:
            return self._in_one_batch(rows, beams, max_tokens)
        return [self._search([row], [1], beams, max_tokens) for row in rows]
