"""Measure the two simple baselines that the hops and the linker are compared with.

    python benchmarks/baselines.py DATA

DATA is the test data folder. WIKKG_HOME must hold its Wikidata slice and the three collections.
"""

import argparse
import asyncio
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from wikkg import Client
from wikkg.v1.kg_pb2 import Item
from wikkg_cli.evaluation import measures
from wikkg_cli.evaluation.comparison import estimate
from wikkg_cli.evaluation.datasets import load_dataset
from wikkg_cli.evaluation.questions import Question, read_questions
from wikkg_cli.evaluation.runner import Reply
from wikkg_cli.launch.connection import connect, prepare
from wikkg_kg.sqlite import SqliteGraph
from wikkg_linker.context import gloss
from wikkg_linker.similarity import Similarities
from wikkg_linker.spans import Span, Text, spans
from wikkg_runtime.models import CachedEmbedder, Models
from wikkg_runtime.settings import Settings
from wikkg_runtime.text.words import name_key

HOP_WEIGHTS = (0.3, 0.6, 1.0)
SIMILARITY_WEIGHT = 10
MINTAKA_TRAINING_ROWS = 500


def title_hop(
    client: Client, name: str, titles: dict[str, str], text: str
) -> dict[float, list[str]]:
    """Lift the documents whose title is in the question or in the top five hits, rare ones most."""
    hits = client.search(text, collection=name, top_k=100, expand=False, hop=False).hits
    sources = [(f" {name_key(text)} ", "", 1.0)]
    sources += [(f" {name_key(hit.text)} ", hit.document_id, hit.score) for hit in hits[:5]]
    namesakes, lifts = Counter(titles.values()), dict[str, float]()
    for id, title in titles.items():
        if named := [score for said, source, score in sources if title in said and source != id]:
            lifts[id] = max(named) * min(1, len(title.split()) / 2) / namesakes[title]
    for hit in hits:  # the reverse link, at half weight
        for top in hits[:5]:
            if hit is not top and titles[top.document_id] in f" {name_key(hit.text)} ":
                lifts[hit.document_id] = max(lifts.get(hit.document_id, 0), top.score / 2)
    scores = {hit.document_id: hit.score for hit in hits}
    return {
        weight: sorted(
            scores | lifts, key=lambda id: -scores.get(id, 0) - weight * lifts.get(id, 0)
        )
        for weight in HOP_WEIGHTS
    }


def measure_title_hop(client: Client, settings: Settings, folder: Path) -> None:
    dataset = load_dataset(str(folder), settings)
    documents = client.list_documents(collection=folder.name)
    titles = {
        document.id: f" {name_key(document.title.partition(' (')[0])} " for document in documents
    }
    runs = {q.id: title_hop(client, folder.name, titles, q.text) for q in dataset.questions}
    for weight in HOP_WEIGHTS:
        replies = [Reply(id, documents=run[weight][:5]) for id, run in runs.items()]
        scores = measures.ranking_scores(measures.parse_measures(["R@5"]), dataset.qrels, replies)
        print(
            folder.name, f"title hop at {weight}, R@5:", estimate([*scores["R@5"].values()], None)
        )


async def longest_match(
    graph: SqliteGraph, similarities: Similarities, question: Question
) -> Reply:
    """Link every longest name, to the sense with the best popularity and similarity."""
    text = Text(question.text)
    found = graph.lookup([span.key for span in spans(text)], 10)
    chosen: list[Span] = []
    for span in sorted(spans(text), key=lambda span: -len(span.words)):
        if span.key in found and not any(map(span.overlaps, chosen)):
            chosen.append(span)
    cosines = await similarities.of([(text.text, gloss(i)) for s in chosen for i in found[s.key]])

    def ordered(items: Sequence[Item]) -> list[str]:
        def merit(item: Item) -> float:
            prior = math.log1p(len(item.aliases) + len(item.edges)) + bool(item.wikipedia_title)
            return prior + SIMILARITY_WEIGHT * cosines[text.text, gloss(item)]

        return [item.id for item in sorted(items, key=merit, reverse=True)]

    senses = [ordered(found[span.key]) for span in chosen]
    return Reply(question.id, names=[sense[0] for sense in senses], senses=senses)


async def measure_linking(settings: Settings, path: Path) -> None:
    graph, similarities = (
        SqliteGraph(settings.home / "kg.sqlite", 10),
        Similarities(CachedEmbedder(Models(settings))),
    )
    questions = read_questions(path)[MINTAKA_TRAINING_ROWS:]
    replies = [await longest_match(graph, similarities, question) for question in questions]
    print("Mintaka, longest match:", measures.linking_scores(questions, replies))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, settings = parser.parse_args().data, prepare()
    with connect(settings) as client:
        for name in ("hotpotqa", "2wiki", "musique"):
            measure_title_hop(client, settings, data / "beir" / name)
    asyncio.run(measure_linking(settings, data / "wikidata/linking/mintaka-dev.jsonl"))


if __name__ == "__main__":
    main()
