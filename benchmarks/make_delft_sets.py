"""Write the corpora and questions that DELFT is trained and tuned on.

    python benchmarks/make_delft_sets.py DATA OUT

Wikispeedia keeps its titles and text only. No question of a test split is written.
"""

import argparse
from pathlib import Path
from typing import Any

from make_variants import read, write

from wikkg_cli.evaluation.trec import read_qrels

# NQ has no train split. These many of its dev questions train DELFT, and the rest tune routing.
NQ_TRAIN = 300


def split(folder: Path, name: str) -> list[Any]:
    judged = read_qrels(folder / f"qrels/{name}.tsv")
    return [query for query in read(folder / "queries.jsonl") if query["_id"] in judged]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    beir, out = arguments.data / "beir", arguments.out
    out.mkdir(parents=True, exist_ok=True)

    articles = read(arguments.data / "wikispeedia/articles.jsonl.gz")
    fields = "_id", "title", "text"
    write(
        out / "wikispeedia.jsonl",
        ({name: article[name] for name in fields} for article in articles),
    )
    documents = read(beir / "2wiki/corpus.jsonl.gz")
    write(out / "2wiki-untitled.jsonl", (document | {"title": ""} for document in documents))

    nq = split(beir / "nq", "dev")
    write(out / "nq-train.jsonl", nq[:NQ_TRAIN])
    write(out / "nq-dev.jsonl", nq[NQ_TRAIN:])
    write(out / "hotpotqa-dev.jsonl", split(beir / "hotpotqa", "dev"))
    for name in ("2wiki", "musique"):
        write(out / f"{name}-train.jsonl", split(beir / name, "train"))


if __name__ == "__main__":
    main()
