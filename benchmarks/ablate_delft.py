"""Compare DELFT with baselines on the same evidence, and with itself less one part.

    python benchmarks/ablate_delft.py DATA CACHE [--split dev]

WIKKG_HOME must hold the collection wikispeedia. CACHE is a cache of `wikkg train delft`. Each
variant is trained anew, on the same sample and with the same seed. All but the one with held-out
answers share the shipped pruner.
"""

import argparse
import asyncio
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
import torch

from wikkg_cli.launch.connection import connect, prepare
from wikkg_cli.train import TerminalProgress, read_examples
from wikkg_reasoner.candidates import PROBE, ground, shortlist
from wikkg_reasoner.features import candidate_features
from wikkg_reasoner.graph import Graph
from wikkg_reasoner.model import SHIPPED, Delft, load
from wikkg_reasoner.network import Batch, Layer
from wikkg_reasoner.tables import Flags, Tables
from wikkg_reasoner.training.examples import LabelledQuestion, TrainingExample, halved, right_things
from wikkg_reasoner.training.optimiser import answering, fit
from wikkg_reasoner.training.sources import Sources
from wikkg_reasoner.training.trainer import Plan, Trainer
from wikkg_runtime.models import Floats, Models
from wikkg_runtime.storage.cache import Cache

SETS = "qblink", "qanta", "triviaqa"
QUIZ_SAMPLE, EPOCHS = 4000, 8
ENTITY_COUNTS = (0, 0), (1, 2), (3, 5), (6, 9), (10, 99)

Lessons = list[TrainingExample[Graph] | None]


class Unweighted(Layer):
    def weigh(self, fits: torch.Tensor, batch: Batch) -> torch.Tensor:
        return torch.ones_like(fits)


def without_graph(graph: Graph) -> Graph:
    """Each candidate keeps its features and all its sentences, in one bag with no entities."""
    size = len(graph.candidates)
    return replace(
        graph,
        sources=np.zeros_like(graph.sources[:1]),
        edges=np.zeros((size, graph.edges.shape[1]), graph.edges.dtype),
        edge_sources=np.zeros(size, np.int64),
        edge_candidates=np.arange(size),
        sentence_edges=graph.edge_candidates[graph.sentence_edges],
    )


def changed(instances: Lessons, change: Callable[[Graph], Graph]) -> Lessons:
    return [
        instance and TrainingExample(change(instance.shown), instance.right)
        for instance in instances
    ]


async def grounded(
    sources: Sources, model: Delft, question: LabelledQuestion, lacking: str
) -> TrainingExample[Graph] | None:
    """Ground a question without some of its evidence. Only pruning changes the candidates."""
    tables = sources.tables(question.collection, question.question)
    if not tables.is_answerable:
        return None
    reply, order = tables.reply, -np.arange(len(tables.passages), dtype=np.float32)
    scores = order if lacking == "pruning" else model.pruner.score(candidate_features(tables))
    if lacking == "sentences":
        reply.ClearField("sentences")
    for thing in reply.things if lacking == "glosses" else ():
        thing.ClearField("opening_clues")
    tables = Tables(question.question, reply) if lacking in ("sentences", "glosses") else tables
    kept = await shortlist(tables, lambda _: scores)
    made = await ground(tables, kept, partial(sources.openings, question.collection), sources)
    graph = replace(made.graph, glosses=made.graph.glosses * (lacking != "glosses"))
    return TrainingExample(halved(graph), right_things(reply.things, question.answers)[made.things])


def network_wins(model: Delft, instances: Lessons) -> list[bool]:
    wins = iter(answering(model.network).successes(list(filter(None, instances))))
    return [bool(instance) and next(wins) for instance in instances]


def retrieval_wins(sources: Sources, question: LabelledQuestion) -> bool:
    """The title of the best passage by BM25, leaving out the titles that the question has."""
    tables = sources.tables(question.collection, question.question)
    right = right_things(tables.reply.things, question.answers)
    return wins_by(tables.scores * (tables.asked < 1), right)


def edge_count_wins(instance: TrainingExample[Graph] | None) -> bool:
    """The candidate tied to the most entities. Ties go by the number of sentences."""
    if not instance:
        return False
    graph, size = instance.shown, len(instance.right)
    edges = np.bincount(graph.edge_candidates, graph.edge_sources > 0, size)
    sentences = np.bincount(graph.edge_candidates[graph.sentence_edges], minlength=size)
    return wins_by((edges + sentences / 1000).astype(np.float32), instance.right)


def wins_by(scores: Floats, right: Flags) -> bool:
    return bool(right.any() and scores[right].max() > scores[~right].max(initial=0))


def is_held_out(example: LabelledQuestion) -> bool:
    return zlib.crc32(example.answers[0].encode()) % 4 == 0


class Study:
    def __init__(self, data: Path, split: str, sources: Sources, kept: Cache) -> None:
        def read(path: str) -> list[LabelledQuestion]:
            examples = read_examples(str(data / "factoid" / path), "wikispeedia")
            return [question._replace(answers=question.answers[:1]) for question in examples]

        quiz = read("quizbowl/train.jsonl.gz")
        self.train = Random(0).sample(quiz, len(quiz))[:QUIZ_SAMPLE] + read(
            "triviaqa/train.jsonl.gz"
        )
        self.dev = [question for name in SETS for question in read(f"{name}/dev.jsonl")]
        asked = [(name, question) for name in SETS for question in read(f"{name}/{split}.jsonl")]
        self.sets, self.test = np.array([n for n, _ in asked]), [question for _, question in asked]
        self.sources, self.kept = sources, kept

    def row(self, name: str, wins: Iterable[bool], among: Sequence[bool] | bool = True) -> None:
        won = np.fromiter(wins, bool)
        parts = [won[(self.sets == name) & np.array(among)] for name in SETS]
        cells = [f"{part.mean():.3f} ({len(part)})" if len(part) else "" for part in parts]
        print("", name, *cells, "", sep=" | ", flush=True)

    async def instances(self, model: Delft, lacking: str = "") -> list[Lessons]:
        return [
            [await grounded(self.sources, model, question, lacking) for question in examples]
            for examples in (self.train, self.dev, self.test)
        ]

    def retrain(
        self, name: str, probe: Floats, instances: list[Lessons], weighted: bool = True
    ) -> None:
        torch.manual_seed(0)
        model = Delft(probe)
        if not weighted:
            model.network.layers = torch.nn.ModuleList(Unweighted() for _ in model.network.layers)
        train, dev = (list(filter(None, part)) for part in instances[:2])
        list(fit(answering(model.network), train, dev, epochs=EPOCHS, seed=0))
        self.row(name, network_wins(model, instances[2]))

    async def run(self) -> None:
        (probe,) = await self.sources.embed([PROBE])
        shipped = load(SHIPPED, probe)
        instances = await self.instances(shipped)
        retrieved = [retrieval_wins(self.sources, question) for question in self.test]
        wins = network_wins(shipped, instances[2])
        self.row(
            "Answer among the 50",
            (bool(instance and instance.right.any()) for instance in instances[2]),
        )
        self.row("Retrieval", retrieved)
        self.row("Edge count", map(edge_count_wins, instances[2]))
        self.row("Shipped", wins)
        counts = [len(instance.shown.sources) - 1 if instance else 0 for instance in instances[2]]
        for least, most in ENTITY_COUNTS:
            self.row(
                f"Shipped, {least} to {most} entities", wins, [least <= n <= most for n in counts]
            )

        self.retrain("Whole", probe, instances)
        self.retrain(
            "No graph", probe, [changed(instance, without_graph) for instance in instances], False
        )
        self.retrain("No edge weights", probe, instances, False)
        del instances
        for lacking in ("glosses", "sentences", "pruning"):
            self.retrain(f"No {lacking}", probe, await self.instances(shipped, lacking))

        train, dev = ([e for e in part if not is_held_out(e)] for part in (self.train, self.dev))
        plan, held = Plan(train, dev, EPOCHS, 0, None), list(map(is_held_out, self.test))
        model = await Trainer(plan, self.sources, self.kept, TerminalProgress()).train()
        unseen = [await grounded(self.sources, model, question, "") for question in self.test]
        self.row("Held-out answers: retrieval", retrieved, held)
        self.row("Held-out answers: trained without them", network_wins(model, unseen), held)
        self.row("Held-out answers: shipped", wins, held)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--split", default="test")
    arguments, settings = parser.parse_args(), prepare()
    with connect(settings) as client, closing(Cache(arguments.cache, 60)) as kept:
        sources = Sources(client, Models(settings), settings.delft_embedder, kept)
        await Study(arguments.data, arguments.split, sources, kept).run()


if __name__ == "__main__":
    asyncio.run(main())
