"""Greedy and beam search for an encoder-decoder, over one prompt or a weighted ensemble of them.

On one prompt they choose as transformers' `generate` does with early stopping.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import torch

# A beam is given up if it could not overtake the best finished one even in so many certain tokens.
_HOPELESS_AFTER = 16

Prefix = tuple[int, ...]


class Finished(NamedTuple):
    tokens: Sequence[int]
    log_probability: float
    refusal: float = 0.0

    @property
    def score(self) -> float:
        return self.log_probability / len(self.tokens)


class Decoding(Protocol):
    def logits(self, prefixes: Sequence[Prefix], look_ahead: bool) -> torch.Tensor:
        """Return what may follow each. It is a token longer than one of those of the last call."""


class Ensemble(NamedTuple):
    """Each token's probability is the weighted mean of those under each prompt, as in REPLUG."""

    prompts: Sequence[Decoding]
    weights: Sequence[float]
    # The token that ends a text.
    end: int

    def log_probabilities(
        self, prefixes: Sequence[Prefix], look_ahead: bool = False
    ) -> torch.Tensor:
        logits = torch.stack([prompt.logits(prefixes, look_ahead) for prompt in self.prompts])
        by_prompt = logits.float().log_softmax(dim=-1).cpu()
        if len(self.prompts) == 1:
            return by_prompt[0]
        shares = torch.tensor(self.weights).div(sum(self.weights)).log()[:, None, None]
        return (by_prompt + shares).logsumexp(dim=0)


def greedy(model: Ensemble, max_tokens: int, refusal: Sequence[int] = ()) -> Finished:
    """Nothing begins with the first two tokens of `refusal`, whose probability is reported."""
    (scores,) = model.log_probabilities([()])
    written: Prefix = ()
    total = refused = 0.0
    if refusal:
        firsts = [refusal[0], *(it for it in scores.topk(2).indices.tolist() if it != refusal[0])][
            :2
        ]
        odds = scores[firsts].exp().tolist()
        seconds = model.log_probabilities([(token,) for token in firsts], look_ahead=True)
        refused = odds[0] * (math.exp(seconds[0, refusal[1]]) if refusal[1:] else 1)
        seconds[0, refusal[1:2]] = -torch.inf
        chosen = int(odds[1] >= odds[0] - refused)
        written, total, scores = (firsts[chosen],), float(scores[firsts[chosen]]), seconds[chosen]
    while model.end not in written[-1:] and len(written) < max_tokens:
        written += (int(scores.argmax()),)
        total += float(scores[written[-1]])
        if written[-1] != model.end and len(written) < max_tokens:
            (scores,) = model.log_probabilities([written], look_ahead=True)
    return Finished(written, total, refused)


def beam_search(model: Ensemble, beams: int, max_tokens: int) -> Finished:
    live: list[tuple[Prefix, float]] = [((), 0)]
    finished: list[Finished] = []
    for length in range(1, max_tokens + 1):
        written, totals = zip(*live[:beams], strict=True)
        grown = torch.tensor(totals)[:, None] + model.log_probabilities(written)
        # Twice as many as are needed, since any beam may end here.
        best, live = grown.flatten().topk(2 * beams), []
        for rank, (total, cell) in enumerate(zip(*(part.tolist() for part in best), strict=True)):
            parent, token = divmod(cell, grown.shape[1])
            if token != model.end and length < max_tokens:
                live.append(((*written[parent], token), total))
            elif rank < beams:
                finished.append(Finished((*written[parent], token), total))
        if len(finished) >= beams or not live:
            break
        if any(it.score > live[0][1] / (length + _HOPELESS_AFTER) for it in finished):
            break
    return max(finished, key=lambda hypothesis: hypothesis.score)
