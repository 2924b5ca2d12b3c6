"""Time the same questions on two running gateways, by turns, and give ratios by kind.

    python benchmarks/answer_speed.py SHARED OURS THEIRS SET[:LIMIT]...

OURS and THEIRS are gRPC addresses. Each must hold the collections that answer_sets.py names.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from answer_sets import read_set, send

from wikkg import Client
from wikkg.v1.gateway_pb2 import AskResponse
from wikkg_generator.question import Question


def kind_of(reply: AskResponse) -> str:
    if reply.answerer == "table":
        return "computed" if reply.working else "cell"
    return Question(reply.resolved_question).kind.name.lower()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("addresses", nargs=2)
    parser.add_argument("sets", nargs="+")
    arguments = parser.parse_args()
    pairs = defaultdict[str, list[list[float]]](list)
    with Client(arguments.addresses[0]) as ours, Client(arguments.addresses[1]) as theirs:
        for name, _, limit in (it.partition(":") for it in arguments.sets):
            asked = read_set(arguments.shared, name)[: int(limit) if limit else None]
            # The first loads the models and the index, and is not counted.
            first, *requests = [it.request for it in asked if not it.request.history]
            for client in (ours, theirs):
                send(client, first)
            for request in requests:
                seconds, replies = [], []
                for client in (ours, theirs):
                    began = time.perf_counter()
                    replies.append(send(client, request))
                    seconds.append(time.perf_counter() - began)
                for group in ("all", f"set {name}", f"kind {kind_of(replies[0])}"):
                    pairs[group].append(seconds)
    for group, times in sorted(pairs.items()):
        new, old = np.percentile(times, [50, 95], axis=0).T
        ratios = (new / old).round(2)
        print(f"{group} ({len(times)}): p50, p95 {new.round(2)} s against {old.round(2)}: {ratios}")


if __name__ == "__main__":
    main()
