"""An encoder-decoder that writes text, such as FLAN-T5."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers.activations import NewGELUActivation
from transformers.models.t5.modeling_t5 import T5Attention, T5LayerNorm

from wikkg_runtime.models.beams import Finished, search, share_keys
from wikkg_runtime.models.bert import Tokens
from wikkg_runtime.models.pretrained import Pretrained
from wikkg_runtime.models.protocols import Written
from wikkg_runtime.models.torch_host import TorchHost
from wikkg_runtime.models.worker import Patience
from wikkg_runtime.observability.telemetry import stage
from wikkg_runtime.settings import Settings

# "un" also begins "unpaid", and "un", "answer" begins nothing else.
_TELLING_TOKENS = 2


class Seq2Seq(TorchHost):
    def __init__(self, name: str, folder: Path, settings: Settings) -> None:
        super().__init__(name, settings)
        nf4 = settings.generator_quantisation == "nf4"
        loaded = Pretrained("AutoModelForSeq2SeqLM", folder, self.device, self.dtype, nf4)
        self.model, self.tokenizer = loaded.model, loaded.tokenizer
        self.vocabulary, self._padded = loaded.vocabulary, loaded.padded
        _fuse_t5(self.model)
        share_keys(self.model)

    def can_write(self, character: str) -> bool:
        return self.vocabulary.unk_token_id not in self.tokens(character)

    async def write(
        self, prompts: Mapping[str, float], *, beams: int, max_tokens: int, refusal: str = ""
    ) -> Written:
        rows = [self.tokenizer.encode(prompt).ids for prompt in prompts]
        asked = rows, [*prompts.values()], beams, max_tokens, self.tokens(refusal)[:_TELLING_TOKENS]
        with stage("model seq2seq"):
            return self._written(await self.run(Patience.ANSWER, search, self.model, *asked))

    async def write_each(
        self, prompts: Sequence[str], beams: int, max_tokens: int
    ) -> list[Written]:
        """Answer unrelated prompts, which a GPU does best in one batch."""
        rows = [self.tokenizer.encode(prompt).ids for prompt in prompts]
        found = await self.map(partial(self._search, beams, max_tokens), rows, Patience.ANSWER)
        return list(map(self._written, found))

    def _written(self, found: Finished) -> Written:
        text = self.tokenizer.decode(found.tokens, skip_special_tokens=True).strip()
        return Written(text, math.exp(found.log_probability), found.refusal)

    def _search(self, beams: int, max_tokens: int, rows: list[Tokens]) -> list[Finished]:
        if len(rows) == 1 or beams == 1:
            return [search(self.model, [row], [1], beams, max_tokens) for row in rows]
        output = self.model.generate(
            **self._padded(rows),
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
            # A beam's score is its log probability divided by its length.
            results.append(Finished(written, score * len(written)))
        return results


def _fuse_t5(model: torch.nn.Module) -> None:
    """Use torch's own kernels where transformers spells the same thing out in many steps."""
    for parent in list(model.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, NewGELUActivation):
                setattr(parent, name, torch.nn.GELU("tanh"))
            elif isinstance(layer, T5LayerNorm):
                norm = torch.nn.RMSNorm(len(layer.weight), layer.variance_epsilon)
                norm.weight = layer.weight
                setattr(parent, name, norm)
            elif isinstance(layer, T5Attention) and layer.has_relative_attention_bias:
                vars(layer)["compute_bias"] = partial(_contiguous, layer.compute_bias)


def _contiguous(compute: Any, *arguments: object, **options: object) -> Any:
    """Else every layer would lay out the position bias again."""
    return compute(*arguments, **options).contiguous()
