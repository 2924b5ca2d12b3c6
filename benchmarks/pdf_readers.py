"""Compare PDF readers on real files, for speed and for what they keep together.

    pip install pdfplumber pdf-oxide kreuzberg
    python benchmarks/pdf_readers.py FOLDER...

Speed is over every PDF with a text layer. Correctness is over those that are tagged, whose authors'
programs recorded each row and paragraph. Our reader does not look at tags. A row counts if it comes
out as one row with the same cells, and a paragraph if its words come out together and in order.
"""

import ctypes
import re
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import anydoc
import kreuzberg
import pdf_oxide
import pdfplumber
import pypdfium2
from pypdfium2 import raw
from timing import table

from wikkg_formats.composer import Composer
from wikkg_formats.files import read_file
from wikkg_formats.limits import OverLimit
from wikkg_formats.structure.rows import row_line, split_row
from wikkg_runtime.settings import Settings

_PARAGRAPH_LETTERS = 100


def ours(path: Path) -> str:
    read_file(".pdf", path.read_bytes(), out := Composer(Settings()))
    return out.document().text


def has_text_layer(path: Path) -> bool:
    """The others do no OCR, so a file with a page that needs it is no fair test."""
    with suppress(OverLimit):
        read_file(".pdf", path.read_bytes(), Composer(Settings.model_construct(max_ocr_pages=0)))
        return True
    return False


def by_pdfplumber(path: Path) -> str:
    lines = []
    with pdfplumber.open(path) as pdf:
        for page in pdf.pages:
            rows = (row for found in page.extract_tables() for row in found)
            lines += [row_line([" ".join((cell or "").split()) for cell in row]) for row in rows]
            lines.append(page.extract_text(use_text_flow=True))
            page.close()
    return "\n".join(lines)


def by_pdf_oxide(path: Path) -> str:
    pdf = pdf_oxide.PdfDocument(str(path))
    return "\n".join(pdf.to_markdown(page) for page in range(pdf.page_count()))


def by_kreuzberg(path: Path) -> str:
    config = kreuzberg.ExtractionConfig(output_format="markdown", use_cache=False)
    return str(kreuzberg.extract_file_sync(path, config=config).content)


def by_anydoc(path: Path) -> str:
    with suppress(anydoc.NeedsOcrError):  # it refuses a file that has one page without text
        return anydoc.to_markdown(path, ocr="reject")
    return ""


READERS: dict[str, Callable[[Path], str]] = {
    "WikKG, on pdfium": ours,
    "pdfplumber": by_pdfplumber,
    "pdf-oxide": by_pdf_oxide,
    "anydoc": by_anydoc,
    "Kreuzberg": by_kreuzberg,
}


def letters(text: str) -> str:
    return re.sub(r"\]\(http[^)]*\)|<br>|[\W_]", "", text).lower()


def cells(texts: list[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(letters, texts)))


class Tag(NamedTuple):
    kind: str
    text: str
    children: list["Tag"]

    def outermost(self) -> Iterator["Tag"]:
        """Yield the rows, and the paragraphs that are in none."""
        if self.kind in ("TR", "P"):
            yield self
        else:
            for child in self.children:
                yield from child.outermost()


def tag_of(element: Any, marked: dict[int, str]) -> Tag:
    size = raw.FPDF_StructElement_GetType(element, name := ctypes.create_string_buffer(200), 200)
    text, children = "", []
    for index in range(raw.FPDF_StructElement_CountChildren(element)):
        if child := raw.FPDF_StructElement_GetChildAtIndex(element, index):
            children.append(tag_of(child, marked))
            text += children[-1].text
        else:
            text += marked.get(raw.FPDF_StructElement_GetChildMarkedContentID(element, index), "")
    return Tag(name.raw[:size].decode("utf-16-le").rstrip("\0"), text, children)


def tagged(path: Path) -> tuple[int, list[tuple[str, ...]], list[str]]:
    """Return how many pages a file has, and the rows and paragraphs that its tags mark."""
    pdf, tags = pypdfium2.PdfDocument(path), list[Tag]()
    with pdfplumber.open(path) as plumbed:
        for page, other in zip(pdf, plumbed.pages, strict=True) if pdf.is_tagged() else ():
            marked, tree = defaultdict[int, str](str), raw.FPDF_StructTree_GetForPage(page.raw)
            for character in other.chars:
                marked[character["mcid"]] += character["text"]
            for index in range(raw.FPDF_StructTree_CountChildren(tree)):
                if element := raw.FPDF_StructTree_GetChildAtIndex(tree, index):
                    tags += tag_of(element, marked).outermost()
    rows = [cells([cell.text for cell in tag.children]) for tag in tags if tag.kind == "TR"]
    texts = [letters(tag.text) for tag in tags if tag.kind == "P"]
    paragraphs = [text for text in texts if len(text) > _PARAGRAPH_LETTERS]
    return len(pdf), [row for row in rows if len(row) > 1], paragraphs


def main() -> None:
    paths = [path for folder in sys.argv[1:] for path in sorted(Path(folder).glob("*.pdf"))]
    paths = list(filter(has_text_layer, paths))
    counts, rows, paragraphs = zip(*map(tagged, paths), strict=True)
    print(f"{len(paths)} files, {sum(counts)} pages. {sum(map(bool, rows))} are tagged.\n")
    results = []
    for name, read in READERS.items():
        began = time.perf_counter()
        texts = list(map(read, paths))
        speed, whole_rows, whole_paragraphs = sum(counts) / (time.perf_counter() - began), 0, 0
        for text, its_rows, its_paragraphs in zip(texts, rows, paragraphs, strict=True):
            found = {cells(split_row(line)) for line in text.splitlines() if line.startswith("|")}
            whole_rows += sum(row in found for row in its_rows)
            whole_paragraphs += sum(map(letters(text).__contains__, its_paragraphs))
        results.append((name, f"{speed:.0f}", whole_rows, whole_paragraphs))
    totals = f"Rows, of {sum(map(len, rows))}", f"Paragraphs, of {sum(map(len, paragraphs))}"
    table(["Reader", "Pages a second", *totals], results)


if __name__ == "__main__":
    main()
