"""Lends out the processes that read files. Starting one takes longer than most files do."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wikkg_formats.limits import Blank
from wikkg_formats.sandbox import Converter
from wikkg_runtime.settings import Settings

_AT_ONCE = 2
_IDLE_SECONDS = 10


class Converters:
    """A file may subvert its reader, so a process never reads for a second collection."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._places = settings, asyncio.Semaphore(_AT_ONCE)
        # Each waits for the task that closes it.
        self._idle: dict[asyncio.Task[None], tuple[str, Converter]] = {}

    async def aclose(self) -> None:
        while self._idle:
            await self._take(next(iter(self._idle))).close()

    @asynccontextmanager
    async def lent(self, collection: str) -> AsyncIterator[Converter]:
        async with self._places:
            own = next((it for it, (owner, _) in self._idle.items() if owner == collection), None)
            converter = self._take(own) if own else Converter(self._settings)
            try:
                yield converter
            except Blank:
                self._keep(collection, converter)
                raise
            except BaseException:
                await converter.close()  # it may be in the middle of a file
                raise
            self._keep(collection, converter)
            if len(self._idle) > _AT_ONCE:
                await self._take(next(iter(self._idle))).close()

    def _keep(self, collection: str, converter: Converter) -> None:
        async def close_when_idle() -> None:
            await asyncio.sleep(_IDLE_SECONDS)
            del self._idle[closing]
            await converter.close()

        closing = asyncio.create_task(close_when_idle())
        self._idle[closing] = collection, converter

    def _take(self, closing: asyncio.Task[None]) -> Converter:
        closing.cancel()
        return self._idle.pop(closing)[1]
