"""Has files converted in another process, where a crash or a runaway costs only that file."""

import asyncio
import json
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wikkg.errors import InvalidArgument
from wikkg_formats.limits import Blank, too_much_memory
from wikkg_runtime.settings import Settings

_LIMITS = {"max_document_mb", "max_unpacked_mb", "max_converter_mb"}


class Converted(NamedTuple):
    title: str
    text: str
    notice: str


class Converter:
    """Its process starts with the first file, and again after each that fails."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process: Process | None = None

    async def convert(self, path: Path) -> Converted:
        process = self._process = self._process or await self._start()
        assert process.stdin
        assert process.stdout
        process.stdin.write(json.dumps(str(path)).encode() + b"\n")
        seconds = self._settings.stage_timeout_seconds
        try:
            line = await asyncio.wait_for(process.stdout.readline(), seconds)
        except TimeoutError:
            await self.close()
            raise InvalidArgument(
                f"Reading it took over {seconds:g} s. Split it, or raise stage_timeout_seconds."
            ) from None
        if not line.endswith(b"\n"):
            await self.close()
            raise InvalidArgument(f"It is damaged, or else: {too_much_memory(self._settings)}")
        if "error" in (result := json.loads(line)):
            await self.close()  # it may have used up its memory
            raise InvalidArgument(result["error"])
        if "blank" in result:
            raise Blank(result["blank"])
        return Converted(**result)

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
            env={name: value for name, value in os.environ.items() if "WIKKG_" not in name.upper()},
            # JSON may spell a character in six.
            limit=7 * self._settings.max_document_bytes,
        )
