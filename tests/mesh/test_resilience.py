"""What the production mesh does when its parts die, and when it is asked too much."""

import asyncio
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import psutil
import pytest

from tests.support import eventually, free_address, ids, server, status_of
from wikkg import AsyncClient
from wikkg.errors import ResourceExhausted

QUESTION = "Where was Eric Blair born?"


@contextmanager
def steady_load(client, callers=4):
    """Search without a pause. Any failure is raised when the block ends."""
    replies, stop = [], threading.Event()

    def search():
        while not stop.is_set():
            replies.append(client.search(QUESTION))

    def more(count):
        wanted = len(replies) + count
        eventually(
            lambda: len(replies) >= wanted or any(replica.done() for replica in running), 120
        )

    with ThreadPoolExecutor(callers) as threads:
        running = [threads.submit(search) for _ in range(callers)]
        try:
            yield replies, more
        finally:
            stop.set()
        for replica in running:
            replica.result()


def metrics(process):
    headers = {"Authorization": "Bearer scrape"}
    return httpx.get(f"{process.monitor}/metrics", headers=headers, trust_env=False).text


@pytest.mark.parametrize(
    ("name", "signal"), [("linker", "kill"), ("retriever", "kill"), ("retriever", "terminate")]
)
@pytest.mark.slow
def test_losing_one_of_two_replicas_fails_no_request(production, name, signal):
    victim = production.processes[name, 0]
    busy = f'wikkg_calls_in_flight{{service="{name}"}} '
    with steady_load(production.client) as (replies, more):
        more(8)
        eventually(lambda: busy in (text := metrics(victim)) and f"{busy}0.0" not in text)
        getattr(victim, signal)()
        more(12)
    assert victim.wait() == {"kill": -9, "terminate": 0}[signal]
    assert {(ids(reply)[0], len(reply.degraded)) for reply in replies} == {("orwell", 0)}

    again = production.start(name)
    again.ready()
    eventually(lambda: production.client.search(QUESTION) and 'code="OK"' in metrics(again))


@pytest.mark.parametrize(
    ("backend", "service", "stage"),
    [("neo4j", "kg", "linker"), ("triton", "generator", "generator")],
)
@pytest.mark.slow
def test_a_back_end_that_stops_degrades_replies_until_it_is_back(
    production, request, backend, service, stage
):
    stopped, readyz = request.getfixturevalue(backend), production.processes[service, 0].monitor
    stopped.stop(kill=True)
    try:
        reply = production.client.ask("Where was George Orwell born?")
        assert ids(reply)[0] == "orwell"
        reasons = {note.stage: note.reason for note in reply.degraded}
        assert f"{backend.title().replace('J', 'j')} at" in reasons[stage]
        eventually(lambda: status_of(f"{readyz}/readyz") == 503)
        assert status_of(f"http://{production.http}/readyz") == 200
    finally:
        stopped.start()
        stopped.wait()
    eventually(lambda: not production.client.ask(QUESTION).degraded, 15)
    assert production.client.ask(QUESTION).answer == "Motihari"
    eventually(lambda: status_of(f"{readyz}/readyz") == 200, 15)


def test_a_caller_that_hangs_up_on_http_cancels_its_call(production):
    url = f"http://{production.http}/v1/collections/default:ask"
    with pytest.raises(httpx.ReadTimeout):
        httpx.post(url, json={"question": QUESTION}, timeout=0.1, trust_env=False)
    eventually(
        lambda: 'code="CANCELLED",method="Ask"' in metrics(production.processes["gateway", 0])
    )


@pytest.mark.slow
async def test_at_ten_times_its_capacity_the_gateway_sheds_load_and_recovers(production):
    limit, address, outcomes = 4, free_address(), Counter()

    async def flood(client, seconds):
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            try:
                outcomes[ids(await client.search(QUESTION))[0]] += 1
            except ResourceExhausted:
                outcomes["shed"] += 1
                await asyncio.sleep(0.1)

    env = production.env | {"WIKKG_MAX_CALLS": str(limit), "OTEL_TRACES_EXPORTER": "none"}
    env |= {"WIKKG_LOG_LEVEL": "error"}
    with server("gateway", "--grpc", address, "--http", free_address(), env=env) as process:
        process.ready()
        async with AsyncClient(address) as client:
            memory = []
            for seconds in (3, 10):
                await asyncio.gather(*(flood(client, seconds) for _ in range(10 * limit)))
                memory.append(psutil.Process(process.pid).memory_info().rss)
            assert outcomes.keys() == {"orwell", "shed"}
            assert outcomes["shed"] > 9 * outcomes["orwell"]
            assert memory[1] - memory[0] < 10_000_000
            outcomes.clear()
            await asyncio.gather(*(flood(client, 1) for _ in range(limit)))
            assert outcomes.keys() == {"orwell"}
