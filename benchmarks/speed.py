"""Runs WikKG and colbert-ai + Pyserini + transformers in turn, on the same data and cores.

    python benchmarks/speed.py DATA OUT [PART...]

The parts are indexing, queries, mesh, start, dump and precision; all but dump need what indexing
left in OUT. It needs Linux, `make install-all`, a JDK 21 and an idle machine.
"""

import bz2
import gzip
import json
import multiprocessing
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

from glued import COLBERT, Glued
from timing import (
    judged_questions,
    peak_gb,
    percentiles,
    read_records,
    run,
    serving,
    table,
    timed,
    wikkg,
    write_records,
)

from wikkg.v1.collection_pb2 import Passage
from wikkg_cli.evaluation import measures
from wikkg_cli.evaluation.questions import Question
from wikkg_cli.evaluation.runner import Reply
from wikkg_runtime.models.hub import locate

_ROUNDS, _SEARCHES, _ASKS = 3, 100, 5
# The last is the collection that is searched.
_CORPUS_SIZES = (200, 200, 1200)
_PRECISION_SEARCHES, _PRECISION_ASKS, _DUMP_BYTES = 400, 200, 2_000_000_000
_HEADER = ["Measure", "WikKG", "Against", "Ratio (range over rounds)"]


def ratio(ours: Sequence[float], theirs: Sequence[float]) -> str:
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    return f"{median(ratios):.2f} ({min(ratios):.2f}–{max(ratios):.2f})"


@cache
def _glued(folder: Path) -> Glued:
    lines = (folder / "corpus.jsonl").read_text().splitlines()
    return Glued(folder, list(map(json.loads, lines)))


def _in_peer(folder: Path, method: str, texts: Sequence[str]) -> tuple[list[float], list[Any]]:
    """This runs in the peers' process, where importing them is not timed."""
    os.dup2(os.open(folder / "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND), 1)
    os.dup2(1, 2)
    call = getattr(_glued(folder), method)
    return timed(call if texts else lambda _: call(), texts or [""])


def _compile_extensions() -> None:
    from colbert.modeling.colbert import ColBERT

    with redirect_stdout(sys.stderr):
        ColBERT.try_load_torch_extensions(False)


def _peers() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


class Benchmark:
    def __init__(self, data: Path, out: Path) -> None:
        self.data, self.out = data, out
        self.searched = out / str(len(_CORPUS_SIZES) - 1)
        self.home = self.searched / "home"
        questions, self.qrels = judged_questions(data / "beir/nq")
        # The passages that the first questions are about, and those questions.
        wanted = dict.fromkeys(id for question in questions for id in self.qrels[question.id])
        records = {
            record["_id"]: record for record in read_records(data / "beir/nq/corpus.jsonl.gz")
        }
        self.records = [records[id] for id in wanted]
        held = {record["_id"] for record in self.records[: _CORPUS_SIZES[-1]]}
        self.questions = [
            question for question in questions if self.qrels[question.id].keys() <= held
        ]

    def indexing(self) -> None:
        rates: tuple[list[float], list[float]] = [], []
        for number, size in enumerate(_CORPUS_SIZES):
            shutil.rmtree(folder := self.out / str(number), ignore_errors=True)
            folder.mkdir(parents=True)
            first = 0 if folder == self.searched else _CORPUS_SIZES[-1] + number * size
            corpus = write_records(folder / "corpus.jsonl", self.records[first:][:size])
            ours = wikkg(folder / "home", "index", corpus)
            with _peers() as peers:
                peers.submit(_compile_extensions).result()
                (theirs,), _ = peers.submit(_in_peer, folder, "index", ()).result()
                their_peak = peak_gb(peers.submit(os.getpid).result())
            rates[0].append(size / ours.seconds)
            rates[1].append(size / theirs * 1000)
        shown = (f"{rate[-1]:.1f} passages/s" for rate in rates)
        memory = f"{ours.peak_gb:.2f} GB", f"{their_peak:.2f} GB", ""
        table(_HEADER, [["Indexing", *shown, ratio(*rates)], ["Peak memory", *memory]])
        self._token_bytes()
        wikkg(self.home, "kg", "import", self.data / "wikidata/slice.json.gz")

    def _token_bytes(self) -> None:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(locate(COLBERT) / "tokenizer.json"))
        with sqlite3.connect(file := self.home / "retriever.sqlite") as db:
            rows = db.execute("SELECT message, length(token_vectors) FROM contents").fetchall()
        stored, vector = sum(size for _, size in rows), 66
        texts = (Passage.FromString(message).text for message, _ in rows)
        tokens = sum(len(tokenizer.encode(text)) for text in texts)
        print(
            f"Token vectors: {stored / tokens:.1f} bytes for each token of the text. The whole "
            f"file: {file.stat().st_size / (stored / vector):.0f} for each vector.\n"
        )

    def queries(self) -> None:
        with serving(self.home) as served, _peers() as peers:
            search, ask = served.client.search, partial(served.client.ask, always_answer=True)

            def theirs(method: str, texts: Sequence[str]) -> tuple[list[float], list[Any]]:
                return peers.submit(_in_peer, self.searched, method, texts).result()

            systems: dict[str, Callable[[Sequence[str]], tuple[list[float], list[Any]]]] = {
                "Their search": partial(theirs, "search"),
                "Hybrid search": partial(timed, partial(search, expand=False, hop=False)),
                "Default search": partial(timed, search),
                "Their ask": partial(theirs, "ask"),
                "Ask": partial(timed, ask),
                "Ask, ten passages": partial(timed, partial(ask, pipeline="paper", expand=False)),
            }
            for call in systems.values():
                call([question.text for question in self.questions[-1:]])
            times = {name: list[list[float]]() for name in systems}
            replies = {name: list[tuple[Question, Any]]() for name in systems}
            for number in range(_ROUNDS):
                for name, call in systems.items():
                    # No question is asked twice of one system, so no cache can flatter it.
                    first, count = (0, _SEARCHES) if "search" in name else (1000, _ASKS)
                    asked = self.questions[first + number * count :][:count]
                    took, results = call([question.text for question in asked])
                    print(f"{name}, round {number + 1}: {percentiles(took)}", file=sys.stderr)
                    times[name].append(took)
                    replies[name] += zip(asked, results, strict=True)
            memory = served.peak_gb, peak_gb(peers.submit(os.getpid).result())

        ran_nli = iter(
            any(e.contradiction for e in r.expansions) for _, r in replies["Default search"]
        )
        with_nli = [[ms for ms in took if next(ran_nli)] for took in times["Default search"]]
        times[f"Default search, the {sum(map(len, with_nli))} that ran NLI"] = with_nli
        rows = []
        for name in sorted(name for name in times if "Their" not in name):
            pair = times[name], times["Their search" if "search" in name else "Their ask"]
            shown = (percentiles([ms for took in measure for ms in took]) for measure in pair)
            rows.append([name, *shown, ratio(*([*map(median, measure)] for measure in pair))])
        table(_HEADER, [*rows, ["Peak memory", *(f"{peak:.2f} GB" for peak in memory), ""]])
        table(
            ["System", "Questions", "Quality"],
            [[name, len(given), self._quality(given)] for name, given in replies.items()],
        )

    def _quality(self, replies: Sequence[tuple[Question, Any]]) -> str:
        measured = []
        for question, reply in replies:
            if isinstance(reply, str) or hasattr(reply, "answer"):
                measured.append(Reply(question.id, answer=getattr(reply, "answer", reply)))
            else:
                found = reply if isinstance(reply, list) else [h.document_id for h in reply.hits]
                measured.append(Reply(question.id, documents=found))
        if measured[0].answer is None:
            name = "nDCG@10"
            scores = measures.ranking_scores(measures.parse_measures([name]), self.qrels, measured)
        else:
            name, scores = "EM", measures.answer_scores([q for q, _ in replies], measured)
        return f"{name} {sum(scores[name].values()) / len(measured):.3f}"

    def mesh(self) -> None:
        (asked := self.out / "queries.json").write_text(
            json.dumps([question.text for question in self.questions[:60]])
        )
        command = [Path(sys.executable), Path(__file__).with_name("mesh_cost.py"), self.home, asked]
        extra = json.loads(subprocess.check_output(command))
        rows = [
            [name, f"{median(differences):.1f} ms", percentiles(differences)]
            for name, differences in extra.items()
        ]
        table(["Cost of the mesh", "Median", "p50 / p95"], rows)

    def start(self) -> None:
        load = f"import torch, transformers as t; t.AutoModel.from_pretrained('{locate(COLBERT)}')"
        quiet = os.environ | {
            "TRANSFORMERS_VERBOSITY": "error",
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",
        }
        pairs = [
            (wikkg(self.home, "search", question.text), run([sys.executable, "-c", load], quiet))
            for question in self.questions[:7]
        ]
        seconds = [[run.seconds for run in side] for side in zip(*pairs, strict=True)]
        shown = (f"{median(timings):.1f} s" for timings in seconds)
        table(_HEADER, [["A one-off search", *shown, ratio(*seconds)]])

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
        memory = ["Peak memory", f"{ran.peak_gb:.2f} GB", "", ""]
        table(_HEADER, [["Dump import", *shown, ratio(*rates)], memory])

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

    def precision(self) -> None:
        """Index and ask again with every model in float32."""
        shutil.rmtree(exact := self.out / "float32", ignore_errors=True)
        exact.mkdir()
        shutil.copy(self.home / "kg.sqlite", exact)
        wikkg(exact, "index", self.searched / "corpus.jsonl", precision="float32")
        rows = []
        for home, precision in ((self.home, "auto"), (exact, "float32")):
            with serving(home, precision=precision) as served:
                ask = partial(served.client.ask, always_answer=True)
                found = [
                    (question, served.client.search(question.text))
                    for question in self.questions[:_PRECISION_SEARCHES]
                ]
                answered = [
                    (question, ask(question.text)) for question in self.questions[:_PRECISION_ASKS]
                ]
            rows.append([precision, self._quality(found), self._quality(answered)])
        table(["Precision", f"{len(found)} searches", f"{len(answered)} answers"], rows)


if __name__ == "__main__":
    benchmark = Benchmark(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
    for part in sys.argv[3:] or ("indexing", "queries", "mesh", "start", "dump", "precision"):
        getattr(benchmark, part)()
