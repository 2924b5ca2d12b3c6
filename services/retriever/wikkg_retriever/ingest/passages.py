"""Cuts a document into passages: runs of whole blocks under one heading, and rows of tables."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from wikkg.v1.collection_pb2 import (
    BLOCK_KIND_CODE,
    BLOCK_KIND_HEADING,
    BLOCK_KIND_LIST,
    BLOCK_KIND_PARAGRAPH,
    BLOCK_KIND_TABLE,
    Block,
    Document,
    Passage,
    Span,
)
from wikkg_formats.structure.documents import structure_of
from wikkg_formats.structure.outline import lead_in
from wikkg_formats.structure.rows import cells_of, labelled
from wikkg_retriever.ingest.locations import Locator
from wikkg_retriever.ingest.splitter import Splitter

_CONTEXT_TOKENS = 56
_NAMELESS_SHEET = re.compile(r"(?:Sheet|Tabelle|Feuil|Hoja) ?\d+")
_BLANK_LINES = re.compile(r"\n\s*\n")


def cut(document: Document, splitter: Splitter) -> list[Passage]:
    """Return passages with their text, span, context and locations."""
    cutter = _Cutter(document, splitter)
    return list(cutter.passages()) or [Passage(span=Span())]


def uncut(document: Document) -> list[Passage]:
    span = Span(end=len(document.text))
    locations = Locator(*structure_of(document)).within(span)
    return [Passage(text=document.text, span=span, locations=locations)]


class _Cutter:
    def __init__(self, document: Document, splitter: Splitter) -> None:
        self._title, (self._text, self._blocks) = document.title, structure_of(document)
        self._splitter, self._locator = splitter, Locator(self._text, self._blocks)
        self._room = splitter.tokens - splitter.size(splitter.heading(document.title))

    def passages(self) -> Iterator[Passage]:
        run: list[Block] = []
        for position, block in enumerate(self._blocks):
            if block.kind == BLOCK_KIND_TABLE:
                while run and self._is_context_of(run[-1], block):
                    run.pop()
                yield from self._prose(run)
                yield from self._rows(block, position)
                run = []
                continue
            if run and _parts(run[-1], block):
                yield from self._prose(run)
                run = []
            run.append(block)
        yield from self._prose(run)

    def _is_context_of(self, block: Block, table: Block) -> bool:
        """What every row is read with needs no passage of its own."""
        if block.kind == BLOCK_KIND_HEADING:
            said = block.headings[-1] if block.headings else ""
        else:
            said = " ".join(self._slice(block.span).split())
        if said == self._title or _NAMELESS_SHEET.fullmatch(said):
            return True
        return said in self._context([*table.headings, table.table.caption]).split(" › ")

    def _prose(self, run: Sequence[Block]) -> Iterator[Passage]:
        if not run:
            return
        offset, path = run[0].span.start, list(run[-1].headings)
        lead_ins = {
            block.span.start: lead
            for before, block in pairwise(run)
            if block.kind in (BLOCK_KIND_LIST, BLOCK_KIND_CODE)
            and before.kind == BLOCK_KIND_PARAGRAPH
            and (lead := lead_in(self._slice(before.span))).endswith((":", "："))
        }
        contexts = [self._context(path), *(self._context([*path, n]) for n in lead_ins.values())]
        room = self._room - max(map(self._size, contexts))
        for piece in self._splitter.spans(self._held_together(run, lead_ins), room):
            span = Span(start=offset + piece.start, end=offset + piece.end)
            block = self._locator.block_at(span.start)
            # The headings that it begins with are in its text.
            above = path[: len(block.headings) - (block.kind == BLOCK_KIND_HEADING)]
            yield Passage(
                text=self._slice(span),
                span=span,
                context=self._context([*above, lead_ins.get(block.span.start, "")]),
                locations=self._locator.within(span),
            )

    def _held_together(self, run: Sequence[Block], lead_ins: dict[int, str]) -> str:
        """Return the run's text with weaker breaks where no cut is wanted. No offset moves."""
        pieces: list[str] = []
        for before, block in zip([None, *run], run, strict=False):
            gap = self._text[before.span.end : block.span.start] if before else ""
            if before and before.kind == BLOCK_KIND_HEADING:
                gap = " " * len(gap)
            elif block.span.start in lead_ins:
                gap = "\n".rjust(len(gap))
            text = self._slice(block.span)
            if block.kind in (BLOCK_KIND_LIST, BLOCK_KIND_CODE):
                text = _BLANK_LINES.sub(lambda lines: "\n".rjust(len(lines[0])), text)
            pieces += gap, text
        return "".join(pieces)

    def _rows(self, block: Block, position: int) -> Iterator[Passage]:
        table, columns = block.table, list(block.table.columns)
        path = [*block.headings, table.caption]
        context, found = self._context(path), False
        room = self._room - self._size(context)
        for row in table.rows[table.header_rows :]:
            cells = cells_of(self._text, row)
            if row.is_label:
                context = self._context([*path, cells[0].removesuffix(":")])
                room = self._room - self._size(context)
            for text in self._pieces(columns, cells[:1] if row.is_label else cells, room):
                found, place = True, self._locator.of_row(block, row)
                yield Passage(
                    text=text, span=row.span, context=context, table=position, locations=[place]
                )
        if not found:  # it is only a header
            yield from self._prose([block])

    def _pieces(self, columns: list[str], cells: list[str], room: int) -> Iterator[str]:
        """A row that is too long is cut between cells, and each piece says whose it is."""
        text = labelled(columns, cells)
        if 3 * len(text) <= room or self._splitter.size(text) <= room:
            yield from [text] * bool(text)
            return
        key = self._splitter.beginning(labelled(columns[:1], cells[:1]), room // 4)
        lines = text.replace("; ", ";\n")
        for span in self._splitter.spans(lines, room - self._size(key)):
            yield f"{key}; " * bool(span.start and key) + text[span.start : span.end]

    def _context(self, path: Sequence[str]) -> str:
        """The innermost say the most, so the outermost go first if there is no room."""
        names = [
            name
            for name in dict.fromkeys(path)
            if name and name != self._title and not _NAMELESS_SHEET.fullmatch(name)
        ]
        if not names:
            return ""
        room = min(_CONTEXT_TOKENS, self._room // 3)
        while len(names) > 1 and self._splitter.size(" › ".join(names)) > room:
            del names[0]
        return self._splitter.beginning(" › ".join(names), room)

    def _size(self, context: str) -> int:
        return self._splitter.size(f"{context} ›") if context else 0

    def _slice(self, span: Span) -> str:
        return self._text[span.start : span.end]


def _parts(before: Block, block: Block) -> bool:
    """A heading stays with what follows it. Anything else ends at a heading, or with its page."""
    if (
        before.kind == BLOCK_KIND_HEADING
        and block.headings[: len(before.headings)] == before.headings[:]
    ):
        return False
    if before.kind == block.kind == BLOCK_KIND_HEADING and before.page == block.page > 0:
        return False  # a printed title of several lines
    places = [(b.page, b.part, b.headings[:]) for b in (before, block)]
    return block.kind == BLOCK_KIND_HEADING or places[0] != places[1]
