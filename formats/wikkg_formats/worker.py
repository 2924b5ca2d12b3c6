"""The process in which files are read.

It takes a path a line. It replies with lines of JSON: any progress, and then the outcome, which is
followed by the bytes of a Document if there is one.
"""

import gc
import json
import os
import resource
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from wikkg.errors import InvalidArgument
from wikkg_formats.composer import Composer
from wikkg_formats.files import read_file
from wikkg_formats.limits import Blank, too_much_memory
from wikkg_runtime.settings import Settings


def _answer(path: Path, settings: Settings, replies: IO[bytes]) -> None:
    def reply(payload: bytes = b"", **fields: object) -> None:
        replies.write(json.dumps(fields | {"size": len(payload)}).encode() + b"\n" + payload)
        replies.flush()

    out = Composer(settings, lambda done, total: reply(progress=[done, total]))
    try:
        read_file(path.suffix, path.read_bytes(), out)
        if out.is_blank and not out.may_be_blank:
            cause = out.notice and f"No text was read. {out.notice}"
            raise Blank(cause or "It is blank. Give it some text, or remove it.")
        reply(out.document().SerializeToString(), notice=out.notice)
    except Blank as error:
        reply(blank=str(error))
    except InvalidArgument as error:
        reply(error=str(error))
    except MemoryError:
        reply(error=str(too_much_memory(settings)))


def main() -> None:
    settings = Settings.model_construct(**json.loads(sys.argv[1]))
    with suppress(ValueError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_DATA, (settings.max_converter_mb * 1_000_000,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # What a library prints must not be taken for a reply.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    gc.set_threshold(100_000)  # a large table is millions of lists, with no cycle among them
    for line in sys.stdin:
        path = Path(json.loads(line))
        tempfile.tempdir = str(path.parent)  # which is removed even if this process is killed
        _answer(path, settings, replies)


if __name__ == "__main__":
    main()
