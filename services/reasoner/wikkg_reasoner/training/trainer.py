"""One whole training: the pruner, then the graphs that it leaves, then the network."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Protocol, TypeVar

import torch

from wikkg.errors import FailedPrecondition
from wikkg_reasoner.candidates import PROBE
from wikkg_reasoner.graph import Graph
from wikkg_reasoner.model import Delft, load
from wikkg_reasoner.training.examples import (
    LabelledQuestion,
    Shown,
    TrainingExample,
    graph_lesson,
    pruning_example,
)
from wikkg_reasoner.training.optimiser import Task, answering, fit, pruning
from wikkg_reasoner.training.sources import Sources
from wikkg_runtime.storage.cache import Cache, Key

Item = TypeVar("Item")

_PRUNER_EPOCHS = 3


class Progress(Protocol):
    def track(self, items: Sequence[Item], doing: str, unit: str) -> Iterable[Item]: ...

    def tell(self, message: str) -> None: ...


@dataclass(frozen=True)
class Plan:
    train: Sequence[LabelledQuestion]
    dev: Sequence[LabelledQuestion]
    epochs: int
    seed: int
    # The weights to go on from, or None to start from random ones.
    start: Path | None


class Trainer:
    def __init__(self, plan: Plan, sources: Sources, kept: Cache, progress: Progress) -> None:
        self._plan, self._sources, self._kept, self._progress = plan, sources, kept, progress

    async def train(self) -> Delft:
        plan = self._plan
        (probe,) = await self._sources.embed([PROBE])
        torch.manual_seed(plan.seed)
        model = load(plan.start, probe) if plan.start else Delft(probe)
        self.fit_pruner(model)
        train = await self.graphs(model, plan.train, "Grounding training questions")
        dev = await self.graphs(model, plan.dev, "Grounding dev questions")
        self._fit(model, answering(model.network), train, dev, plan.epochs, "Dev accuracy")
        return model

    def fit_pruner(self, model: Delft) -> None:
        plan, track = self._plan, self._progress.track
        random = Random(plan.seed)
        train = [
            pruning_example(self._sources, question, random)
            for question in track(plan.train, "Reading training evidence", "questions")
        ]
        found = sum(map(bool, train))
        if not found:
            raise FailedPrecondition(
                "No training question has its answer among its candidates. DELFT answers with a "
                "document's title or a name in the text. Check the collection and the answers."
            )
        self._progress.tell(f"The answer is a candidate for {found:,} of {len(train):,} questions.")
        dev = [
            pruning_example(self._sources, question, None)
            for question in track(plan.dev, "Reading dev evidence", "questions")
        ]
        self._fit(model, pruning(model.pruner), train, dev, _PRUNER_EPOCHS, "Dev answers kept")

    async def graphs(
        self, model: Delft, examples: Sequence[LabelledQuestion], doing: str
    ) -> list[TrainingExample[Graph] | None]:
        return [
            await graph_lesson(self._sources, question, model.pruner.score)
            for question in self._progress.track(examples, doing, "questions")
        ]

    def _fit(
        self,
        model: Delft,
        task: Task[Shown],
        train: Sequence[TrainingExample[Shown] | None],
        dev: Sequence[TrainingExample[Shown] | None],
        epochs: int,
        measure: str,
    ) -> None:
        """A dev question that gave no example counts as wrong."""
        checkpoint = self._kept, self._key(measure, model)
        usable = [list(filter(None, instances)) for instances in (train, dev)]
        run = fit(task, *usable, epochs=epochs, seed=self._plan.seed, checkpoint=checkpoint)
        scores = []
        for epoch, successes in enumerate(run):
            scores.append(successes / len(dev))
            when = f"after epoch {epoch} of {epochs}" if epoch else "before training"
            self._progress.tell(f"{measure} {when}: {scores[-1]:.3f}")
        self._progress.tell(f"{measure} with the weights that were kept: {max(scores):.3f}")

    def _key(self, stage: str, model: Delft) -> Key:
        """Only the very same run, from the same weights and on the same collections, is resumed."""
        names = sorted({question.collection for question in (*self._plan.train, *self._plan.dev)})
        return stage, repr(self._plan), *map(self._sources.state, names), model.to_bytes()
