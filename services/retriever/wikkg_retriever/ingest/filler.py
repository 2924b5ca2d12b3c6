"""Gives stored passages their vectors: in the background, or for a caller that waits."""

import asyncio
import contextvars
import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from wikkg.errors import WikKGError
from wikkg.v1.collection_pb2 import EncodingProgress
from wikkg_retriever.ingest.encoder import Encoder
from wikkg_retriever.stores.protocols import NoSuchCollection, Store, until_fresh
from wikkg_runtime.models import Models
from wikkg_runtime.observability.telemetry import untraced

log = logging.getLogger("wikkg.retriever")

Result = TypeVar("Result")

# Some seconds of work, which is the most that a kill can waste.
_PASSAGES_AT_ONCE = 48
# Words come first: the background waits for a pause in the writes, though not for ever.
_PAUSE_SECONDS, _LONGEST_WAIT_SECONDS = 1, 30
_RETRY_SECONDS = 30


class Filler:
    """The backlog is in the store, so whichever process comes next takes it up."""

    def __init__(self, store: Store, models: Models) -> None:
        self._store, self._models = store, models
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._written: set[str] = set()
        self._writers, self._last_write = 0, 0.0

    async def aclose(self) -> None:
        for task in (tasks := list(self._tasks.values())):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    @contextmanager
    def writing(self, name: str) -> Iterator[None]:
        self._writers += 1
        try:
            yield
        finally:
            self._writers, self._last_write = self._writers - 1, time.monotonic()
            self.resume(name)

    def resume(self, name: str) -> None:
        self._written.add(name)
        if name not in self._tasks:
            # With a context of its own, it has no deadline, and is in no caller's trace.
            work, context = self._in_background(name), contextvars.Context()
            self._tasks[name] = asyncio.create_task(work, context=context)

    async def fill(self, name: str, ids: Sequence[str] = ()) -> AsyncIterator[EncodingProgress]:
        """Encode what waits, of some documents or else of all, and then tidy the index."""
        total = left = await _ask(self._store.backlog, name, ids)
        while left:
            yield EncodingProgress(done=total - left, total=total)
            await self._fill_some(name, ids)
            before, left = left, await _ask(self._store.backlog, name, ids)
            total += max(0, left - before)
        await _ask(self._store.tidy, name)
        yield EncodingProgress(done=total, total=total)

    async def _in_background(self, name: str) -> None:
        try:
            with untraced(), suppress(NoSuchCollection):
                while name in self._written:
                    await self._after_writes()
                    self._written.discard(name)
                    try:
                        async for _ in self.fill(name):
                            await self._after_writes()
                    except NoSuchCollection:
                        raise
                    except WikKGError as error:
                        log.warning("The collection %s cannot be encoded now: %s", name, error)
                        self._written.add(name)
                        await asyncio.sleep(_RETRY_SECONDS)
        finally:
            del self._tasks[name]

    async def _after_writes(self) -> None:
        latest = time.monotonic() + _LONGEST_WAIT_SECONDS
        while (now := time.monotonic()) < latest and (
            self._writers or now < self._last_write + _PAUSE_SECONDS
        ):
            await asyncio.sleep(_PAUSE_SECONDS / 4)

    async def _fill_some(self, name: str, ids: Sequence[str]) -> None:
        async def attempt() -> None:
            store = self._store
            names = await asyncio.to_thread(store.encoders, name)
            found = await asyncio.to_thread(store.unencoded, name, ids, _PASSAGES_AT_ONCE)
            if not (waiting := {passage.digest: passage for passage in found}):
                return
            vectors = await asyncio.to_thread(store.known_vectors, name, [*waiting])
            if new := [digest for digest in waiting if digest not in vectors]:
                encoder = await Encoder.load(self._models, names)
                made = await encoder.vectors([waiting[digest] for digest in new])
                vectors.update(zip(new, made, strict=True))
            await asyncio.to_thread(store.fill, name, names, vectors)

        async with self._turns[name]:
            await until_fresh(attempt)


async def _ask(method: Callable[..., Result], *arguments: Any) -> Result:
    return await until_fresh(partial(asyncio.to_thread, method, *arguments))
