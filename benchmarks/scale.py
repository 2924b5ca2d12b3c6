"""Measures how indexing time, memory and search grow, and search while indexing goes on.

    python benchmarks/scale.py DATA OUT [PART...]

The parts are words, vectors, graph and busy. vectors and busy use the collection that
`speed.py DATA OUT indexing` left in OUT. It needs Linux and an idle machine.
"""

import gzip
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path

from timing import (
    WIKKG,
    environment,
    judged_questions,
    percentiles,
    read_records,
    serving,
    table,
    timed,
    wikkg,
    write_records,
)

from wikkg import Client
from wikkg.v1.collection_pb2 import EncodedPart

_QUERIES, _BUSY_SECONDS = 150, 30
# The copies of the slice have ids this far apart.
_ID_STEP = 200_000_000


class Benchmark:
    def __init__(self, data: Path, out: Path) -> None:
        self.data, self.out, self.encoded = data, out, out / "2/home"
        self.queries = [question.text for question in judged_questions(data / "beir/nq")[0]]
        out.mkdir(parents=True, exist_ok=True)

    def _new_home(self) -> Path:
        shutil.rmtree(home := self.out / "scale-home", ignore_errors=True)
        return home

    def _searches(self, client: Client) -> list[str]:
        client.search("warm")
        queries = self.queries[:_QUERIES]
        hybrid = partial(client.search, expand=False, hop=False)
        return [percentiles(timed(call, queries)[0]) for call in (hybrid, client.search)]

    def words(self) -> None:
        articles, rows = read_records(self.data / "wikispeedia/articles.jsonl.gz"), []
        for step in (10, 1):
            records = [
                {key: article[key] for key in ("_id", "title", "text")} for article in articles
            ]
            corpus, home = (
                write_records(self.out / "corpus.jsonl", records[::step]),
                self._new_home(),
            )
            ran = wikkg(home, "index", corpus, "--dense", "none")
            once = wikkg(home, "search", self.queries[0])
            with serving(home) as served:
                size = served.client.get_collection("default").passages
                costs = f"{ran.seconds:.0f} s", f"{ran.peak_gb:.2f} GB", f"{once.peak_gb:.2f} GB"
                rows.append(
                    [f"{size:,}", *costs, f"{once.seconds:.1f} s", *self._searches(served.client)]
                )
        header = [
            "Wikispeedia's passages",
            "Indexing",
            "Its peak",
            "A search's peak",
            "A one-off search",
        ]
        table([*header, "BM25", "Default"], rows)

    def vectors(self) -> None:
        """The same passages and vectors are stored again and again, under new ids."""
        with serving(self.encoded) as served:
            encoders = served.client.get_collection("default").encoders
            parts = list(served.client.export_documents("default"))
        rows = []
        for size in (10_000, 100_000):
            with serving(home := self._new_home()) as served:
                began = time.perf_counter()
                for _ in served.client.import_documents(
                    "default", encoders, _repeated(parts, size)
                ):
                    pass
                stored = f"{time.perf_counter() - began:.0f} s"
                searches = self._searches(served.client)
            disk = f"{(home / 'retriever.sqlite').stat().st_size / 1e9:.2f} GB"
            once = wikkg(home, "search", self.queries[0])
            rows.append([f"{size:,}", stored, disk, f"{once.peak_gb:.2f} GB", *searches])
        table(
            ["Passages with vectors", "Storing", "Disk", "A search's peak", "Hybrid", "Default"],
            rows,
        )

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

    def busy(self) -> None:
        home = shutil.copytree(self.encoded, self._new_home())
        articles = self.data / "wikispeedia/articles.jsonl.gz"
        with serving(home) as served:
            # Each situation has questions of its own, so that none finds the caches filled.
            queries = iter(self.queries)
            rows = [["Idle", *self._for_a_while(served.client, queries), ""]]
            for name, dense in (("ColBERT", ()), ("words", ("--dense", "none"))):
                command = [*WIKKG, "index", str(articles), "-c", name, *dense]
                with subprocess.Popen(command, env=environment(home)) as job:
                    while name not in [
                        collection.name for collection in served.client.list_collections()
                    ]:
                        time.sleep(0.1)
                    searches = self._for_a_while(served.client, queries)
                    done = served.client.get_collection(name).passages
                    if job.poll() is not None:
                        sys.exit("Indexing ended before the searches did.")
                    job.terminate()
                rows.append([f"Indexing {name}", *searches, f"{done / _BUSY_SECONDS:.0f}/s"])
        table(["The server is", "Hybrid", "Default", "Passages indexed meanwhile"], rows)

    def _for_a_while(self, client: Client, queries: Iterator[str]) -> list[str]:
        """A search is sent a fifth of a second after each reply."""
        measured = []
        for call in (partial(client.search, expand=False, hop=False), client.search):
            end, times = time.monotonic() + _BUSY_SECONDS / 2, []
            while time.monotonic() < end:
                times += timed(call, [next(queries)])[0]
                time.sleep(0.2)
            measured.append(percentiles(times))
        return measured


def _repeated(parts: Sequence[EncodedPart], passages: int) -> Iterator[EncodedPart]:
    for number, part in enumerate(cycle(parts)):
        copy = EncodedPart()
        copy.CopyFrom(part)
        copy.document.id = str(number)
        for ordinal, passage in enumerate(copy.passages):
            passage.passage.id = f"{number}#{ordinal}"
        yield copy
        if (passages := passages - len(copy.passages)) <= 0:
            return


if __name__ == "__main__":
    benchmark = Benchmark(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
    for part in sys.argv[3:] or ("words", "vectors", "graph", "busy"):
        getattr(benchmark, part)()
