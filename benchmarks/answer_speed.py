"""Time the same questions on two running gateways, by turns, and give their ratio.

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("addresses", nargs=2)
    parser.add_argument("sets", nargs="+")
    arguments = parser.parse_args()
    with Client(arguments.addresses[0]) as ours, Client(arguments.addresses[1]) as theirs:
        for name, _, limit in (it.partition(":") for it in arguments.sets):
            asked = read_set(arguments.shared, name)[: int(limit) if limit else None]
            seconds = defaultdict[Client, list[float]](list)
            # The first turn loads the models, and is not counted.
            for request in (it.request for it in asked[-1:] + asked if not it.request.history):
                for client in (ours, theirs):
                    began = time.perf_counter()
                    send(client, request)
                    seconds[client].append(time.perf_counter() - began)
            new, old = (np.percentile(seconds[it][1:], [50, 95]).round(2) for it in (ours, theirs))
            size = len(seconds[ours]) - 1
            print(f"{name} ({size}): p50 and p95 {new} s against {old} s: {(new / old).round(2)}")


if __name__ == "__main__":
    main()
