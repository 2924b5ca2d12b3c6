"""Beam search for an encoder-decoder, over one prompt or a weighted ensemble of them.

On one prompt it chooses as transformers' `generate` does with early stopping. That copies the
prompt's keys and values for every beam at every step; here the beams share them.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from transformers import AttentionInterface, AttentionMaskInterface

# A beam is given up if it could not overtake the best finished one even in so many certain tokens.
_HOPELESS_AFTER = 16

_SHARING = "sdpa_with_shared_keys"


class Finished(NamedTuple):
    tokens: list[int]
    log_probability: float
    refusal: float = 0.0

    @property
    def score(self) -> float:
        return self.log_probability / len(self.tokens)


def share_keys(model: torch.nn.Module) -> None:
    """Have beams attend to one prompt as the queries of one sequence, which reads it only once."""
    usual = AttentionInterface()["sdpa"]

    def attend(module: Any, query: Any, key: Any, value: Any, mask: Any, **options: Any) -> Any:
        if len(key) == 1 or key.stride(0) or query.shape[2] > 1 or mask is not None:
            return usual(module, query, key, value, mask, **options)
        options["is_causal"] = False
        mixed, _ = usual(module, query.transpose(0, 2), key[:1], value[:1], None, **options)
        return mixed.transpose(0, 1), None

    AttentionInterface.register(_SHARING, attend)
    AttentionMaskInterface.register(_SHARING, AttentionMaskInterface()["sdpa"])
    for layer in model.modules():
        config: Any = getattr(layer, "config", None)
        if getattr(config, "_attn_implementation", None) == "sdpa":
            config._attn_implementation = _SHARING


class _PromptState:
    """One prompt, and the decoder's memory of what each beam has written after it."""

    def __init__(self, model: Any, prompt: list[int]) -> None:
        self._model = model
        ids = torch.tensor([prompt], device=model.device)
        self._encoded = model.get_encoder()(input_ids=ids).last_hidden_state
        self._cache: Any = None

    def next_token(self, last: torch.Tensor, parents: torch.Tensor) -> torch.Tensor:
        """Return each beam's log probabilities, given its last token and the beam it grew from."""
        if self._cache is not None:
            self._cache.self_attention_cache.reorder_cache(parents)
            for layer in self._cache.cross_attention_cache.layers:
                layer.keys = layer.keys[:1].contiguous().expand(len(last), -1, -1, -1)
                layer.values = layer.values[:1].contiguous().expand(len(last), -1, -1, -1)
        output = self._model(
            encoder_outputs=(self._encoded.expand(len(last), -1, -1),),
            decoder_input_ids=last[:, None],
            cache=self._cache,
            use_cache=True,
        )
        self._cache = output.past_key_values
        return torch.log_softmax(output.logits[:, -1].float(), dim=-1)


def search(
    model: Any,
    prompts: Sequence[list[int]],
    weights: Sequence[float],
    beams: int,
    max_tokens: int,
    refusal: Sequence[int] = (),
) -> Finished:
    """Each token's probability is the weighted mean of those under each prompt, as in REPLUG.

    Nothing begins with the tokens of `refusal`. Their probability is reported, as far as a beam
    followed them.
    """
    config, device = model.generation_config, model.device
    states = [_PromptState(model, prompt) for prompt in prompts]
    shares = torch.tensor(weights, device=device).div(sum(weights)).log()[:, None, None]
    last = torch.tensor([config.decoder_start_token_id], device=device)
    parents, totals = torch.zeros_like(last), torch.zeros(1, device=device)
    written: list[list[int]] = [[]]
    finished: list[Finished] = []
    refused = 0.0
    for length in range(1, max_tokens + 1):
        by_prompt = torch.stack([state.next_token(last, parents) for state in states])
        grown = totals[:, None] + (by_prompt + shares).logsumexp(dim=0)
        if length <= len(refusal) and (begun := [*refusal[: length - 1]]) in written:
            place = written.index(begun), refusal[length - 1]
            refused = float(grown[place].exp())
            if length == len(refusal):
                grown[place] = -torch.inf
        # Twice as many as are needed, since any beam may end here.
        best, live = grown.flatten().topk(2 * beams), []
        for rank, (total, cell) in enumerate(zip(*(part.tolist() for part in best), strict=True)):
            parent, token = divmod(cell, grown.shape[1])
            if token != config.eos_token_id and length < max_tokens:
                live.append((parent, token, total))
            elif rank < beams:
                finished.append(Finished([*written[parent], token], total))
        if len(finished) >= beams or not live:
            break
        if any(
            hypothesis.score > live[0][2] / (length + _HOPELESS_AFTER) for hypothesis in finished
        ):
            break
        written = [[*written[parent], token] for parent, token, _ in live[:beams]]
        parents, last, totals = (
            torch.tensor(column, device=device) for column in zip(*live[:beams], strict=True)
        )
    return max(finished, key=lambda hypothesis: hypothesis.score)._replace(refusal=refused)
