"""Ask question sets with default settings, and report right, wrong and refused.

    python benchmarks/answers.py SHARED OUT SET[:LIMIT]... [--picture FILE]

WIKKG_HOME must hold the collections that answer_sets.py names. A log is resumed.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from answer_sets import Asked, read_set, send
from calibrate import Row, calibration, read_logs, summary

from wikkg import Client
from wikkg_cli.evaluation.coverage import Outcome, plot_errors
from wikkg_cli.launch.connection import connect, prepare

# Sets of more kinds than this are not reported by kind.
MOST_KINDS = 15


def ask(client: Client, asked: Asked) -> Row:
    reply = send(client, asked.request)
    return {
        "question": reply.resolved_question,
        "kind": asked.kind,
        "is_answerable": asked.is_answerable,
        "gold": asked.gold,
        "answer": reply.answer,
        "grade": asked.grade(reply),
        "confidence": reply.confidence,
    }


def grouped(rows: Iterable[Row], field: str) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[field]].append(row)
    return dict(sorted(groups.items()))


def report(logs: dict[str, list[Row]]) -> None:
    for name, rows in logs.items():
        print(name, summary(rows))
        if 1 < len(kinds := grouped(rows, "kind")) <= MOST_KINDS:
            print("".join(f"    {kind} {summary(some)}\n" for kind, some in kinds.items()), end="")
    print(calibration(row for rows in logs.values() for row in rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--picture", type=Path)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    with connect(prepare()) as client:
        for name, _, limit in (it.partition(":") for it in arguments.sets):
            done = len(read_logs(arguments.out).get(name, ()))
            with (arguments.out / f"{name}.jsonl").open("a") as log:
                for asked in read_set(arguments.shared, name)[done : int(limit) if limit else None]:
                    print(json.dumps(ask(client, asked)), file=log, flush=True)
    report(logs := read_logs(arguments.out))
    if arguments.picture:
        curves = {
            name: [Outcome(it["confidence"], it["grade"], it["grade"] != "refused") for it in rows]
            for name, rows in logs.items()
        }
        plot_errors(curves, arguments.picture)


if __name__ == "__main__":
    main()
