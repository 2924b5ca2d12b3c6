"""Measure what `history` does for MTRAG's follow-up turns, and to a change of subject.

    python benchmarks/conversations.py DATA SPLIT

A change of subject is a conversation's first question, asked after another conversation.
"""

import argparse
import gzip
import json
from pathlib import Path
from statistics import fmean
from typing import Any

from wikkg import Client, document
from wikkg_cli.launch.connection import connect, prepare

DEPTH = 5


def recall(client: Client, name: str, turn: dict[str, Any], text: str, history: Any = ()) -> float:
    earlier = [(it["role"], it["text"]) for it in history]
    hits = client.search(text, collection=name, top_k=DEPTH, history=earlier).hits
    found = {hit.document_id for hit in hits}
    return len(found.intersection(turn["documents"])) / len(turn["documents"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("split")
    arguments = parser.parse_args()
    folder, name = arguments.data / "answers/mtrag", f"mtrag-{arguments.split}"
    turns = map(json.loads, (folder / f"{arguments.split}.jsonl").read_bytes().splitlines())
    judged = [turn for turn in turns if turn["documents"]]
    later = [turn for turn in judged if turn.get("history")]
    with (
        connect(prepare()) as client,
        gzip.open(folder / f"corpus-{arguments.split}.jsonl.gz") as lines,
    ):
        rows = map(json.loads, lines)
        client.ingest(
            (document(it["_id"], it["text"], title=it["title"]) for it in rows), collection=name
        )
        alone = fmean(recall(client, name, it, it["text"]) for it in later)
        in_context = fmean(recall(client, name, it, it["text"], it["history"]) for it in later)
        print(
            f"Recall@5 of {len(later)} follow-ups: alone {alone:.3f}, with history {in_context:.3f}"
        )
        first = [turn for turn in judged if not turn.get("history")]
        pairs = [
            (it, other) for it in first for other in later[::20] if other["domain"] != it["domain"]
        ]
        alone = fmean(recall(client, name, it, it["text"]) for it, _ in pairs)
        after = fmean(recall(client, name, it, it["text"], other["history"]) for it, other in pairs)
        print(f"Of {len(pairs)} changes of subject: alone {alone:.3f}, with history {after:.3f}")


if __name__ == "__main__":
    main()
