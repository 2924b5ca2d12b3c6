"""Gradient descent for the pruner and the network: seeded, and resumed from its last epoch."""

import copy
import io
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, Generic

import numpy as np
import torch
from torch import Tensor, nn

from wikkg_reasoner.candidates import CANDIDATES
from wikkg_reasoner.graph import Graph
from wikkg_reasoner.network import Batch, Network, Pruner, grouped_log_softmax
from wikkg_reasoner.training.examples import Shown, TrainingExample
from wikkg_runtime.models import Floats
from wikkg_runtime.storage.cache import Cache, Key

_BATCH, _RATE, _WEIGHT_DECAY, _WARM_UP = 32, 2e-3, 0.05, 0.05


@dataclass(frozen=True)
class Task(Generic[Shown]):
    module: nn.Module
    # For some examples: the logarithm of each candidate's probability, and of "none of them".
    logs: Callable[[Sequence[Shown]], tuple[Tensor, Tensor]]
    # A question is got right if its answer is among this many of the best.
    depth: int

    def loss(self, instances: Sequence[TrainingExample[Shown]]) -> Tensor:
        """Minus the logarithm of the probability of any right candidate, or else of none."""
        candidates, none = self.logs([instance.shown for instance in instances])
        parts = torch.split(candidates, [len(instance.right) for instance in instances])
        right = [
            part[torch.from_numpy(instance.right)].logsumexp(0)
            if instance.right.any()
            else none[index]
            for index, (instance, part) in enumerate(zip(instances, parts, strict=True))
        ]
        return -torch.stack(right).mean()

    def successes(self, instances: Sequence[TrainingExample[Shown]]) -> list[bool]:
        """A tie with a wrong candidate is lost."""
        self.module.eval()
        found = []
        with torch.inference_mode():
            for batch in _batches(instances):
                candidates, _ = self.logs([instance.shown for instance in batch])
                parts = torch.split(candidates, [len(instance.right) for instance in batch])
                for (_, right), part in zip(batch, map(Tensor.numpy, parts), strict=True):
                    ahead = part[~right] >= part[right].max(initial=-np.inf)
                    found.append(bool(right.any() and ahead.sum() < self.depth))
        return found


def pruning(pruner: Pruner) -> Task[Floats]:
    def logs(tables: Sequence[Floats]) -> tuple[Tensor, Tensor]:
        owners = torch.repeat_interleave(torch.tensor([len(table) for table in tables]))
        logits = pruner(torch.from_numpy(np.concatenate(tables)).float())
        return grouped_log_softmax(logits, owners, len(tables)), torch.empty(0)

    return Task(pruner, logs, CANDIDATES)


def answering(network: Network) -> Task[Graph]:
    return Task(network, lambda graphs: network.forward(Batch.of(graphs))[:2], 1)


def fit(
    task: Task[Shown],
    train: Sequence[TrainingExample[Shown]],
    dev: Sequence[TrainingExample[Shown]],
    *,
    epochs: int,
    seed: int,
    checkpoint: tuple[Cache, Key] | None = None,
) -> Iterator[int]:
    """Yield the dev successes before training and after each epoch, and keep the best weights."""
    module = task.module
    optimiser = torch.optim.AdamW(module.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    state: dict[str, Any]
    if checkpoint and (saved := checkpoint[0].get(checkpoint[1])):
        state = torch.load(io.BytesIO(saved), weights_only=True)
        module.load_state_dict(state["last"])
        optimiser.load_state_dict(state["optimiser"])
    else:
        state = {"scores": [sum(task.successes(dev))], "best": copy.deepcopy(module.state_dict())}
    scores = state["scores"]
    yield from scores[:]

    steps = math.ceil(len(train) / _BATCH)
    for epoch in range(len(scores) - 1, epochs):
        # Each epoch has its own seed, so a run that resumes ends as one that never stopped.
        random = Random(f"{seed} {epoch}")
        torch.manual_seed(random.getrandbits(63))
        module.train()
        for step, batch in enumerate(_batches(random.sample(train, len(train))), epoch * steps):
            done = (step + 0.5) / (epochs * steps)
            optimiser.param_groups[0]["lr"] = _RATE * min(done / _WARM_UP, 1 - done)
            optimiser.zero_grad()
            torch.autograd.backward(task.loss(batch))
            nn.utils.clip_grad_norm_(module.parameters(), 1)
            optimiser.step()
        scores.append(sum(task.successes(dev)))
        if scores[-1] == max(scores):
            state["best"] = copy.deepcopy(module.state_dict())
        if checkpoint:
            file = io.BytesIO()
            torch.save(
                state | {"last": module.state_dict(), "optimiser": optimiser.state_dict()}, file
            )
            checkpoint[0].put({checkpoint[1]: file.getvalue()})
            checkpoint[0].save()
        yield scores[-1]
    module.load_state_dict(state["best"])
    module.eval()


def _batches(
    instances: Sequence[TrainingExample[Shown]],
) -> Iterator[Sequence[TrainingExample[Shown]]]:
    return (instances[start : start + _BATCH] for start in range(0, len(instances), _BATCH))
