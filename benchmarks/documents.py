"""Measure how often search finds the right page, document or row in real files.

    python benchmarks/documents.py SHARED [SET...]

SHARED is the folder that holds the test data's data/, office/ and cases/. Each set is indexed into
WIKKG_HOME, under its own name, unless it is there. Misses go to standard error with --misses.
"""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from timing import table

from wikkg import Client
from wikkg.v1.retriever_pb2 import Hit
from wikkg_cli.index.folders import index
from wikkg_cli.index.run import IndexOptions
from wikkg_cli.launch.connection import connect, prepare

Check = dict[str, Any]
# What was measured, of which question, whether it held, and what was found.
Outcome = tuple[str, str, bool, object]

SETS = ["mmlongbench-dev", "mmlongbench-test", "clinic", "works", "council", "cases"]


def read_lines(path: Path) -> list[Check]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def ensure(client: Client, name: str, *folders: Path) -> None:
    if name not in {collection.name for collection in client.list_collections()}:
        index(client, prepare(), folders, IndexOptions(name))


def long_pdfs(client: Client, shared: Path, name: str) -> Iterator[Outcome]:
    folder, split = shared / "data/answers/mmlongbench", name.partition("-")[2]
    ensure(client, name, folder / "files" / split)
    for question in read_lines(folder / f"{split}.jsonl"):
        if question["answers"] and question.get("page"):
            ids = [f"{split}/{id}" for id in question["scope"]]
            reply = client.search(question["text"], collection=name, document_ids=ids, top_k=5)
            pages = [passage.place.page for passage in reply.passages]
            kind = "figures" if question["kind"] == "visual" else "text and tables"
            found = not set(pages).isdisjoint(question["page"])
            yield (
                f"gold page in 5 passages, {kind}",
                question["text"],
                found,
                (question["page"], pages),
            )


def office(client: Client, shared: Path, name: str) -> Iterator[Outcome]:
    ensure(client, name, shared / "office" / name)
    for check in read_lines(shared / "office/checks.jsonl"):
        if check["case"] == name and check.get("documents") and not check.get("refuse"):
            hits = client.search(check["query"], collection=name, top_k=3).hits
            ids = [hit.document_id.partition("/")[2] for hit in hits]
            found = not set(ids).isdisjoint(check["documents"])
            yield "gold document in 3 hits", check["query"], found, (check["documents"], ids)


def cases(client: Client, shared: Path, name: str) -> Iterator[Outcome]:
    for case, checks in groupby(read_lines(shared / "cases/checks.jsonl"), lambda c: c["case"]):
        ensure(client, case, shared / "cases" / case, shared / "cases/background")
        for check in checks:
            if check["kind"] == "ask" and not check.get("refuse"):
                turns = [
                    turn["text"] for turn in check.get("history", []) if turn["role"] == "user"
                ]
                query = " ".join([*turns, check["query"]])
                (first,) = client.search(query, collection=case, top_k=1).passages
                found = holds(first, check)
                yield "evidence in the first passage", query, found, (first.context, first.text)


def holds(passage: Hit, check: Check) -> bool:
    """In a row, it must stand in a cell that is named by its column."""
    cells = [cell for cell in passage.text.split("; ") if ": " in cell]
    texts = cells if passage.HasField("table") else [passage.text]
    is_there = all(any(re.search(must, text, re.I) for text in texts) for must in check["must"])
    return is_there and any(
        check.get("page", place.page) == place.page and check.get("heading", "") in place.heading
        for place in passage.locations or [passage.place]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--misses", action="store_true")
    arguments, rows = parser.parse_args(), []
    with connect(prepare()) as client:
        for name in arguments.sets:
            measure = {"cases": cases, "mmlongbench": long_pdfs}.get(name.partition("-")[0], office)
            outcomes = sorted(
                measure(client, arguments.shared, name), key=lambda outcome: outcome[0]
            )
            for what, group in groupby(outcomes, lambda outcome: outcome[0]):
                held = [found for _, _, found, _ in group]
                rows.append(
                    (name, what, f"{sum(held)} of {len(held)}", f"{sum(held) / len(held):.3f}")
                )
            for _, question, found, got in outcomes:
                if arguments.misses and not found:
                    print(name, question, got, file=sys.stderr)
    table(["Set", "Measure", "Count", "Share"], rows)


if __name__ == "__main__":
    main()
