"""Rebuild the linker's two data files: the lexicon, and the weights of its linear models.

    python benchmarks/train_linker.py DATA

DATA is the test data folder. WIKKG_HOME must hold its Wikidata slice.
"""

import argparse
import asyncio
import gzip
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize

from wikkg.v1.kg_pb2 import Neighbour
from wikkg_kg.sqlite import SqliteGraph
from wikkg_linker.context import fits
from wikkg_linker.mentions import is_proper, name_features, name_model, weigh
from wikkg_linker.senses import sense_features
from wikkg_linker.similarity import Similarities
from wikkg_linker.sources import Graph, Lookup
from wikkg_linker.spans import Candidate, Text, candidates, spans
from wikkg_linker.weights import Features
from wikkg_runtime.models import CachedEmbedder, Models
from wikkg_runtime.settings import load_settings
from wikkg_runtime.text import lexicon
from wikkg_runtime.text.sentences import sentence_spans
from wikkg_runtime.text.words import WORD

OUT = Path(__file__).parents[1] / "services/linker/wikkg_linker/data"
MIN_WORD_COUNT = 5
MINTAKA_TRAINING_ROWS = 500
PENALTY = 0.3

# The options' features, the position of the right one, and how much the example counts.
Choice = tuple[Sequence[Features], int, float]


class Example(NamedTuple):
    text: Text
    found: list[Candidate]
    right: dict[int, int]
    weight: float


class LocalGraph:
    def __init__(self, store: SqliteGraph) -> None:
        self._store = store

    async def lookup(self, names: Sequence[str], limit: int) -> Lookup:
        return Lookup(self._store.lookup(names, limit), self._store.is_empty())

    async def neighbours(
        self, ids: Sequence[str], limit: int, *, outgoing_only: bool = False
    ) -> Sequence[Neighbour]:
        return self._store.neighbours(ids, limit, outgoing_only)


def write_lexicon(articles: Path) -> None:
    lower, capitalised = Counter[str](), Counter[str]()
    with gzip.open(articles) as lines:
        for text in (json.loads(line)["text"] for line in lines):
            for start, end in sentence_spans(text):
                if text[end - 1] == ".":  # headings and lists have capitals that mean nothing
                    for word in WORD.findall(text, start, end)[1:]:
                        (lower if word.islower() else capitalised)[word.lower()] += 1
    kept = [
        w for w, count in lower.items() if count >= MIN_WORD_COUNT and w.isascii() and w.isalpha()
    ]
    rows = [f"{word}\t{lower[word]}\t{capitalised[word]}\n" for word in sorted(kept)]
    Path(lexicon.__file__).with_suffix(".tsv").write_text("".join(rows))


def questions(folder: Path) -> Iterator[tuple[str, list[dict[str, Any]], float]]:
    def rows(name: str) -> list[Any]:
        return [json.loads(line) for line in (folder / f"{name}.jsonl").read_text().splitlines()]

    # Only Mintaka marks every entity in a question, so it counts for more.
    for row in rows("mintaka-dev")[:MINTAKA_TRAINING_ROWS]:
        yield row["text"], row["entities"], 1
        yield row["text"].lower(), row["entities"], 1
    for row in rows("graphquestions-wd-train") + rows("simplequestions-wd-valid"):
        yield row["text"].lower(), row["entities"], 0.3


def gold_candidates(found: Sequence[Candidate], gold: list[dict[str, Any]]) -> dict[int, int]:
    """Map the position of each gold entity's best span to that entity's position in it."""
    chosen = {}
    for entity in gold:
        options = [
            (
                candidate.span.text.lower() == entity.get("mention", "").lower(),
                len(candidate.span.key),
                i,
                j,
            )
            for i, candidate in enumerate(found)
            for j, item in enumerate(candidate.items)
            if item.id == entity["qid"]
        ]
        if options:
            *_, position, sense = max(options)
            chosen[position] = sense
    return chosen


def read_examples(folder: Path, graph: SqliteGraph) -> Iterator[Example]:
    for question, gold, weight in questions(folder):
        text = Text(question)
        names = [name for span in spans(text) for name in span.names()]
        found = candidates(text, graph.lookup(names, 10))
        yield Example(text, found, gold_candidates(found, gold), weight)


def name_choices(examples: Sequence[Example], model: str) -> Iterator[Choice]:
    for text, found, right, weight in examples:
        for index, candidate in enumerate(found if name_model(text) == model else ()):
            named = index in right and (
                is_proper(candidate.items[right[index]]) or text.is_marked(candidate.span.stop - 1)
            )
            features = name_features(candidate, found)
            yield [dict.fromkeys(features, 0), features], named, weight


async def sense_choices(examples: Sequence[Example], graph: Graph) -> list[Choice]:
    similarities = Similarities(CachedEmbedder(Models(load_settings())))
    choices: list[Choice] = []
    for text, found, right, weight in examples:
        for index, candidate in enumerate(weigh(text, found)):
            if index in right and len(candidate.items) > 1:
                fitted = await fits(
                    [(candidate.span, item) for item in candidate.items], graph, similarities
                )
                options = [
                    sense_features(candidate, i, fitted[candidate.span, i.id])
                    for i in candidate.items
                ]
                choices.append((options, right[index], weight))
    return choices


def fit(choices: Sequence[Choice]) -> dict[str, float]:
    """Fit a conditional logit: a softmax over each example's options."""
    names = list(choices[0][0][0])
    rows = np.array(
        [[row[name] for name in names] for options, _, _ in choices for row in options], float
    )
    sizes = [len(options) for options, _, _ in choices]
    starts = np.cumsum([0, *sizes[:-1]])
    right = starts + [position for _, position, _ in choices]
    counts = np.array([weight for _, _, weight in choices])

    def loss(weights: Any) -> tuple[float, Any]:
        logits = rows @ weights
        logs = logits - np.repeat(np.logaddexp.reduceat(logits, starts), sizes)
        gradient = (np.exp(logs) * np.repeat(counts, sizes)) @ rows - counts @ rows[right]
        return PENALTY / 2 * weights @ weights - counts @ logs[right], gradient + PENALTY * weights

    fitted = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return {name: round(float(weight), 3) for name, weight in zip(names, fitted, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    write_lexicon(data / "wikispeedia/articles.jsonl.gz")
    graph = SqliteGraph(load_settings().home / "kg.sqlite", 10)
    examples = list(read_examples(data / "wikidata/linking", graph))
    models = sorted({name_model(example.text) for example in examples})
    weights = {model: fit(list(name_choices(examples, model))) for model in models}
    (OUT / "weights.json").write_text(json.dumps(weights))  # the sense model builds on these
    weights["sense"] = fit(asyncio.run(sense_choices(examples, LocalGraph(graph))))
    (OUT / "weights.json").write_text(json.dumps(weights, indent=2) + "\n")


if __name__ == "__main__":
    main()
