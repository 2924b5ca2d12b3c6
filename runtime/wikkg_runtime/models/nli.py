"""A natural language inference cross-encoder, such as DeBERTa."""

from collections.abc import Sequence
from pathlib import Path

from transformers import AutoModelForSequenceClassification

from wikkg_runtime.models.protocols import Verdict
from wikkg_runtime.models.tokenizing import plain_tokenizer
from wikkg_runtime.models.torch_host import Tokens, TorchHost
from wikkg_runtime.settings import Settings

_POSITIONS = 512


class Nli(TorchHost):
    def __init__(self, name: str, folder: Path, settings: Settings) -> None:
        super().__init__(name, folder, settings, AutoModelForSequenceClassification)
        # The checkpoints disagree on label order, so the positions are read, never assumed.
        labels = {label.lower(): index for index, label in self.model.config.id2label.items()}
        if not labels.keys() >= set(Verdict._fields):
            raise ValueError("it is not an NLI model, with entailment and contradiction labels")
        self._columns = [labels[label] for label in Verdict._fields]
        self._pairs = plain_tokenizer(self.tokenizer.to_str())
        self._pairs.enable_truncation(_POSITIONS)

    async def judge(self, pairs: Sequence[tuple[str, str]]) -> list[Verdict]:
        rows = [self._pairs.encode(*pair).ids for pair in pairs]
        return await self.map(self._forward, rows, cpu_batch_tokens=512)

    def _forward(self, rows: list[Tokens]) -> list[Verdict]:
        inputs = self.padded(rows)
        if getattr(self.model.config, "type_vocab_size", 0) > 1:
            separators = (inputs["input_ids"] == self.vocabulary.sep_token_id).long()
            inputs["token_type_ids"] = (separators.cumsum(1) - separators).clamp(max=1)
        probabilities = self.model(**inputs).logits.float().softmax(-1)
        return [Verdict(*row) for row in probabilities[:, self._columns].tolist()]
