"""Runs WikKG and its peers by turns, on the same data and cores, and gives quality beside time.

    python benchmarks/speed.py SHARED OUT PEERS [PART...]

PEERS is the environment that peers/install.sh made. The parts are networks, writer, indexing,
first, search and ask. OUT keeps the collections and exported models. It needs an idle Linux.
"""

import asyncio
import pickle
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import ir_measures
import numpy as np
from answer_sets import read_set, send
from timing import (
    by_turns,
    describe_machine,
    judged_questions,
    percentiles,
    ratios,
    read_records,
    serving,
    table,
    timed,
    wikkg,
)

from wikkg import Client, document
from wikkg.v1.gateway_pb2 import AskResponse
from wikkg_cli.evaluation.questions import Question
from wikkg_cli.launch.connection import connect
from wikkg_cli.main import tune_interpreter
from wikkg_generator.answerers.prompt import ANSWER
from wikkg_runtime.models import Models
from wikkg_runtime.settings import Settings
from wikkg_runtime.text.citations import under_subject

_SEARCHES, _SLOW_SEARCHES, _FIRST_SEARCHES, _ASKS, _SLOW_ASKS = 150, 10, 60, 100, 10
_INDEXED, _INDEXED_SLOWLY, _ROUNDS = 300, 60, 5
_LAG = 20

Qrels = dict[str, dict[str, int]]


class Peer:
    """One of peers/stacks.py's classes, in a process of its own."""

    def __init__(self, command: Sequence[Path], kind: str, *arguments: object) -> None:
        self._process: Any = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._send(kind, arguments)

    def __getattr__(self, method: str) -> Callable[..., Any]:
        def call(*arguments: object) -> Any:
            self._send(method, arguments)
            return pickle.load(self._process.stdout)

        return call

    def close(self) -> None:
        self._process.communicate()

    def _send(self, name: str, arguments: object) -> None:
        pickle.dump((name, arguments), self._process.stdin)
        self._process.stdin.flush()


def quality(measure: Any, questions: Sequence[Question], found: Sequence[Any], qrels: Qrels) -> str:
    run = {
        question.id: {id: -float(rank) for rank, id in enumerate(ids)}
        for question, ids in zip(questions, found, strict=True)
    }
    return f"{measure.calc_aggregate({id: qrels[id] for id in run}, run):.3f}"


def searcher(client: Client, **options: Any) -> Callable[[Question], list[str]]:
    return lambda asked: [hit.document_id for hit in client.search(asked.text, **options).hits]


def passages_of(client: Client, name: str) -> list[tuple[str, str]]:
    """The peers get WikKG's own passages, so that both read the same text."""
    passages = []
    for part in client.export_documents(name):
        if part.HasField("document"):
            id, title = part.document.id, part.document.title
        cut = (encoding.passage for encoding in part.passages)
        passages += [(id, under_subject(title, it.context, it.text)) for it in cut]
    return passages


class Benchmark:
    def __init__(self, shared: Path, out: Path, peers: Path) -> None:
        self.shared, self.beir, self.out, self.home = (
            shared,
            shared / "data/beir",
            out,
            out / "home",
        )
        self._command = [
            peers / "bin/python",
            Path(__file__).parent / "peers/stacks.py",
            out / "exports",
        ]

    @contextmanager
    def _peer(self, kind: str, *arguments: object) -> Iterator[Any]:
        with closing(Peer(self._command, kind, *arguments)) as peer:
            yield peer

    def _indexed(self, name: str, corpus: Path) -> None:
        with connect(Settings(home=self.home)) as client:
            is_there = any(it.name == name and not it.unencoded for it in client.list_collections())
        if not is_there:
            wikkg(self.home, "index", corpus, "-c", name)

    def networks(self) -> None:
        """Rows are of one length, so that padding costs the libraries nothing."""
        import torch

        models, rows, columns = Models(Settings()), [], list[str]()
        text = " ".join(it["text"] for it in read_records(self.beir / "fiqa/corpus.jsonl.gz")[:20])
        classes = "AutoModelForSequenceClassification"
        hosts: list[tuple[Any, str, Sequence[tuple[int, int]]]] = [
            (models.dense(models.settings.dense_model), "AutoModel", [(4, 160), (1, 32)]),
            (models.embedder(), "AutoModel", [(8, 16)]),
            (models.reranker(), classes, [(4, 160)]),
            (models.reader(), "AutoModelForQuestionAnswering", [(1, 200)]),
            (models.nli(), classes, [(1, 80)]),
        ]
        for loading, loader, shapes in hosts:
            host = asyncio.run(loading)
            with self._peer("Network", host.name, loader) as peer, torch.inference_mode():
                for count, length in shapes:
                    cut = np.reshape(host.tokens(text)[: count * (length - 2)], (count, -1))
                    ids = [host.enclosed(row) for row in cut.tolist()]
                    outputs = peer.outputs(inputs := {"input_ids": ids})
                    is_pair = "Question" in loader
                    results = {k: np.stack(v, -1) if is_pair else v[0] for k, v in outputs.items()}
                    results["WikKG"] = torch.stack(host.network(ids)).numpy()
                    rounds = []
                    for _ in range(_ROUNDS):
                        rounds.append(peer.seconds(inputs))
                        time.sleep(0.05)
                        rounds[-1]["WikKG"] = timed(host.network, [ids])[0][0] / 1000
                        time.sleep(0.05)
                    exact = results["torch"]
                    cells = {
                        name: f"{1000 * np.median([it[name] for it in rounds]):.0f} ms, "
                        f"{np.linalg.norm(result - exact) / np.linalg.norm(exact):.0%}"
                        for name, result in results.items()
                    }
                    columns = columns or [*cells]
                    rows.append(
                        [
                            f"{Path(host.name).name}, {count} × {length}",
                            *(cells.get(it, "fails") for it in columns),
                        ]
                    )
        table(["Time, and error", *columns], rows)

    def writer(self) -> None:
        questions, qrels = judged_questions(self.beir / "nq")
        texts = {it["_id"]: it["text"] for it in read_records(self.beir / "nq/corpus.jsonl.gz")}
        prompts = [
            ANSWER.format(context=texts[next(iter(qrels[it.id]))], question=it.text)
            for it in questions[:20]
        ]
        ours, rows = asyncio.run(Models(Settings()).writer()), []
        with self._peer("Translator", Settings().generator_model) as peer:
            peer.write("Wake up.", 1)
            for beams in (1, 5):
                write = partial(ours.write, beams=beams, max_tokens=48)
                calls: dict[str, Callable[[str], str]] = {
                    "WikKG": lambda prompt: asyncio.run(write({prompt: 1})).text,  # noqa: B023
                    "CTranslate2": lambda prompt: peer.write(prompt, beams),  # noqa: B023
                }
                times, written = by_turns(calls, prompts)
                same = sum(a == b for a, b in zip(*written.values(), strict=True))
                rows.append(
                    [beams, *map(percentiles, times.values()), ratios(*times.values()), same]
                )
        table(["Beams", *times, "Ratio", f"Same, of {len(prompts)}"], rows)

    def indexing(self) -> None:
        """Both sides have their models loaded, and end with an index on disk."""
        records = read_records(self.beir / "fiqa/corpus.jsonl.gz")[:_INDEXED]
        questions, qrels = judged_questions(self.beir / "fiqa")
        held = {record["_id"] for record in records}
        questions = [it for it in questions if qrels[it.id].keys() <= held][:_SEARCHES]
        shutil.rmtree(home := self.out / "indexing", ignore_errors=True)
        rows = []

        def measure(name: str, index: Callable[[], object], count: int, search: Any = None) -> None:
            rate = count / timed(lambda _: index(), [None])[0][0] * 1000
            found = (
                quality(ir_measures.nDCG @ 10, questions, [*map(search, questions)], qrels)
                if search
                else ""
            )
            rows.append([name, count, f"{rate:.1f}", found])

        with serving(home) as served, self._peer("Late", True) as tuned:
            client, runtime = served.client, tuned.runtimes()
            documents = [document(it["_id"], it["text"]) for it in records]
            client.ingest(documents, wait=False, collection="cut")
            passages = passages_of(client, "cut")
            client.drop_collection("cut")
            by_colbert = searcher(client, channels=["colbert"], expand=False)
            measure("WikKG", lambda: client.ingest(documents), len(passages), by_colbert)
            by_pylate = lambda asked: tuned.search(asked.text)  # noqa: E731
            measure(f"PyLate, {runtime}", lambda: tuned.index(passages), len(passages), by_pylate)
            measure("WikKG again", lambda: client.ingest(documents, collection="b"), len(passages))
        with self._peer("Late", False) as usual:
            usual.runtimes()
            measure(
                "PyLate's defaults",
                lambda: usual.index(passages[:_INDEXED_SLOWLY]),
                _INDEXED_SLOWLY,
            )
        table(["Indexing", "Passages", "A second", f"nDCG@10 of {len(questions)}"], rows)

    def first(self) -> None:
        folder, name = self.beir / "multihop-rag", "multihop-rag"
        last = read_records(folder / "corpus.jsonl.gz")[-1]
        shutil.rmtree(home := self.out / "first", ignore_errors=True)
        indexing = wikkg(home, "index", folder, "--no-wait").seconds
        unsearched = shutil.copytree(home, self.out / "first/unsearched")
        searching = wikkg(home, "search", last["title"]).seconds
        with connect(Settings(home=home)) as client:
            assert client.search(last["title"]).hits[0].document_id == last["_id"]
            texts = [text for _, text in passages_of(client, "default")]
        with self._peer("Hybrid", True) as peer:
            runtime = peer.runtimes().partition(",")[0]
            embedding = timed(peer.embed, [texts])[0][0] / 1000
        ours = indexing + searching
        times = (
            f"{indexing:.1f} + {searching:.1f} s",
            f"{embedding:.0f} s",
            f"{embedding / ours:.1f}",
        )
        table(["Index, then search", f"MiniLM on {runtime}", "Times sooner"], [times])

        self._indexed(name, folder)
        questions, qrels = judged_questions(folder)
        questions, rows = questions[:: len(questions) // _FIRST_SEARCHES][:_FIRST_SEARCHES], []
        for label, at, collection in (("None", unsearched, "default"), ("All", self.home, name)):
            with connect(Settings(home=at)) as client, _keeping_nothing():
                took, found = timed(searcher(client, collection=collection), questions)
            rows.append(
                [label, percentiles(took), quality(ir_measures.R @ 5, questions, found, qrels)]
            )
        table(["Encoded", "A search", f"Recall@5 of {len(questions)}"], rows)

    def search(self) -> None:
        for name in ("nq", "fiqa"):
            self._indexed(name, self.beir / name)
        if not (linked := self.out / "linked").exists():
            shutil.copytree(self.home, linked)
            wikkg(linked, "kg", "import", self.shared / "data/wikidata/slice.json.gz")
        with ExitStack() as stack:
            clients = [stack.enter_context(serving(it)).client for it in (self.home, linked)]
            tuned, usual = (stack.enter_context(self._peer("Hybrid", it)) for it in (True, False))
            print("The tuned stack runs on", tuned.runtimes(), "and the other on", usual.runtimes())
            for name in ("nq", "fiqa"):
                passages = passages_of(clients[0], name)
                vectors = tuned.embed([text for _, text in passages])
                for peer in (tuned, usual):
                    peer.index(passages, vectors)
                self._compare_searches(clients, name, tuned, usual)

    def _compare_searches(
        self, clients: Sequence[Client], name: str, tuned: Any, usual: Any
    ) -> None:
        client, linked = clients
        questions, qrels = judged_questions(self.beir / name)
        questions, default = questions[:_SEARCHES], searcher(client, collection=name)
        # A query's vectors are remembered for a second, so the hybrid search lags by some turns.
        lagging = {it.id: questions[at - _LAG] for at, it in enumerate(questions)}
        hybrid = searcher(client, collection=name, expand=False, hop=False)
        calls: dict[str, Callable[[Question], list[str]]] = {
            "Default": default,
            "Tuned, reranking 10": lambda asked: tuned.search(asked.text, 10),
            "Hybrid": lambda asked: hybrid(lagging[asked.id]),
            "Default, with Wikidata": searcher(linked, collection=name),
        }
        times, found = by_turns(calls, questions)
        found["Hybrid"] = found["Hybrid"][_LAG:] + found["Hybrid"][:_LAG]
        rows = [
            [
                label,
                percentiles(took),
                ratios(times["Default"], took),
                quality(ir_measures.nDCG @ 10, questions, found[label], qrels),
            ]
            for label, took in times.items()
        ]
        took = timed(lambda asked: usual.search(asked.text, 32), questions[:_SLOW_SEARCHES])[0]
        rows.append(
            ["Float32, reranking 32", percentiles(took), ratios(times["Default"], took), ""]
        )
        table([f"{len(questions)} of {name}", "p50 / p95", "Default's ratio", "nDCG@10"], rows)

    def ask(self) -> None:
        self._indexed(
            name := "squad2-test", self.shared / "data/answers/squad2/corpus-test.jsonl.gz"
        )
        every = read_set(self.shared, name)[:_ASKS]
        with ExitStack() as stack:
            client = stack.enter_context(serving(self.home)).client
            calls = {"WikKG": lambda asked: send(client, asked.request).answer}
            for is_tuned in (True, False):
                peer = stack.enter_context(
                    self._peer("Extractive", is_tuned, passages_of(client, name))
                )
                label = f"Haystack, {peer.runtimes()}, reading {3 if is_tuned else 10}"
                calls[label] = partial(_ask_peer, peer)
            by_turns(calls, every[-1:])
            times, answers = by_turns(calls, every[:_SLOW_ASKS])
            more = by_turns(dict([*calls.items()][:2]), every[_SLOW_ASKS:])
        rows = []
        for label in calls:
            took, given = times[label] + more[0][label], answers[label] + more[1][label]
            graded = [
                (it, it.grade(AskResponse(answer=text)))
                for it, text in zip(every, given, strict=False)
            ]
            right = np.mean([grade == "right" for it, grade in graded if it.is_answerable])
            wrong = Counter(grade for _, grade in graded)["wrong"] / len(graded)
            ours = (times["WikKG"] + more[0]["WikKG"])[: len(took)]
            rows.append(
                [
                    label,
                    len(took),
                    percentiles(took),
                    ratios(ours, took),
                    f"{right:.2f}",
                    f"{wrong:.2f}",
                ]
            )
        table(["squad2", "Questions", "p50 / p95", "WikKG's ratio", "Right", "Wrong"], rows)


def _ask_peer(peer: Any, asked: Any) -> str:
    return str(peer.ask(asked.request.question, list(asked.request.document_ids)))


@contextmanager
def _keeping_nothing() -> Iterator[None]:
    """Every search then meets the collection as the first one does."""
    with mock.patch("wikkg_retriever.ingest.on_demand.OnDemand.keep"):
        yield


if __name__ == "__main__":
    tune_interpreter()
    describe_machine()
    benchmark = Benchmark(*(Path(argument).absolute() for argument in sys.argv[1:4]))
    for part in sys.argv[4:] or ("networks", "writer", "indexing", "first", "search", "ask"):
        getattr(benchmark, part)()
