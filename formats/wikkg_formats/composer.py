"""Takes the blocks that a reader finds, and writes the document's text from them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from wikkg.v1.collection_pb2 import (
    BLOCK_KIND_CODE,
    BLOCK_KIND_FIELD,
    BLOCK_KIND_HEADING,
    BLOCK_KIND_LIST,
    BLOCK_KIND_MARGIN,
    BLOCK_KIND_PARAGRAPH,
    Block,
    BlockKind,
    Document,
    Span,
)
from wikkg_formats import limits
from wikkg_formats.dates import stated_date
from wikkg_formats.inline import PAGE_TURN, plain
from wikkg_formats.structure.headers import Cells, count_header_rows
from wikkg_formats.structure.markdown import find_blocks, find_plain_blocks
from wikkg_formats.structure.outline import HEADING_CHARACTERS, Outline
from wikkg_formats.structure.rows import row_line
from wikkg_runtime.settings import Settings

_LEVELS = 6
_NOTICES = 20
_TITLE_CHARACTERS = 300


class Item(NamedTuple):
    text: str
    marker: str = "-"
    depth: int = 0


class Composer:
    def __init__(
        self, settings: Settings, on_progress: Callable[[int, int], object] = lambda *_: None
    ) -> None:
        self.settings = settings
        # What the file's own metadata gives.
        self.title, self.date = "", ""
        # Set by a file that is worth keeping for its name alone.
        self.may_be_blank = False
        self.nesting = 0
        self._outline, self._notices = Outline(), list[str]()
        self._pieces: list[str] = []
        self._length = self._size = self._unpacked = self._scans_found = self._scans_read = 0
        self._on_progress = on_progress
        self._margins: list[str] = []

    @property
    def is_blank(self) -> bool:
        return not (self._outline.blocks or self._margins)

    @property
    def notice(self) -> str:
        notices = list(dict.fromkeys(self._notices))
        more = [f"{len(notices) - _NOTICES:,} more were left out."] * (len(notices) > _NOTICES)
        return " ".join(notices[:_NOTICES] + more)

    def document(self) -> Document:
        self._place_margins()
        made = Document(text="".join(self._pieces), blocks=self._outline.blocks)
        title, first = self.title, next(iter(made.blocks), Block())
        if not title and first.kind == BLOCK_KIND_HEADING and not (first.page or first.sheet):
            opens_it = made.text.startswith("# ", first.span.start) and not first.part
            title = first.headings[-1] * opens_it
        made.title = plain(title)[:_TITLE_CHARACTERS]
        made.original.date = stated_date(made.text) or self.date
        return made

    def heading(self, text: str, level: int) -> None:
        if len(text := plain(text)) > HEADING_CHARACTERS:
            self.paragraph(text)
        elif text:
            hashes = "#" * min(_LEVELS, self.nesting + level)
            level = self._depth + min(level, _LEVELS)
            self._count(self._outline.add_heading(self._write(f"{hashes} {text}"), text, level))

    def paragraph(self, text: str) -> None:
        self._add(BLOCK_KIND_PARAGRAPH, "\n".join(filter(None, map(plain, text.split("\n")))))

    def field(self, name: str, value: str) -> None:
        if value := plain(value):
            name = plain(name).rstrip(": ")
            self._add(BLOCK_KIND_FIELD, f"{name}: {value}" if name else value)

    def code(self, text: str) -> None:
        if text.strip():
            self._add(BLOCK_KIND_CODE, "```\n" + text.strip("\n").replace("\f", "\n") + "\n```")

    def items(self, items: Iterable[Item]) -> None:
        lines = ((item, plain(item.text)) for item in items)
        text = "\n".join(f"{'  ' * item.depth}{item.marker} {line}" for item, line in lines if line)
        self._add(BLOCK_KIND_LIST, text)

    def margin(self, text: str) -> None:
        """A running header or footer. It waits for the next block that is not a heading."""
        if (text := plain(text)) and text not in self._margins:
            self._margins.append(text)

    def table(
        self,
        rows: Sequence[Cells],
        marked: int = 0,
        numbers: Sequence[int] = (),
        pages: Sequence[int] = (),
    ) -> None:
        """Merged cells come filled in. `marked` is how many rows the file sets apart as header."""
        limits.check_text_size(self.settings, sum(sum(map(len, cells)) for cells in rows))
        grid = [list(map(plain, cells)) for cells in rows]
        if not (kept := [index for index, cells in enumerate(grid) if any(cells)]):
            return
        width = max(map(len, grid))
        grid = [grid[index] + [""] * (width - len(grid[index])) for index in kept]
        if len(grid) == 1 or _is_form(grid):
            self._form(grid)
            return
        header_rows = count_header_rows(grid, min(marked, len(grid) - 1))
        self._place_margins()
        page, spans = self._outline.page, []
        for position, (index, cells) in enumerate(zip(kept, grid, strict=True)):
            turns = pages[index] - page if pages else 0
            page += turns
            spans.append(self._write(row_line(cells), ("\n" + "\f" * turns) if position else None))
            if position + 1 == header_rows:
                self._write(row_line(["---"] * width), "\n")
        numbered = [numbers[index] for index in kept] if numbers else []
        self._count(self._outline.add_table(spans, grid, header_rows, numbered))
        self._outline.page = page

    def verbatim(self, text: str, *, markdown: bool) -> None:
        """Keep a text as it was written."""
        if text.strip():
            find = find_blocks if markdown else find_plain_blocks
            start, known = self._write(text).start, len(self._outline.blocks)
            find(text, self._outline, start, self._depth)
            for block in self._outline.blocks[known:]:
                self._count(block)

    def turn_to(self, page: int, printed: int = 0) -> None:
        if self._outline.page and page > self._outline.page:
            self._place_margins()
            self._write("\f" * (page - self._outline.page), "\n\n")
        self._outline.page = max(page, self._outline.page)
        self._outline.numbering = printed and printed - page

    def end_pages(self, count: int) -> None:
        self.turn_to(count + 1)
        self._outline.page = 0

    def end_sections(self) -> None:
        self._outline.leave(self._depth + 1)

    @contextmanager
    def sheet(self, name: str) -> Iterator[None]:
        self._outline.sheet = name
        self.heading(name, 2)
        yield
        self._outline.sheet = ""

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        """Read another file within this one, under a heading. If that fails, none of it stays."""
        outline, name = self._outline, plain(name)[-HEADING_CHARACTERS:] or "(no name)"
        own = self.title, self.date, outline.part
        before = len(self._pieces), len(outline.blocks), self._length, self._size
        outline.part, outline.page = " › ".join(filter(None, [outline.part, name])), 0
        self.heading(name, 1)
        self.nesting += 1
        try:
            yield
            self._place_margins()
        except Exception:
            pieces, blocks, self._length, self._size = before
            del self._pieces[pieces:], outline.blocks[blocks:], self._margins[:]
            raise
        finally:
            self.nesting -= 1
            self.title, self.date, outline.part = own
            outline.page, outline.numbering, outline.sheet = 0, 0, ""
            self.end_sections()

    def left_out(self, what: str) -> None:
        part = self._outline.part
        self._notices.append(plain(f"{part}: {what}" if part else what))

    def unpack(self, size: int) -> None:
        """All that a file holds shares one allowance, however deep it lies."""
        self._unpacked += size
        limits.check_unpacked_size(self.settings, self._unpacked)

    def scans_found(self, count: int) -> None:
        self._scans_found += count
        limits.check_ocr_pages(self.settings, self._scans_found)
        if count:
            self._on_progress(self._scans_read, self._scans_found)

    def scan_read(self) -> None:
        self._scans_read += 1
        self._on_progress(self._scans_read, self._scans_found)

    @property
    def _depth(self) -> int:
        return self.nesting * (_LEVELS + 1)

    def _form(self, grid: Sequence[Cells]) -> None:
        for cells in grid:
            filled = list(filter(None, cells))
            if _is_form([cells]):
                for name, value in zip(cells[::2], cells[1::2], strict=True):
                    self.field(name, value or "(blank)" * bool(name))
            else:
                self.paragraph("; ".join(filled[:1] if len(set(filled)) == 1 else filled))

    def _add(self, kind: BlockKind.ValueType, text: str) -> None:
        if text:
            if kind != BLOCK_KIND_MARGIN:
                self._place_margins()
            text = text.replace(PAGE_TURN, "\f" if self._outline.page else "")
            self._count(self._outline.add(kind, self._write(text), text))
            self._outline.page += text.count("\f")

    def _place_margins(self) -> None:
        while self._margins:
            self._add(BLOCK_KIND_MARGIN, self._margins.pop(0))

    def _write(self, text: str, separator: str | None = None) -> Span:
        if separator is None:
            separator = "\n\n" if self._pieces and not self._pieces[-1].endswith("\f") else ""
        self._pieces.append(separator + text)
        self._length += len(separator) + len(text)
        limits.check_text_size(self.settings, self._length)
        return Span(start=self._length - len(text), end=self._length)

    def _count(self, block: Block) -> None:
        self._size += block.ByteSize()
        limits.check_text_size(self.settings, self._size // 2)


def _is_form(grid: Sequence[Cells]) -> bool:
    """Names that end in a colon, each with its value beside it."""
    return len(grid[0]) % 2 == 0 and all(
        cells[0] and name.endswith(":") and not value.endswith(":") if name or value else True
        for cells in grid
        for name, value in zip(cells[::2], cells[1::2], strict=True)
    )
