"""An extractive reader that can say "no answer", such as RoBERTa tuned on SQuAD 2.0."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import logsumexp
from tokenizers import Encoding

from wikkg_runtime.models.protocols import Floats, Reading
from wikkg_runtime.models.torch_host import PairHost
from wikkg_runtime.models.weights import Tokens
from wikkg_runtime.models.worker import Patience
from wikkg_runtime.settings import Settings

_LONGEST_TOKENS = 50
_NOTHING = Reading(0, 0, 0.0, -20.0)


class ExtractiveReader(PairHost):
    def __init__(self, name: str, folder: Path, settings: Settings) -> None:
        super().__init__(name, folder, settings, "spans")

    async def read(self, question: str, passages: Sequence[tuple[str, str]]) -> list[Reading]:
        leads = [f"{subject}: " if subject else "" for subject, _ in passages]
        pairs = [
            self._pairs.encode(question, lead + text)
            for lead, (_, text) in zip(leads, passages, strict=True)
        ]
        logits = await self.map(self._forward, [pair.ids for pair in pairs], Patience.ANSWER)
        return list(map(_best_span, pairs, logits, map(len, leads)))

    def _forward(self, rows: list[Tokens]) -> list[Floats]:
        return [logits.float().cpu().numpy() for logits in self.network(rows)]


def _best_span(pair: Encoding, logits: Floats, lead: int) -> Reading:
    tokens = enumerate(zip(pair.sequence_ids, pair.offsets, strict=True))
    if not (inside := [at for at, (text, (_, end)) in tokens if text == 1 and end > lead]):
        return _NOTHING
    scores = logits[inside, 0][:, None] + logits[inside, 1]
    lengths = np.arange(len(inside)) - np.arange(len(inside))[:, None]
    scores[(lengths < 0) | (lengths >= _LONGEST_TOKENS)] = -np.inf
    first, last = divmod(int(scores.argmax()), len(inside))
    return Reading(
        max(0, pair.offsets[inside[first]][0] - lead),
        pair.offsets[inside[last]][1] - lead,
        float(np.exp(scores[first, last] - logsumexp(scores))),
        # The first token stands for "no answer".
        float(scores[first, last] - logits[0].sum()),
    )
