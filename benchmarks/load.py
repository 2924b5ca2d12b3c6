"""Measures WikKG on a busy machine, under too many callers, and on many tiny files.

    python benchmarks/load.py SHARED OUT [busy] [overload] [tiny] [interfaces]

It uses the collections that `speed.py SHARED OUT PEERS search ask` left, and needs Linux.
"""

import asyncio
import itertools
import os
import shutil
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import psutil
from answer_sets import Asked, read_set, send
from timing import (
    describe_machine,
    judged_questions,
    percentiles,
    ratios,
    read_records,
    serving,
    table,
    timed,
    wikkg,
    write_records,
)

from wikkg import AsyncClient, Client, document
from wikkg.errors import ResourceExhausted
from wikkg_cli.launch.discovery import running_server

_ROUNDS, _ASKS_A_ROUND, _TINY_FILES = 2, 9, 1000
_OVERLOAD, _OVERLOAD_PERIODS, _PERIOD_SECONDS = 10, 4, 8


@contextmanager
def busy_cores() -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(os.cpu_count() or 1):
            loop = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(loop.kill)
        yield


@contextmanager
def being_asked(client: Client, questions: Sequence[Asked]) -> Iterator[None]:
    is_over = threading.Event()

    def ask() -> None:
        for asked in itertools.takewhile(
            lambda _: not is_over.is_set(), itertools.cycle(questions)
        ):
            send(client, asked.request)

    (thread := threading.Thread(target=ask)).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


@contextmanager
def encoding(client: Client, records: Sequence[dict[str, str]]) -> Iterator[None]:
    client.ingest((document(it["_id"], it["text"]) for it in records), collection="new", wait=False)
    time.sleep(2)
    try:
        yield
        assert client.get_collection("new").unencoded, "the encoding ended too soon"
    finally:
        client.drop_collection("new")


class Benchmark:
    def __init__(self, shared: Path, out: Path) -> None:
        self.shared, self.beir, self.out, self.home = (
            shared,
            shared / "data/beir",
            out,
            out / "home",
        )
        self.queries = [it.text for it in judged_questions(self.beir / "nq")[0]]

    def busy(self) -> None:
        every, times = read_set(self.shared, "squad2-test"), defaultdict[str, list[float]](list)
        shutil.rmtree(copy := self.out / "second", ignore_errors=True)
        shutil.copytree(self.home, copy)
        with serving(self.home) as ours, serving(copy) as second:
            records = read_records(self.beir / "fiqa/corpus.jsonl.gz")
            situations: dict[str, Callable[[], AbstractContextManager[None]]] = {
                "Nothing": nullcontext,
                "Its own encoding": partial(encoding, ours.client, records),
                "A busy process on each core": busy_cores,
                "A second WikKG, answering": partial(being_asked, second.client, every[100:]),
            }
            for first in range(0, _ROUNDS * _ASKS_A_ROUND, _ASKS_A_ROUND):
                requests = [it.request for it in every[first : first + _ASKS_A_ROUND]]
                timed(partial(send, ours.client), requests)  # so that all find the caches filled
                for name, situation in situations.items():
                    with situation():
                        times[name] += timed(partial(send, ours.client), requests)[0]
        rows = ([name, percentiles(it), ratios(it, times["Nothing"])] for name, it in times.items())
        table([f"{_ROUNDS * _ASKS_A_ROUND} asks, beside", "p50 / p95", "Ratio"], rows)

    def overload(self) -> None:
        with serving(self.home) as served:
            took, _ = timed(partial(served.client.search, collection="nq"), self.queries[:40])
            server = running_server(self.home)
            assert server
            rate = _OVERLOAD * 1000 / float(np.mean(took))
            rows = asyncio.run(
                self._flood(server.address, rate, psutil.Process(served.process.pid))
            )
        header = [f"{rate:.0f} searches a second", "Answered", "Their time", "Refused", "Theirs"]
        table([*header, "Memory"], rows)

    async def _flood(self, address: str, rate: float, server: psutil.Process) -> list[list[object]]:
        """Calls are sent on time, whether or not the earlier ones have been answered."""
        rows: list[list[object]] = []
        times, queries = defaultdict[bool, list[float]](list), itertools.cycle(self.queries)

        async def search() -> None:
            began, is_refused = time.perf_counter(), False
            try:
                await client.search(next(queries), collection="nq")
            except ResourceExhausted:
                is_refused = True
            times[is_refused].append(1000 * (time.perf_counter() - began))

        async with AsyncClient(address) as client, asyncio.TaskGroup() as calls:
            began, sent = time.monotonic(), 0
            for period in range(1, _OVERLOAD_PERIODS + 1):
                while sent < rate * period * _PERIOD_SECONDS:
                    await asyncio.sleep(began + (sent := sent + 1) / rate - time.monotonic())
                    calls.create_task(search())
                outcomes = [
                    it
                    for kind in (False, True)
                    for it in (len(times[kind]), percentiles(times[kind] or [0]))
                ]
                memory = f"{server.memory_info().rss / 1e9:.2f} GB"
                rows.append([f"Until {period * _PERIOD_SECONDS} s", *outcomes, memory])
                times.clear()
        return rows

    def tiny(self) -> None:
        shutil.rmtree(top := self.out / "tiny", ignore_errors=True)
        (folder := top / "notes").mkdir(parents=True)
        records = [
            {"id": f"{n}.txt", "title": str(n), "text": it}
            for n, it in enumerate(self.queries[:_TINY_FILES])
        ]
        for record in records:
            (folder / record["id"]).write_text(record["text"])
        lines, rows = write_records(top / "notes.jsonl", records), []
        with serving(top / "home") as served, httpx.Client(trust_env=False, timeout=60) as http:

            def upload(name: str, wait: bool) -> None:
                """As the page does, it sends one after another, and they are encoded behind."""
                for record in records:
                    url = f"{served.url}/v1/collections/{name}/files/{record['id']}?no_wait=true"
                    http.put(url, content=record["text"]).raise_for_status()
                if wait:
                    wikkg(top / "home", "collection", "encode", name)

            def index(path: Path, name: str, wait: bool) -> None:
                wikkg(top / "home", "index", path, "-c", name, *[] if wait else ["--no-wait"])

            def seconds(way: Callable[[str, bool], None], wait: bool) -> float:
                took = timed(lambda name: way(name, wait), ["notes"])[0][0] / 1000
                served.client.drop_collection("notes")
                return took

            for wait in (True, False):
                ways = partial(index, lines), partial(index, folder), upload
                base, *others = (seconds(way, wait) for way in ways)
                cells = (f"{took:.1f} s, {took / base:.1f} times" for took in others)
                rows.append(["Encoded" if wait else "Searchable by words", f"{base:.1f} s", *cells])
        table([f"{_TINY_FILES:,} tiny documents", "JSON Lines", "A folder", "An upload each"], rows)

    def interfaces(self) -> None:
        queries, rows = iter(self.queries[1000:]), []
        with serving(self.home) as served, httpx.Client(trust_env=False, timeout=60) as http:
            for verb, field in (("search", "query"), ("ask", "question")):
                url = f"{served.url}/v1/collections/nq:{verb}"
                calls: dict[str, Callable[[str], object]] = {
                    "gRPC": partial(getattr(served.client, verb), collection="nq"),
                    "HTTP": lambda text: http.post(url, json={field: text}).raise_for_status(),  # noqa: B023
                    "The command, with a server": partial(wikkg, self.home, verb, "-c", "nq"),
                }
                texts = list(itertools.islice(queries, 8))
                timed(calls["gRPC"], texts)
                rows.append(
                    [verb, *(percentiles(timed(call, texts)[0]) for call in calls.values())]
                )
        for row in rows:
            alone = timed(
                partial(wikkg, self.home, row[0], "-c", "nq"), itertools.islice(queries, 3)
            )
            row.append(percentiles(alone[0]))
        table(["", *calls, "And without"], rows)


if __name__ == "__main__":
    describe_machine()
    benchmark = Benchmark(*(Path(argument).absolute() for argument in sys.argv[1:3]))
    for part in sys.argv[3:] or ("busy", "overload", "tiny", "interfaces"):
        getattr(benchmark, part)()
