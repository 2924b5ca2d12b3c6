"""Times searches through the mesh, and the same stages calling each other as plain functions.

    python benchmarks/mesh_cost.py SHARED OUT

It uses the collection that `speed.py SHARED OUT PEERS search` left. The services run in one
process, calling each other first as they do there, and then over sockets, as when they run apart.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # before NumPy is imported

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, nullcontext
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from timing import describe_machine, judged_questions, table

from wikkg import AsyncClient
from wikkg.v1.gateway_pb2 import SearchRequest
from wikkg_cli.launch import mesh
from wikkg_cli.main import tune_interpreter
from wikkg_gateway.answers import Answerers
from wikkg_gateway.pipeline import Pipeline
from wikkg_kg import service as kg
from wikkg_linker.service import LinkerServicer
from wikkg_retriever import service as retriever
from wikkg_runtime.models import Models
from wikkg_runtime.observability.telemetry import configure_tracing
from wikkg_runtime.rpc.interceptors import Handler
from wikkg_runtime.settings import Settings

_QUERIES, _REPEATS = 30, 3


class Direct:
    """Stands where a channel would, and gives each stub the handler itself."""

    def __init__(self) -> None:
        self.handlers: dict[str, Handler] = {}

    def unary_unary(self, path: str, **_: object) -> Handler:
        return lambda request: self.handlers[path.rpartition("/")[2]](request)

    unary_stream = unary_unary

    def stream_stream(self, path: str, **_: object) -> Handler:
        return lambda requests: Replies(self.unary_unary(path)(requests))


class Replies:
    def __init__(self, replies: Any) -> None:
        self._replies = replies

    def __aiter__(self) -> Any:
        return self._replies

    def cancel(self) -> None:
        pass


async def measure(settings: Settings, queries: list[str]) -> dict[str, list[float]]:
    async with AsyncExitStack() as stack:
        running = await stack.enter_async_context(mesh.run(settings, mesh.SERVICES, public=False))
        client = await stack.enter_async_context(AsyncClient(running.addresses["gateway"]))
        models, direct = Models(settings), Direct()
        channel: Any = direct
        for service in (kg, retriever):
            started = await stack.enter_async_context(service.start(settings, models))
            direct.handlers |= {
                method.name: handler for method, handler in started.handlers.items()
            }
        direct.handlers["Analyse"] = LinkerServicer(channel, channel, models, "").analyse
        pipeline = Pipeline(settings, channel, channel, Answerers(channel, channel))

        async def extra(query: str, full: bool) -> float:
            request = SearchRequest(
                collection="nq", query=query, no_expand=not full, no_hop=not full
            )
            rounds = [
                (
                    await _milliseconds(
                        lambda: client.search(query, collection="nq", expand=full, hop=full)
                    ),
                    await _milliseconds(lambda: pipeline.search(request)),
                )
                for _ in range(1 + _REPEATS)  # the first fills the caches of both
            ]
            through, straight = map(min, zip(*rounds[1:], strict=True))
            return float(through - straight)

        return {
            name: [await extra(query, full) for query in queries]
            for name, full in (("hybrid", False), ("default", True))
        }


async def _milliseconds(call: Callable[[], Awaitable[object]]) -> float:
    began = time.perf_counter()
    await call()
    return 1000 * (time.perf_counter() - began)


if __name__ == "__main__":
    tune_interpreter()
    configure_tracing("wikkg", user_text=False)
    describe_machine()
    shared, out = map(Path, sys.argv[1:3])
    asked = [it.text for it in judged_questions(shared / "data/beir/nq")[0][:_QUERIES]]
    over_sockets = mock.patch("wikkg_runtime.rpc.local.nearby", lambda *given: given[-1])
    rows = []
    for name, way in (("In one process", nullcontext()), ("Over sockets", over_sockets)):
        with way:
            extra = asyncio.run(measure(Settings(home=out / "linked"), asked))
        rows.append([name, *(f"{np.median(times):.1f} ms" for times in extra.values())])
    table(["The mesh adds", *extra], rows)
