"""Plain text and Markdown."""

from collections.abc import Iterator
from pathlib import Path

from wikkg_formats.charsets import decode
from wikkg_formats.readers.base import Findings, titled


def read(path: Path, findings: Findings) -> Iterator[str]:
    yield titled(decode(path.read_bytes()), findings)
