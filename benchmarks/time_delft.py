"""Time DELFT against the reader on ten passages, and measure the reasoner's memory.

    python benchmarks/time_delft.py DATA

WIKKG_HOME must hold the collection wikispeedia. The reasoner runs in a process of its own.
"""

import argparse
import resource
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from wikkg import Client
from wikkg_cli.evaluation.questions import read_questions
from wikkg_cli.launch.connection import prepare
from wikkg_cli.launch.mesh import SERVICES, in_background

QUESTIONS_A_SET = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder, times = parser.parse_args().data / "factoid", defaultdict(list)
    sets = [
        read_questions(folder / name / "test.jsonl") for name in ("qblink", "qanta", "triviaqa")
    ]
    first, *questions = [question.text for some in sets for question in some[: QUESTIONS_A_SET + 1]]
    with (
        in_background(prepare(), set(SERVICES) - {"reasoner"}) as mesh,
        Client(mesh.addresses["gateway"]) as client,
        subprocess.Popen([sys.executable, "-m", "wikkg_cli", "serve", "reasoner"]) as reasoner,
    ):
        try:
            while client.ask(first, collection="wikispeedia", answerer="delft").degraded:
                assert reasoner.poll() is None
            for text in questions:
                reasoned = client.ask(text, collection="wikispeedia", answerer="delft")
                read = client.ask(text, collection="wikispeedia", pipeline="paper")
                for stage, reply in (("reasoner", reasoned), ("generator", read)):
                    took = {timing.stage: timing.elapsed for timing in reply.explanation.times}
                    times[stage].append(took[stage].ToMilliseconds())
        finally:
            reasoner.terminate()
    for stage, seconds in times.items():
        print(stage, "p50 and p95:", np.percentile(seconds, [50, 95]).round(), "ms")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    print(f"The reasoner's peak memory: {peak:.2f} GB")


if __name__ == "__main__":
    main()
