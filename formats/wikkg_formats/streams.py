"""Opens files that may be compressed, and reads JSON Lines as people save them."""

import bz2
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any, NamedTuple

from isal import igzip_threaded, isal_zlib

from wikkg.errors import FailedPrecondition, InvalidArgument
from wikkg_formats.charsets import decode

_BZIP2 = re.compile(rb"BZh\d(?:1AY&SY|\x17rE8P\x90)")
_DAMAGE: tuple[Any, ...] = (EOFError, zlib.error, isal_zlib.error, gzip.BadGzipFile)
_FIELDS = ("_id", "id", "title", "text", "contents", "metadata")


class Unreadable(FailedPrecondition):
    """A file cannot be opened, or cannot be read to its end."""


class Opened(NamedTuple):
    """A file's content, and the file itself, whose position tells how far reading has come."""

    content: io.BufferedReader
    raw: IO[bytes]


@contextmanager
def opened(path: Path, ahead: bool = False) -> Iterator[Opened]:
    """If `ahead`, gzip is unpacked on another core, a megabyte at a time."""
    try:
        with path.open("rb") as raw:
            magic = raw.peek(10)
            unpack: Any = bz2.open if _BZIP2.match(magic) else nullcontext
            if magic.startswith(b"\x1f\x8b\x08"):
                unpack = _gunzip_ahead if ahead else gzip.open
            with unpack(raw) as content:
                yield Opened(content, raw)
    except _DAMAGE:
        raise Unreadable(f"{path} is cut short or damaged. Download or pack it again.") from None
    except OSError as error:
        raise Unreadable(f"Cannot read {path}: {error.strerror or error}.") from None


def _gunzip_ahead(raw: IO[bytes]) -> io.BufferedReader:
    unpacking: Any = igzip_threaded.open(raw)
    return io.BufferedReader(unpacking.detach(), 1 << 20)  # its own holds a quarter of an entity


def content_suffix(path: Path) -> str:
    """Return the suffix of what a file holds, once it is unpacked."""
    packed = path.suffix.lower() in (".gz", ".bz2")
    return (path.with_suffix("") if packed else path).suffix.lower()


def read_text(path: Path) -> str:
    with opened(path) as file:
        return decode(file.content.read(), str(path))


def text_lines(path: Path, max_characters: int) -> Iterator[tuple[int, str | None]]:
    """Yield each line that is not blank, with its number. One that is too long is None."""
    with opened(path) as file:
        encoding = json.detect_encoding(file.content.peek(4)[:4])
        # Undecodable bytes are kept as surrogates, so that only their own line is refused.
        errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
        text = io.TextIOWrapper(file.content, encoding, errors)
        for number, line in enumerate(iter(lambda: text.readline(max_characters), ""), 1):
            if len(line) == max_characters and not line.endswith("\n"):
                while line and not line.endswith("\n"):
                    line = text.readline(max_characters)
                yield number, None
            elif line := line.lstrip("\ufeff").strip():
                if number == 1 and line.startswith("["):
                    raise Unreadable(
                        f"{path} is one JSON array. Write a record a line: jq -c '.[]'."
                    )
                yield number, line


def parse_record(line: str | None) -> dict[str, Any]:
    """Parse a line of JSON Lines, with its keys in lower case."""
    if line is None:
        raise InvalidArgument("The line is too long. Split its text, or raise max_document_mb.")
    try:
        record = json.loads(line.encode(), parse_int=_integer, parse_constant=lambda _: None)
        json.dumps(record, ensure_ascii=False).encode()
    except UnicodeError:
        raise InvalidArgument("The line is not valid Unicode. Save the file as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise InvalidArgument(
            f"The line is not valid JSON ({error.msg} at column {error.colno}). "
            "Write one object a line."
        ) from None
    except RecursionError:
        raise InvalidArgument("The line is nested too deeply. Flatten it.") from None
    if not isinstance(record, dict):
        raise InvalidArgument("The line is not a JSON object. Write one object a line.")
    # Only the names that we read are folded. Any other is the user's metadata, and stays as it is.
    folded = {key.strip().lower(): key for key in record if key.strip().lower() not in record}
    renamed: dict[str, str] = {folded[name]: name for name in _FIELDS if name in folded}
    return {renamed.get(key, key): value for key, value in dict[str, Any](record).items()}


def _integer(digits: str) -> int | str:
    """Protobuf's numbers are doubles, which would round a long one such as a tweet's id."""
    return int(digits) if len(digits) < 16 else digits
