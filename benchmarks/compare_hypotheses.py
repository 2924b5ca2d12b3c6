"""Show how well each NLI hypothesis tells a mention's right sense from its wrong ones.

    python benchmarks/compare_hypotheses.py DATA

DATA is the test data folder. WIKKG_HOME must hold its Wikidata slice. Only the training rows of
Mintaka are read.
"""

import argparse
import asyncio
from pathlib import Path

import numpy as np

from wikkg_cli.evaluation.questions import read_questions
from wikkg_kg.sqlite import SqliteGraph
from wikkg_linker.spans import Text, candidates, spans
from wikkg_runtime.models import Models
from wikkg_runtime.settings import load_settings

TRAINING_ROWS = 500
HYPOTHESES = (
    "{name} is {what}.",
    "This is about {what}.",
    "The {name} in this question is a {what}.",
)
THRESHOLDS = (0.5, 0.9, 0.99)


async def compare(path: Path) -> None:
    settings = load_settings()
    graph, model = SqliteGraph(settings.home / "kg.sqlite", 10), await Models(settings).nli()
    cases = []
    for question in read_questions(path)[:TRAINING_ROWS]:
        text, gold = Text(question.text), set(question.entities or ())
        found = graph.lookup([name for span in spans(text) for name in span.names()], 3)
        for candidate in candidates(text, found):
            senses = [item for item in candidate.items if item.description]
            if len(senses) > 1 and gold & {item.id for item in senses}:
                cases += [
                    (text.text, candidate.span.text, i.description, i.id in gold) for i in senses
                ]
    right = np.array([case[-1] for case in cases])
    print(f"{right.sum()} right senses, {(~right).sum()} wrong. Share dropped, right / wrong:")
    for hypothesis in HYPOTHESES:
        pairs = [(query, hypothesis.format(name=name, what=what)) for query, name, what, _ in cases]
        contradiction = np.array([verdict.contradiction for verdict in await model.judge(pairs)])
        for threshold in THRESHOLDS:
            dropped = contradiction > threshold
            shares = f"{dropped[right].mean():.2f} / {dropped[~right].mean():.2f}"
            print(f"{shares}  over {threshold}: {hypothesis}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    asyncio.run(compare(parser.parse_args().data / "wikidata/linking/mintaka-dev.jsonl"))
