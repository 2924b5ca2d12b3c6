"""A CSV or TSV that is one document."""

from collections.abc import Iterator
from pathlib import Path

from wikkg_formats.charsets import decode
from wikkg_formats.readers.base import Findings
from wikkg_formats.readers.rows import named_rows
from wikkg_formats.tables import any_rows


def read(path: Path, findings: Findings) -> Iterator[str]:
    return named_rows(any_rows(decode(path.read_bytes())))
