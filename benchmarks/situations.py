"""Asks questions that a collection does and does not answer, and keeps the replies.

    python benchmarks/situations.py DATA OUT SITUATION:ANSWERER[:LIMIT]...

WIKKG_HOME must hold the collections. Every question is asked with `always_answer`, and its reply
says whether it would have been withheld. A log is resumed.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from wikkg import Client, SearchOptions
from wikkg_cli.evaluation.measures import normalise_answer, token_f1
from wikkg_cli.evaluation.questions import Question, read_questions
from wikkg_cli.evaluation.trec import read_qrels
from wikkg_cli.launch.connection import connect, prepare
from wikkg_cli.terminal import meter

Row = dict[str, Any]


class Situation(NamedTuple):
    """Its name is SET-SPLIT, and then `-without` for no gold documents or `-of-COLLECTION`."""

    collection: str
    questions: list[Question]
    hidden: dict[str, list[str]]


def situation(data: Path, name: str) -> Situation:
    name, _, elsewhere = name.partition("-of-")
    source, _, split = name.removesuffix("-without").rpartition("-")
    if (folder := data / "factoid" / source).exists():
        collection, questions = "wikispeedia", read_questions(folder / f"{split}.jsonl")
        gold = {question.id: [question.answers[0].replace(" ", "_")] for question in questions}
    else:
        folder, collection = data / "beir" / source, source
        questions = read_questions(folder / "queries.jsonl")
        if split == "unanswerable":
            judged = read_qrels(folder / "qrels/test.tsv")
            return Situation(
                source, [question for question in questions if question.id not in judged], {}
            )
        gold = {id: [*found] for id, found in read_qrels(folder / f"qrels/{split}.tsv").items()}
        # The last first: NQ's first dev questions train DELFT.
        questions = [question for question in questions if question.id in gold][
            :: -1 if split == "dev" else 1
        ]
    return Situation(elsewhere or collection, questions, gold if name.endswith("-without") else {})


def read_log(out: Path, name: str, answerer: str) -> list[Row]:
    path = out / f"{name}.{answerer}.jsonl"
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


def is_right(row: Row) -> bool:
    return bool(row["f1"] >= 0.5)


def ask_all(client: Client, asked: Situation, answerer: Any) -> Iterator[Row]:
    listed = client.list_documents(collection=asked.collection) if asked.hidden else ()
    every = {document.id for document in listed}
    for question in asked.questions:
        options: SearchOptions = {"collection": asked.collection}
        options["document_ids"] = sorted(every.difference(asked.hidden.get(question.id, ())))
        reply = client.ask(question.text, always_answer=True, answerer=answerer, **options)
        assert not reply.degraded, reply.degraded
        yield {
            "id": question.id,
            "question": question.text,
            "answer": reply.answer,
            "answerer": reply.answerer,
            "exact": normalise_answer(reply.answer) in map(normalise_answer, question.answers),
            "f1": max((token_f1(reply.answer, gold) for gold in question.answers), default=0),
            "confidence": reply.confidence,
            "doubtful": reply.doubtful,
            "features": dict(reply.explanation.support.features),
            "times": {t.stage: t.elapsed.ToMilliseconds() for t in reply.explanation.times},
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("runs", nargs="+")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    with connect(prepare()) as client:
        for run in arguments.runs:
            name, answerer, *limit = run.split(":")
            asked = situation(arguments.data, name)
            done = {row["id"] for row in read_log(arguments.out, name, answerer)}
            some = asked.questions[: int(limit[0]) if limit else None]
            asked = asked._replace(
                questions=[question for question in some if question.id not in done]
            )
            rows = ask_all(client, asked, answerer)
            path = arguments.out / f"{name}.{answerer}.jsonl"
            with path.open("a") as log, meter(run, "questions") as progress:
                for count, row in enumerate(rows, 1):
                    print(json.dumps(row), file=log, flush=True)
                    progress.show(count, count / len(asked.questions))


if __name__ == "__main__":
    main()
