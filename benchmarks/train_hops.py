"""Fit the networks that price hops, on train and dev questions only.

    python benchmarks/train_hops.py DATA

DATA is the test data folder. WIKKG_HOME must hold the collections named in SETS. Each question is
searched with all channels and with BM25 alone. Which passages lead on depends on the weights, so
this starts from the shipped ones; run it again to let the two settle.
"""

import argparse
import asyncio
import json
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import softplus

from wikkg.v1.retriever_pb2 import CHANNEL_BM25, FUSION_UNSPECIFIED
from wikkg_cli.evaluation.datasets import load_dataset
from wikkg_retriever.ingest.encoder import Encoder
from wikkg_retriever.ranking import fusion
from wikkg_retriever.ranking.candidates import Candidates, Query
from wikkg_retriever.ranking.hops.networks import FEATURES, Networks, shipped
from wikkg_retriever.ranking.hops.paths import QUERY, Fan, explore
from wikkg_retriever.stores.embedded import EmbeddedStore
from wikkg_runtime.models import Floats, Models
from wikkg_runtime.settings import load_settings

OUT = Path(__file__).parents[1] / "services/retriever/wikkg_retriever/ranking/hops/weights.json"
# Collection, split, how many questions, and what each counts. NQ and SciFact teach when not to hop.
SETS = [
    ("hotpotqa", "dev", 100, 2.0),
    ("hotpotqa-untitled", "dev", 100, 1.5),
    ("musique", "train", 100, 2.0),
    ("2wiki", "train", 250, 0.6),
    ("musique-untitled", "train", 100, 2.0),
    ("2wiki-untitled", "train", 250, 1.0),
    ("nq", "dev", 300, 4.0),
    ("scifact", "train", 200, 4.0),
]
LEXICAL_SHARE = 0.3
HIDDEN, EPOCHS, BATCH, DECAY = 16, 15, 48, 7e-4
HOPS = 3


class Links(NamedTuple):
    features: torch.Tensor
    sources: torch.Tensor
    targets: torch.Tensor


@dataclass(frozen=True)
class Example:
    """One search: each passage's fused score and document, and which documents are gold."""

    collection: str
    text: str
    weight: float
    fused: Floats
    documents: NDArray[np.intp]
    gold: NDArray[np.bool_]
    gold_count: int
    fans: Sequence[Fan]


class Batch:
    """Several searches as one graph."""

    def __init__(self, examples: Sequence[Example]) -> None:
        passages = np.cumsum([0, *(len(example.fused) for example in examples)])
        documents = np.cumsum([0, *(len(example.gold) for example in examples)])
        self.fused = joined(example.fused for example in examples)
        self.documents = joined(
            example.documents + documents[i] for i, example in enumerate(examples)
        )
        self.gold = joined(example.gold for example in examples)
        self.searches = joined(np.full(len(example.gold), i) for i, example in enumerate(examples))
        self.weights = torch.tensor([example.weight / example.gold_count for example in examples])
        fans = [(fan, passages[i]) for i, example in enumerate(examples) for fan in example.fans]
        self.entries, self.links = (
            Links(
                joined(fan.features for fan, _ in kind),
                joined(np.full(len(fan.targets), fan.source + first) for fan, first in kind),
                joined(np.add(fan.targets, first) for fan, first in kind),
            )
            for kind in (
                [f for f in fans if f[0].source == QUERY],
                [f for f in fans if f[0].source != QUERY],
            )
        )


def joined(arrays: Iterable[NDArray[Any]]) -> torch.Tensor:
    return torch.tensor(np.concatenate(list(arrays)))


async def gather(data: Path, networks: Networks) -> list[Example]:
    settings = load_settings()
    store, models = EmbeddedStore(settings.home / "retriever.sqlite", 10), Models(settings)
    examples = []
    for name, split, count, weight in SETS:
        dataset = load_dataset(
            str(data / "beir" / name.removesuffix("-untitled")), settings, split=split
        )
        encoder = await Encoder.load(models, store.encoders(name))
        for question in dataset.questions[:count]:
            (query,) = await encoder.queries([question.text])
            gold = {id for id, grade in dataset.qrels[question.id].items() if grade > 0}
            lexical = {CHANNEL_BM25: query[CHANNEL_BM25]}, LEXICAL_SHARE
            full = [(query, 1.0)] if len(query) > 1 else []
            for encoded, share in [*full, lexical]:
                with store.view(name, ()) as view:
                    candidates = Candidates(
                        view, Query(encoded), fusion.SCHEMES[FUSION_UNSPECIFIED].weights(encoded)
                    )
                    fans = explore(candidates, [question.text], networks)
                ids, documents = np.unique(
                    [ref.document_id for ref in candidates.refs], return_inverse=True
                )
                examples.append(
                    Example(
                        name if share == 1 else f"{name}, BM25",
                        question.text,
                        weight * share,
                        candidates.fused.total,
                        documents,
                        np.isin(ids, list(gold)),
                        len(gold),
                        [replace(fan, links=()) for fan in fans],
                    )
                )
    return examples


class Ranker(torch.nn.Module):
    """The paths of `relax`, differentiable."""

    def __init__(self, entry_width: int, link_width: int) -> None:
        super().__init__()
        self.entry_bonus, self.link_cost = (
            torch.nn.Sequential(
                torch.nn.Linear(n, HIDDEN), torch.nn.Tanh(), torch.nn.Linear(HIDDEN, 1)
            )
            for n in (entry_width, link_width)
        )
        self.log_scale = torch.nn.Parameter(torch.tensor(2.7))

    def forward(self, batch: Batch) -> torch.Tensor:
        """Return each document's score."""
        scores = batch.fused * self.log_scale.exp()
        features, _, targets = batch.entries
        bonus = softplus(4 * self.entry_bonus(features)[:, 0])
        scores = scores.scatter_reduce(0, targets, scores[targets] + bonus, "amax")
        features, sources, targets = batch.links
        cost = softplus(4 * self.link_cost(features)[:, 0] + 4)
        for _ in range(HOPS):
            scores = scores.scatter_reduce(0, targets, scores[sources] - cost, "amax")
        return torch.zeros(batch.gold.shape).scatter_reduce(0, batch.documents, scores, "amax")

    def saved(self) -> dict[str, dict[str, object]]:
        def plain(tensor: torch.Tensor) -> object:
            return tensor.detach().double().round(decimals=4).tolist()

        layers = {
            name: dict(getattr(self, name).named_parameters())
            for name in ("entry_bonus", "link_cost")
        }
        return {
            name: {
                "hidden": dict(zip(FEATURES[name], map(plain, layer["0.weight"].T), strict=True)),
                "hidden_bias": plain(layer["0.bias"]),
                "output": plain(4 * layer["2.weight"][0]),
                "output_bias": plain(4 * layer["2.bias"][0] + 4 * (name == "link_cost")),
                "scale": plain(self.log_scale.exp()),
            }
            for name, layer in layers.items()
        }


def loss(scores: torch.Tensor, batch: Batch) -> torch.Tensor:
    """Each gold document against all the others, with a tail that forgives hopeless ones."""
    odds = scores.double().exp() * ~batch.gold
    rivals = odds.new_ones(len(batch.weights)).index_add(0, batch.searches, odds).log()
    searches = batch.searches[batch.gold]
    behind = softplus(rivals[searches] - scores[batch.gold])
    return (batch.weights[searches] * 4 * torch.log1p(behind / 4)).sum() / len(batch.weights)


def fit(examples: Sequence[Example], seed: int = 0) -> Ranker:
    torch.manual_seed(seed)
    shuffler = random.Random(seed)
    shuffled, count = shuffler.sample(examples, len(examples)), len(examples) // BATCH
    batches = [Batch(shuffled[index::count]) for index in range(count)]
    ranker = Ranker(batches[0].entries.features.shape[1], batches[0].links.features.shape[1])
    matrices = [value for name, value in ranker.named_parameters() if name.endswith("weight")]
    optimiser = torch.optim.Adam(ranker.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.03, total_steps=EPOCHS * count)
    for _ in range(EPOCHS):
        for batch in shuffler.sample(batches, count):
            penalty = DECAY * sum(matrix.square().sum() for matrix in matrices)
            optimiser.zero_grad()
            torch.autograd.backward(loss(ranker(batch), batch) + penalty)
            optimiser.step()
            schedule.step()
    return ranker


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    examples = asyncio.run(gather(parser.parse_args().data, shipped()))
    OUT.write_text(json.dumps(fit(examples).saved()) + "\n")


if __name__ == "__main__":
    main()
