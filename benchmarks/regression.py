"""Record the replies to 200 questions, or check that they are still the same.

    python benchmarks/regression.py DATA LOG

It is for a change that should move no ranking and no answer. The first run writes LOG, and later
ones compare with it. WIKKG_HOME must hold the Wikidata slice, and the collections nq, hotpotqa and
wikispeedia. Use one machine and one number of threads, since both move a score's last digits.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from situations import situation

from wikkg import Client, to_dict
from wikkg_cli.launch.connection import connect, prepare

# A set, how many of its questions, and how they are asked.
RUNS: list[tuple[str, int, dict[str, Any]]] = [
    ("nq-dev", 80, {}),
    ("hotpotqa-dev", 50, {}),
    ("qblink-dev", 20, {}),
    ("triviaqa-dev", 20, {}),
    ("triviaqa-dev", 5, {"answerer": "delft"}),
    ("hotpotqa-dev", 5, {"channels": ["bm25"], "always_answer": True}),
    *(("nq-dev", 5, {"pipeline": name}) for name in ("paper", "rag", "hyde", "replug")),
]


def replies(client: Client, data: Path) -> Iterator[dict[str, Any]]:
    for name, count, options in RUNS:
        asked = situation(data, name)
        for question in asked.questions[:count]:
            reply = to_dict(client.ask(question.text, collection=asked.collection, **options))
            del reply["trace_id"], reply["explanation"]["times"]
            yield {"question": question.text, "options": options, **reply}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("log", type=Path)
    arguments = parser.parse_args()
    with connect(prepare()) as client:
        got = list(replies(client, arguments.data))
    if not arguments.log.exists():
        arguments.log.write_text(json.dumps(got))
        return
    pairs = zip(json.loads(arguments.log.read_text()), got, strict=True)
    changed = [(old, new) for old, new in pairs if old != new]
    for old, new in changed:
        fields = [field for field in old | new if old.get(field) != new.get(field)]
        print(f"{new['question']} {new['options']}: {', '.join(fields)}")
    print(f"{len(got) - len(changed)} of {len(got)} replies are the same.")
    sys.exit(bool(changed))


if __name__ == "__main__":
    main()
