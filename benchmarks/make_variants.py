"""Derive BEIR folders: documents without titles, BM25's passages for TREC, and aliased questions.

    python benchmarks/make_variants.py DATA OUT

DATA is the test data folder. WIKKG_HOME must hold its Wikidata slice.

For the aliases, a question is taken if it holds a gold document's title that names just one item.
The title is swapped for the item's first alias that shares no word with it and is not in the
document.
"""

import argparse
import gzip
import json
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from wikkg_cli.evaluation.trec import read_qrels, read_run
from wikkg_kg.sqlite import SqliteGraph
from wikkg_runtime.settings import load_settings
from wikkg_runtime.text.words import STOPWORDS, name_key, words


def read(path: Path) -> list[Any]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        return [json.loads(line) for line in lines]


def write(path: Path, records: Iterable[Any]) -> None:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def start_folder(source: Path, target: Path) -> None:
    (target / "qrels").mkdir(parents=True, exist_ok=True)
    for path in source.glob("qrels/*.tsv"):
        shutil.copyfile(path, target / "qrels" / path.name)


def swapped(source: Path, graph: SqliteGraph) -> Iterator[Any]:
    documents = {record["_id"]: record for record in read(source / "corpus.jsonl.gz")}
    qrels = {q: gold for path in source.glob("qrels/*.tsv") for q, gold in read_qrels(path).items()}
    for query in read(source / "queries.jsonl"):
        for document in (documents[id] for id in qrels.get(query["_id"], ())):
            title = document["title"]
            found = re.search(rf"\b{re.escape(title)}\b", query["text"], re.IGNORECASE)
            items = graph.lookup([title], 2).get(title, [])
            if not found or len(items) != 1:
                continue
            aliases = [
                alias
                for alias in items[0].aliases
                if re.fullmatch(r"[ -~]{4,}", alias)
                and not (set(words(alias)) & set(words(title))) - STOPWORDS
                and f" {name_key(alias)} " not in f" {name_key(document['text'])} "
            ]
            if aliases:
                alias = aliases[0].lower() if query["text"].islower() else aliases[0]
                yield query | {"text": query["text"].replace(found[0], alias, 1)}
                break


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    beir, out = arguments.data / "beir", arguments.out

    for name in ("hotpotqa", "2wiki", "musique"):
        start_folder(beir / name, untitled := out / f"{name}-untitled")
        shutil.copyfile(beir / name / "queries.jsonl", untitled / "queries.jsonl")
        documents = read(beir / name / "corpus.jsonl.gz")
        write(untitled / "corpus.jsonl", (document | {"title": ""} for document in documents))

    for name in ("trec-dl-2019", "trec-dl-2020"):
        start_folder(beir / name, pool := out / name)
        shutil.copyfile(beir / name / "queries.jsonl", pool / "queries.jsonl")
        ranked = set().union(*read_run(beir / name / "runs/bm25.top100.trec").values())
        documents = read(beir / name / "corpus.jsonl.gz")
        write(
            pool / "corpus.jsonl", (document for document in documents if document["_id"] in ranked)
        )

    graph = SqliteGraph(load_settings().home / "kg.sqlite", 10)
    for name in ("nq", "hotpotqa", "2wiki", "musique"):
        start_folder(beir / name, aliased := out / f"{name}-alias")
        write(aliased / "queries.jsonl", swapped(beir / name, graph))
        shutil.copyfile(beir / name / "corpus.jsonl.gz", aliased / "corpus.jsonl.gz")


if __name__ == "__main__":
    main()
