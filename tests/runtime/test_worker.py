"""The order in which the models' work is done."""

import asyncio
import threading

import pytest

from wikkg_runtime.models.worker import Patience, Worker


class Layers:
    """Work of three layers, which stops before the second until it is let go."""

    def __init__(self, worker, log):
        self.worker, self.log = worker, log
        self.begun, self.go = threading.Event(), threading.Event()

    def __call__(self):
        for layer in range(3):
            self.worker.between_layers()
            self.log.append(layer)
            self.begun.set()
            assert self.go.wait(30)


async def begin(patience):
    worker, log = Worker(), []
    task = asyncio.ensure_future(worker.run(layers := Layers(worker, log), patience))
    await asyncio.to_thread(layers.begun.wait)
    return worker, log, layers, task


async def queue(worker, log, patience):
    task = asyncio.ensure_future(worker.run(lambda: log.append(patience.name), patience))
    await asyncio.sleep(0)
    return task


async def test_only_more_urgent_work_goes_between_layers():
    worker, log, layers, first = await begin(Patience.ANSWER)
    others = [await queue(worker, log, patience) for patience in reversed(Patience)]
    layers.go.set()
    await asyncio.gather(first, *others)
    assert log == [0, "QUERY", 1, 2, "ANSWER", "INDEXING"]


async def test_abandoned_work_stops_and_its_fault_is_not_anothers():
    worker, log, layers, first = await begin(Patience.INDEXING)
    failing = asyncio.ensure_future(worker.run(lambda: 1 / 0))
    never, later = [await queue(worker, log, Patience.INDEXING) for _ in range(2)]
    first.cancel()
    never.cancel()
    await asyncio.wait([first, never])
    layers.go.set()
    await later
    assert log == [0, "INDEXING"]
    with pytest.raises(ZeroDivisionError):
        await failing


async def test_indexing_stands_still_between_the_calls_of_one_question(monkeypatch):
    monkeypatch.setattr("wikkg_runtime.models.worker._LINGER_SECONDS", 1)
    worker, log, layers, indexing = await begin(Patience.INDEXING)
    first = await queue(worker, log, Patience.QUERY)
    layers.go.set()
    await first
    await asyncio.sleep(0.02)
    await (await queue(worker, log, Patience.ANSWER))
    await indexing
    assert log == [0, "QUERY", "ANSWER", 1, 2]
