"""Times searches through the mesh, and the same stages calling each other as plain functions.

    python benchmarks/mesh_cost.py HOME QUERIES.json

It prints, as JSON, each query's extra milliseconds, for hybrid and for default search.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # before NumPy is imported

import asyncio
import json
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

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

_REPEATS = 3


class Direct:
    """Stands where a channel would, and gives each stub the handler itself."""

    def __init__(self) -> None:
        self.handlers: dict[str, Handler] = {}

    def unary_unary(self, path: str, **_: object) -> Handler:
        return lambda request: self.handlers[path.rpartition("/")[2]](request)

    unary_stream = stream_stream = unary_unary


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
                collection="default", query=query, no_expand=not full, no_hop=not full
            )
            rounds = [
                (
                    await _milliseconds(lambda: client.search(query, expand=full, hop=full)),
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
    asked = json.loads(Path(sys.argv[2]).read_text())
    print(json.dumps(asyncio.run(measure(Settings(home=Path(sys.argv[1])), asked))))
