"""Measures how the knowledge graph grows, and how fast a dump is read.

    python benchmarks/graph_scale.py DATA OUT [graph] [dump]

It needs Linux and an idle machine.
"""

import bz2
import gzip
import json
import re
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from timing import (
    judged_questions,
    percentiles,
    run,
    serving,
    table,
    timed,
    wikkg,
)

_QUERIES, _ROUNDS, _DUMP_BYTES = 150, 3, 2_000_000_000
# The copies of the slice have ids this far apart.
_ID_STEP = 200_000_000


class Benchmark:
    def __init__(self, data: Path, out: Path) -> None:
        self.data, self.out = data, out
        self.queries = [question.text for question in judged_questions(data / "beir/nq")[0]]
        out.mkdir(parents=True, exist_ok=True)

    def _new_home(self) -> Path:
        shutil.rmtree(home := self.out / "scale-home", ignore_errors=True)
        return home

    def dump(self) -> None:
        file, size = self._full_size_dump()
        rates: tuple[list[float], list[float]] = [], []
        for _ in range(_ROUNDS):
            shutil.rmtree(self.out / "dump-home", ignore_errors=True)
            ran = wikkg(self.out / "dump-home", "kg", "import", file)
            began = time.perf_counter()
            with gzip.open(file) as content:
                while content.read(1 << 20):
                    pass
            unpacking = min(time.perf_counter() - began, run(["gzip", "-dc", file]).seconds)
            rates[0].append(size / ran.seconds / 1e6)
            rates[1].append(size / unpacking / 1e6)
        shown = (f"{median(rate):.0f} MB/s" for rate in rates)
        table(["Importing a dump", "Unpacking it", "Peak"], [[*shown, f"{ran.peak_gb:.2f} GB"]])

    def _full_size_dump(self) -> tuple[Path, int]:
        """Repeat the real entities under new ids. They are further apart than gzip looks back."""
        samples = self.data / "wikidata/samples"
        entities = json.loads(
            bz2.decompress((samples / "dump/20151109-1000-entities.json.bz2").read_bytes())
        )
        for path in sorted(samples.glob("entitydata/Q*.json")):
            entities += json.loads(path.read_bytes())["entities"].values()
        bodies = [
            json.dumps({k: v for k, v in entity.items() if k != "id"}, separators=(",", ":"))[1:]
            for entity in entities
            if entity["type"] == "item"
        ]
        self.out.mkdir(parents=True, exist_ok=True)
        size, number = 0, 0
        with gzip.open(file := self.out / "dump.json.gz", "wt", compresslevel=6) as lines:
            while size < _DUMP_BYTES:
                number += 1
                size += lines.write(f'{{"id":"Q{number}",{bodies[number % len(bodies)]},\n')
        print(f"The dump has {number:,} entities of {size / number / 1000:.0f} KB on average.\n")
        return file, size

    def graph(self) -> None:
        rows = []
        for copies in (1, 10):
            with gzip.open(dump := self.out / "graph.json.gz", "wt", compresslevel=1) as lines:
                for copy in range(copies):
                    lines.writelines(self._copy_of_slice(copy))
            ran = wikkg(home := self._new_home(), "kg", "import", dump)
            with serving(home) as served:
                size = served.client.get_graph().items
                linking = percentiles(timed(served.client.link, self.queries[:_QUERIES])[0])
            disk = (home / "kg.sqlite").stat().st_size / 1e9
            costs = f"{ran.seconds:.0f} s", f"{ran.peak_gb:.2f} GB", f"{disk:.2f} GB"
            rows.append([f"{size:,}", *costs, linking])
        table(["Items", "Import", "Its peak", "Disk", "Linking"], rows)

    def _copy_of_slice(self, copy: int) -> Iterator[str]:
        """The second copy is of namesakes. In the rest, each name has another word at its end."""
        ids, names = re.compile(r'"Q(\d+)"'), re.compile(r'("(?:value|title)": ?"(?:[^"\\]|\\.)*)"')
        with gzip.open(self.data / "wikidata/slice.json.gz", "rt") as lines:
            for line in lines:
                line = ids.sub(lambda id: f'"Q{int(id[1]) + copy * _ID_STEP}"', line)
                yield names.sub(rf'\1 v{copy}"', line) if copy > 1 else line


if __name__ == "__main__":
    benchmark = Benchmark(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
    for part in sys.argv[3:] or ("graph", "dump"):
        getattr(benchmark, part)()
