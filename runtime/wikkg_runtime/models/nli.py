"""A natural language inference cross-encoder, such as DeBERTa."""

from collections.abc import Sequence
from pathlib import Path

import torch
from tokenizers.processors import TemplateProcessing

from wikkg_runtime.models.bert import Tokens
from wikkg_runtime.models.protocols import Verdict
from wikkg_runtime.models.tokenizer import plain_tokenizer
from wikkg_runtime.models.torch_host import EncoderHost
from wikkg_runtime.settings import Settings

_POSITIONS = 512


class Nli(EncoderHost):
    def __init__(self, name: str, folder: Path, settings: Settings) -> None:
        super().__init__(name, folder, settings, "classes")
        # The checkpoints disagree on label order, so the positions are read, never assumed.
        named = self.network.config.get("id2label", {})
        labels = {label.lower(): int(index) for index, label in named.items()}
        if not labels.keys() >= set(Verdict._fields):
            raise ValueError("it is not an NLI model, with entailment and contradiction labels")
        self._columns = [labels[label] for label in Verdict._fields]
        self._pairs = plain_tokenizer(self.tokenizer.to_str())
        if self.network.config["model_type"] == "deberta":
            # It was trained with one separator between the two, and transformers 5 puts two.
            self._pairs.post_processor = TemplateProcessing(
                single="[CLS] $A [SEP]",
                pair="[CLS] $A [SEP] $B:1 [SEP]:1",
                special_tokens=[("[CLS]", self._first), ("[SEP]", self._last)],
            )
        self._pairs.enable_truncation(_POSITIONS)

    async def judge(self, pairs: Sequence[tuple[str, str]]) -> list[Verdict]:
        rows = [self._pairs.encode(*pair).ids for pair in pairs]
        return await self.map(self._forward, rows)

    def _forward(self, rows: list[Tokens]) -> list[Verdict]:
        probabilities = torch.stack(self.network(rows)).float().softmax(-1)
        return [Verdict(*row) for row in probabilities[:, self._columns].tolist()]
