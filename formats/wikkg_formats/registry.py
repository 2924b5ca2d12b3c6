"""Which module of `wikkg_formats.readers` reads which kind of file."""

import importlib
from typing import TYPE_CHECKING, Protocol, cast

if TYPE_CHECKING:
    from wikkg_formats.composer import Composer

# By name, so that a format's library is imported only when such a file is read.
READERS = {
    **dict.fromkeys([".txt", ".text"], "text"),
    **dict.fromkeys([".md", ".markdown"], "markdown"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html"),
    **dict.fromkeys([".csv", ".tsv"], "delimited"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls"], "workbook"),
    **dict.fromkeys([".docx", ".docm"], "word"),
    **dict.fromkeys([".pptx", ".pptm"], "slides"),
    **dict.fromkeys([".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"], "picture"),
    ".pdf": "pdf",
    ".doc": "old_word",
    ".ppt": "old_slides",
    ".odt": "open_text",
    ".ods": "open_sheets",
    ".odp": "open_slides",
    ".rtf": "rtf",
    ".epub": "epub",
    ".rst": "restructured",
    ".json": "json",
    ".xml": "xml",
    ".eml": "mail",
    ".mbox": "mailbox",
    ".msg": "outlook",
    ".zip": "archive",
}
UNKNOWN_KIND = "WikKG reads no files of this kind. Save it as a PDF, an Office file or text."


class Reader(Protocol):
    def read(self, content: bytes, out: "Composer") -> None:
        """Give a file's blocks to `out`, in reading order."""


def reader_for(suffix: str) -> Reader:
    return cast("Reader", importlib.import_module(f"wikkg_formats.readers.{READERS[suffix]}"))
