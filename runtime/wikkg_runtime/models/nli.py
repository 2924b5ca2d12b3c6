"""A natural language inference cross-encoder, such as DeBERTa."""

from collections.abc import Sequence
from pathlib import Path

import torch

from wikkg_runtime.models.protocols import Verdict
from wikkg_runtime.models.torch_host import PairHost
from wikkg_runtime.models.weights import Tokens
from wikkg_runtime.settings import Settings


class Nli(PairHost):
    def __init__(self, name: str, folder: Path, settings: Settings) -> None:
        super().__init__(name, folder, settings)
        # The checkpoints disagree on label order, so the positions are read, never assumed.
        named = self.network.config.get("id2label", {})
        labels = {label.lower(): int(index) for index, label in named.items()}
        if not labels.keys() >= set(Verdict._fields):
            raise ValueError("it is not an NLI model, with entailment and contradiction labels")
        self._columns = [labels[label] for label in Verdict._fields]

    async def judge(self, pairs: Sequence[tuple[str, str]]) -> list[Verdict]:
        rows = [self.pair(*pair) for pair in pairs]
        return await self.map(self._forward, rows)

    def _forward(self, rows: list[Tokens]) -> list[Verdict]:
        probabilities = torch.stack(self.network(rows)).float().softmax(-1)
        return [Verdict(*row) for row in probabilities[:, self._columns].tolist()]
