"""Turns each kind of file into plain text, with Markdown's headings and a form feed after a page.

Each converter yields pieces, so that one whose text is past the limit can be stopped early.
"""

import datetime
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from wikkg.errors import InvalidArgument
from wikkg_gateway.files.decoding import decode
from wikkg_gateway.files.tables import any_rows

TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown")
_OPENING_HEADING = re.compile(
    r"\A\s*(?:---\n.*?\n---\s*)?# +([^\n]{1,300}?)[ #]*(?:\n|\Z)", re.DOTALL
)
# pdfium marks a hyphen that only ends a line.
_SOFT_HYPHEN = re.compile("[\ufffe\x02]\n?")
_LINE_RUNS_ON = re.compile(r" *\n(?=[a-z])|(?<=[^\n]{40}[a-z,]) *\n(?=\w)")
_ROWS_BEFORE_HEADER = 10


@dataclass
class Findings:
    """What a converter learns beside the text."""

    title: str = ""
    scanned_pages: list[int] = field(default_factory=list)


def _plain(path: Path, findings: Findings) -> Iterator[str]:
    yield _titled(decode(path.read_bytes()), findings)


def _pdf(path: Path, findings: Findings) -> Iterator[str]:
    import pypdfium2 as pdfium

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


def _html(path: Path, findings: Findings) -> Iterator[str]:
    yield _markdown(decode(path.read_bytes()), findings)


def _word(path: Path, findings: Findings) -> Iterator[str]:
    import mammoth

    html = mammoth.convert_to_html(
        io.BytesIO(path.read_bytes()),
        style_map="p[style-name='Title'] => h1:fresh",
        convert_image=lambda image: [],
    )
    yield _markdown(html.value, findings)


def _markdown(html: str, findings: Findings) -> str:
    from wikkg_gateway.files.pages import to_markdown

    findings.title, text = to_markdown(html)
    return _titled(text, findings)


def _slides(path: Path, findings: Findings) -> Iterator[str]:
    import pptx

    for slide in pptx.Presentation(str(path)).slides:
        title = slide.shapes.title
        parts = [f"# {' '.join(title.text.split())}"] if title and title.text.strip() else []
        parts += _shape_texts(shape for shape in slide.shapes if shape != title)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame):
            parts.append(notes.text)
        yield "\n\n".join(filter(str.strip, parts)).replace("\v", "\n") + "\n\n\f"


def _shape_texts(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shape_texts(shape.shapes)
        elif getattr(shape, "has_table", False):
            yield "".join(_rows([cell.text for cell in row.cells] for row in shape.table.rows))
        elif shape.has_text_frame:
            yield shape.text_frame.text


def _workbook(path: Path, findings: Findings) -> Iterator[str]:
    import python_calamine as calamine

    try:
        workbook = calamine.CalamineWorkbook.from_path(path)
    except calamine.PasswordError:
        raise locked() from None
    for name in workbook.sheet_names:
        try:
            rows = _rows(workbook.get_sheet_by_name(name, load_merged_cells=False).to_python())
        except calamine.CalamineError as error:
            if "Cell limit" not in str(error):
                raise
            raise InvalidArgument(
                f"The sheet {name!r} spans over 100 million cells. Clear any stray, far-off cell."
            ) from None
        if first := next(rows, ""):
            yield f"## {name}\n\n{first}"
            yield from rows
            yield "\n"


def _table(path: Path, findings: Findings) -> Iterator[str]:
    return _rows(any_rows(decode(path.read_bytes())))


def _rows(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Name each value by its column, so that a passage far from the header still makes sense."""
    texts = ([" ".join(_cell(value).split()) for value in row] for row in rows)
    first = list(islice(texts, _ROWS_BEFORE_HEADER))
    # Rows above the header, such as a title, fill fewer cells. Its corner may be empty.
    width = max((sum(map(bool, cells[1:])) for cells in first), default=0)
    header: list[str] | None = None
    for cells in chain(first, texts):
        filled = list(filter(None, cells))
        if header is None and sum(map(bool, cells[1:])) >= max(1, width):
            header = cells if any(c.isalpha() for c in "".join(filled)) else []
        elif header and len(filled) > 1:
            names = header + [""] * len(cells)
            filled = [f"{n}: {c}" if n else c for n, c in zip(names, cells, strict=False) if c]
        if filled:
            yield "; ".join(filled) + "\n"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # as a spreadsheet shows it: 7, and 0.3 for 0.1 + 0.2
    return value.isoformat(" ") if isinstance(value, datetime.datetime) else str(value)


def _titled(text: str, findings: Findings) -> str:
    if not findings.title and (heading := _OPENING_HEADING.match(text)):
        findings.title = heading[1]
    return text


def locked() -> InvalidArgument:
    return InvalidArgument("It is locked with a password. Save a copy without one.")


CONVERTERS: dict[str, Callable[[Path, Findings], Iterator[str]]] = {
    **dict.fromkeys(TEXT_SUFFIXES, _plain),
    **dict.fromkeys([".html", ".htm"], _html),
    **dict.fromkeys([".csv", ".tsv"], _table),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls"], _workbook),
    ".pdf": _pdf,
    ".docx": _word,
    ".pptx": _slides,
}
KINDS = "PDF, Word (.docx), PowerPoint (.pptx), Excel, HTML, Markdown, text, CSV or JSON Lines"
