"""Has files converted in another process, where a crash or a runaway costs only that file."""

import asyncio
import json
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from wikkg.errors import InvalidArgument
from wikkg.v1.collection_pb2 import Document
from wikkg_formats.limits import Blank, too_much_memory
from wikkg_runtime.settings import Settings

_LIMITS = {"max_document_mb", "max_unpacked_mb", "max_converter_mb", "max_ocr_pages"}


class Converted(NamedTuple):
    # With its title, text and blocks, and its original's date.
    document: Document
    notice: str


class Converter:
    """Its process starts with the first file, and again after each that fails."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process: Process | None = None

    async def convert(self, path: Path, on_progress: Callable[[int, int], object]) -> Converted:
        """`on_progress` is told how many scanned pages have been read, and how many there are."""
        if not (process := self._process) or process.returncode is not None:
            process = self._process = await self._start()
        assert process.stdin
        process.stdin.write(json.dumps(str(path)).encode() + b"\n")
        reply, payload = await self._reply(process)
        while "progress" in reply:
            on_progress(*reply["progress"])
            reply, payload = await self._reply(process)
        if "error" in reply:
            await self.close()  # it may have used up its memory
            raise InvalidArgument(reply["error"])
        if "blank" in reply:
            raise Blank(reply["blank"])
        return Converted(Document.FromString(payload), reply["notice"])

    async def _reply(self, process: Process) -> tuple[dict[str, Any], bytes]:
        """Each scanned page has the time limit to itself, and their number has a limit."""
        assert process.stdout
        seconds = self._settings.stage_timeout_seconds
        try:
            async with asyncio.timeout(seconds):
                reply = json.loads(await process.stdout.readuntil())
                return reply, await process.stdout.readexactly(reply["size"])
        except TimeoutError:
            cause = f"Reading it took over {seconds:g} s. Split it, or raise stage_timeout_seconds."
        except asyncio.IncompleteReadError:
            cause = f"It is damaged, or else: {too_much_memory(self._settings)}"
        await self.close()
        raise InvalidArgument(cause)

    async def close(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    async def _start(self) -> Process:
        limits = self._settings.model_dump_json(include=_LIMITS)
        # -P keeps a user's own Python files, in the working directory, from being imported.
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "wikkg_formats.worker", limits),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            env={name: value for name, value in os.environ.items() if "WIKKG_" not in name.upper()}
            | {"OPENBLAS_NUM_THREADS": "1"},
            limit=self._settings.max_document_bytes,
        )
