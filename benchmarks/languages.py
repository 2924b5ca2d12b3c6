"""Measure search and answers in XQuAD's nine languages, with each paragraph as a document.

    python benchmarks/languages.py DATA SPLIT [--answers] [--fit]

Each collection is made in WIKKG_HOME the first time, and finds its language by itself. An answer is
right if it holds a gold one. Each question is also asked with its paragraph filtered out. --fit
writes the confidence of such answers, and is for the train split.
"""

import argparse
import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from calibrate import fit, save

from wikkg import Client, document
from wikkg_cli.launch.connection import connect, prepare

LANGUAGES = ["en", "de", "es", "ru", "tr", "ar", "hi", "zh", "th"]
# Fewer are asked than searched for, since an answer takes longer.
EVERY_NTH_ANSWERED = 3
# No NLI model checks these answers, so one is given only if it is more likely right than not.
THRESHOLD = 0.5
BY_WORDS = "coverage best_coverage names_missing echo length likelihood"
FORMS = {
    "foreign by words": BY_WORDS,
    "foreign by meaning": f"{BY_WORDS} similarity best_similarity",
}


def indexed(client: Client, data: Path, language: str, split: str) -> str:
    name = f"xquad-{language}-{split}"
    with gzip.open(data / f"answers/xquad-{language}/corpus-{split}.jsonl.gz") as lines:
        paragraphs = [
            document(f"{article['_id']}/{number}", text)
            for article in map(json.loads, lines)
            for number, text in enumerate(article["text"].split("\n\n"))
        ]
    client.ingest(paragraphs, collection=name)
    return name


def questions(data: Path, language: str, split: str) -> Iterator[dict[str, Any]]:
    with (data / f"answers/xquad-{language}/{split}.jsonl").open("rb") as lines:
        for question in map(json.loads, lines):
            yield question | {"gold": f"{question['documents'][0]}/{question['paragraph']}"}


def first_hit_rate(client: Client, name: str, asked: list[dict[str, Any]], **options: Any) -> str:
    found = [client.search(q["text"], collection=name, top_k=1, **options).hits for q in asked]
    pairs = zip(found, asked, strict=True)
    return f"{np.mean([bool(hits) and hits[0].document_id == q['gold'] for hits, q in pairs]):.3f}"


def answers(client: Client, name: str, asked: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    every = [listed.id for listed in client.list_documents(collection=name)]
    for question in asked[::EVERY_NTH_ANSWERED]:
        for ids in ([], [id for id in every if id != question["gold"]]):
            reply = client.ask(
                question["text"], collection=name, document_ids=ids, always_answer=True
            )
            said = "".join(reply.answer.split())
            yield {
                "answerable": not ids,
                "answerer": reply.answerer,
                "given": not reply.doubtful,
                "f1": any("".join(gold.split()) in said for gold in question["answers"]),
                "characters": len(reply.answer),
                "features": dict(reply.explanation.support.features),
            }


def summary(rows: list[dict[str, Any]]) -> str:
    given, right, answerable, length = np.array(
        [[row[key] for key in ("given", "f1", "answerable", "characters")] for row in rows], float
    ).T
    has = answerable == 1
    return (
        f"of {has.sum()}: right {(given * right)[has].mean():.2f}, "
        f"wrong {(given * (1 - right))[has].mean():.2f}, refused {1 - given[has].mean():.2f}, "
        f"median {np.median(length[has]):.0f} characters; "
        f"without the paragraph, refused {1 - given[~has].mean():.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("split")
    parser.add_argument("--answers", action="store_true")
    parser.add_argument("--fit", action="store_true")
    arguments, rows = parser.parse_args(), []
    data, split = arguments.data, arguments.split
    with connect(prepare()) as client:
        for spoken, written in [*zip(LANGUAGES, LANGUAGES, strict=True), ("en", "de")]:
            name = indexed(client, data, written, split)
            asked = list(questions(data, spoken, split))
            if not arguments.fit:
                found = client.get_collection(name).encoders.language or "en"
                rates = [first_hit_rate(client, name, asked, channels=c) for c in (["bm25"], [])]
                print(f"{spoken} of {found} ({len(asked)}): BM25, default", *rates, flush=True)
            if (arguments.answers or arguments.fit) and spoken == written != "en":
                rows += (answered := list(answers(client, name, asked)))
                print(f"{written} answers {summary(answered)}", flush=True)
    if rows:
        print("All answers", summary(rows))
    if arguments.fit:
        rows = [row for row in rows if row["features"]]
        described, right = [row["features"] for row in rows], np.array([row["f1"] for row in rows])
        save(
            {
                form: {"threshold": THRESHOLD, **fit(described, right, names.split())}
                for form, names in FORMS.items()
            }
        )


if __name__ == "__main__":
    main()
