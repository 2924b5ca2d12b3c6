"""Gives each block its place: its headings, page, sheet and part."""

import re
from collections.abc import Sequence

from wikkg.v1.collection_pb2 import (
    BLOCK_KIND_HEADING,
    BLOCK_KIND_PARAGRAPH,
    BLOCK_KIND_TABLE,
    Block,
    BlockKind,
    Span,
)
from wikkg_formats.structure.headers import Cells, column_names
from wikkg_formats.structure.values import kind_of

HEADING_CHARACTERS = 200
_CAPTION = re.compile(r"(?:Table|Figure|Exhibit|Schedule) [\dA-Z]", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[a-z)][.!?])\s+(?=[A-Z])")


def lead_in(paragraph: str) -> str:
    """Return the words with which a paragraph introduces what follows, if it does."""
    text = " ".join(paragraph[-2 * HEADING_CHARACTERS :].split())
    if _CAPTION.match(paragraph):
        return " ".join(paragraph[:HEADING_CHARACTERS].split())
    if text.endswith((":", "：")) or not re.search(r"[.!?。]", text[-2:]):
        last = _SENTENCE_END.split(text)[-1]
        if len(last) <= HEADING_CHARACTERS:
            return last
    return ""


class Outline:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.page, self.sheet, self.part = 0, "", ""
        # How far the pages' printed numbers are ahead of their places in the file.
        self.numbering = 0
        self._headings: list[tuple[int, str]] = []
        self._lead_in = ""

    def leave(self, level: int) -> None:
        """End the sections of this level and below."""
        self._headings = [heading for heading in self._headings if heading[0] < level]
        self._lead_in = ""

    def add_heading(self, span: Span, text: str, level: int) -> Block:
        self.leave(level)
        self._headings.append((level, text[:HEADING_CHARACTERS]))
        return self.add(BLOCK_KIND_HEADING, span)

    def add(self, kind: BlockKind.ValueType, span: Span, text: str = "") -> Block:
        headings = [heading for _, heading in self._headings]
        block = Block(
            kind=kind,
            span=span,
            headings=headings,
            page=self.page,
            sheet=self.sheet,
            part=self.part,
        )
        block.printed_page = self.numbering and self.page + self.numbering
        self.blocks.append(block)
        self._lead_in = lead_in(text) if kind == BLOCK_KIND_PARAGRAPH else ""
        return block

    def add_table(
        self,
        spans: Sequence[Span],
        rows: Sequence[Cells],
        header_rows: int,
        numbers: Sequence[int] = (),
    ) -> Block:
        caption = self._lead_in
        block = self.add(BLOCK_KIND_TABLE, Span(start=spans[0].start, end=spans[-1].end))
        table = block.table
        table.caption, table.header_rows = caption, header_rows
        table.columns.extend(column_names(rows[:header_rows]))
        names_down_its_side = bool(table.columns) and not table.columns[0]
        for index, (span, cells) in enumerate(zip(spans, rows, strict=True)):
            table.rows.add(
                span=span,
                number=numbers[index] if numbers else index + 1,
                is_label=header_rows <= index < len(rows) - 1
                and _is_label(cells, rows[index + 1], names_down_its_side),
            )
        return block


def _is_label(cells: Cells, below: Cells, names_down_its_side: bool) -> bool:
    """A name with no values may also be a row that has yet to be filled in."""
    first, *others = cells
    if not others or set(others) - {"", first} or kind_of(first) != "text":
        return False
    is_merged = all(others)
    in_capitals = first.isupper() and not below[0].isupper() and not any(map(str.isdigit, first))
    return is_merged or names_down_its_side or in_capitals or first.endswith(":")
