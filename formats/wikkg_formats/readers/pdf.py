"""A PDF's text layer."""

import re
from collections.abc import Iterator
from pathlib import Path

import pypdfium2 as pdfium

from wikkg_formats.readers.base import Findings, locked

# pdfium marks a hyphen that only ends a line.
_SOFT_HYPHEN = re.compile("[\ufffe\x02]\n?")
_LINE_RUNS_ON = re.compile(r" *\n(?=[a-z])|(?<=[^\n]{40}[a-z,]) *\n(?=\w)")


def read(path: Path, findings: Findings) -> Iterator[str]:
    try:
        pdf = pdfium.PdfDocument(path)
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise locked() from None
        raise
    with pdf:
        for number, page in enumerate(pdf, 1):
            text = re.sub(r"\r\n?|\f", "\n", page.get_textpage().get_text_range()).strip()
            if not text and any(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])):
                findings.scanned_pages.append(number)
            page.close()
            yield _LINE_RUNS_ON.sub(" ", _SOFT_HYPHEN.sub("", text)) + "\n\n\f"
