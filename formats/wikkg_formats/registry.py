"""Which module of `wikkg_formats.readers` reads which kind of file."""

import importlib
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol, cast

from wikkg_formats.readers.base import Findings

TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown")
# By name, so that a format's library is imported only when such a file is read.
READERS = {
    **dict.fromkeys(TEXT_SUFFIXES, "text"),
    **dict.fromkeys([".html", ".htm"], "html"),
    **dict.fromkeys([".csv", ".tsv"], "delimited"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls"], "workbook"),
    ".pdf": "pdf",
    ".docx": "word",
    ".pptx": "slides",
}
KINDS = "PDF, Word (.docx), PowerPoint (.pptx), Excel, HTML, Markdown, text, CSV or JSON Lines"


class Reader(Protocol):
    def read(self, path: Path, findings: Findings) -> Iterator[str]:
        """Yield plain text, with Markdown's headings and a form feed after each page.

        It comes in pieces, so that a file whose text is past the limit can be stopped early.
        """


def reader_for(suffix: str) -> Reader:
    return cast("Reader", importlib.import_module(f"wikkg_formats.readers.{READERS[suffix]}"))
