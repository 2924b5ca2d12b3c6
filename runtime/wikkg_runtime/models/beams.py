"""Beam search for an encoder-decoder, over one prompt or a weighted ensemble of them.

On one prompt it chooses as transformers' `generate` does with early stopping.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import torch

# A beam is given up if it could not overtake the best finished one even in so many certain tokens.
_HOPELESS_AFTER = 16


class Finished(NamedTuple):
    tokens: list[int]
    log_probability: float
    refusal: float = 0.0

    @property
    def score(self) -> float:
        return self.log_probability / len(self.tokens)


class Decoding(Protocol):
    def next_token(self, last: torch.Tensor, parents: torch.Tensor) -> torch.Tensor:
        """Return each beam's logits, given its last token and the beam that it grew from."""


class Ends(NamedTuple):
    """The tokens with which a model begins and ends what it writes."""

    first: int
    last: int


def search(
    prompts: Sequence[Decoding],
    weights: Sequence[float],
    ends: Ends,
    beams: int,
    max_tokens: int,
    refusal: Sequence[int] = (),
) -> Finished:
    """Each token's probability is the weighted mean of those under each prompt, as in REPLUG.

    Nothing begins with the tokens of `refusal`. Their probability is reported, as far as a beam
    followed them.
    """
    shares = torch.tensor(weights).div(sum(weights)).log()[:, None, None]
    last, parents, totals = torch.tensor([ends.first]), torch.tensor([0]), torch.zeros(1)
    written: list[list[int]] = [[]]
    finished: list[Finished] = []
    refused = 0.0
    for length in range(1, max_tokens + 1):
        logits = torch.stack([prompt.next_token(last, parents) for prompt in prompts])
        by_prompt = logits.float().log_softmax(dim=-1).cpu()
        mean = (by_prompt + shares).logsumexp(dim=0) if prompts[1:] else by_prompt[0]
        grown = totals[:, None] + mean
        if length <= len(refusal) and (begun := [*refusal[: length - 1]]) in written:
            place = written.index(begun), refusal[length - 1]
            refused = float(grown[place].exp())
            if length == len(refusal):
                grown[place] = -torch.inf
        # Twice as many as are needed, since any beam may end here.
        best, live = grown.flatten().topk(2 * beams), []
        for rank, (total, cell) in enumerate(zip(*(part.tolist() for part in best), strict=True)):
            parent, token = divmod(cell, grown.shape[1])
            if token != ends.last and length < max_tokens:
                live.append((parent, token, total))
            elif rank < beams:
                finished.append(Finished([*written[parent], token], total))
        # A second opinion has so few beams that two poor endings would fill them, and cut off the
        # likeliest phrase. So it goes on until the likeliest has ended, and no further.
        ended = (it.log_probability >= live[0][2] for it in finished)
        if not live or (any(ended) if refusal else len(finished) >= beams):
            break
        if any(
            hypothesis.score > live[0][2] / (length + _HOPELESS_AFTER) for hypothesis in finished
        ):
            break
        written = [[*written[parent], token] for parent, token, _ in live[:beams]]
        parents, last, totals = map(torch.tensor, zip(*live[:beams], strict=True))
    return max(finished, key=lambda hypothesis: hypothesis.score)._replace(refusal=refused)
