"""The blocks of any document. One that came as text is read as Markdown whenever it is needed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wikkg.v1.collection_pb2 import Block, Document, Span
from wikkg_formats.structure.markdown import find_blocks, struck_out
from wikkg_formats.structure.outline import Outline

# It goes up whenever a file or a text would now give other blocks or passages than before.
READER_VERSION = 1


class Structure(NamedTuple):
    # With spaces in place of what is struck out.
    text: str
    blocks: Sequence[Block]


def structure_of(document: Document) -> Structure:
    if document.blocks:
        return Structure(document.text, document.blocks)
    text, outline = without_struck(document.text, " "), Outline()
    find_blocks(text, outline)
    return Structure(text, outline.blocks)


def without_struck(text: str, filler: str = "") -> str:
    pieces, kept = list[str](), 0
    for start, end in struck_out(text):
        pieces += text[kept:start], filler * (end - start)
        kept = end
    return "".join([*pieces, text[kept:]])


def is_sound(document: Document) -> bool:
    """Say whether its blocks and their rows lie in its text, one after another."""

    def spans() -> Iterator[Span]:
        for block in document.blocks:
            rows = [row.span for row in block.table.rows]
            yield Span(start=block.span.start, end=block.span.start)
            yield from rows
            yield Span(start=block.span.end, end=block.span.end)

    edges = [0, *(edge for span in spans() for edge in (span.start, span.end)), len(document.text)]
    return edges == sorted(edges)


def repeated_size(blocks: Sequence[Block]) -> int:
    """Count the characters of the columns' names, over all the rows that will carry them."""
    return sum(len(block.table.rows) * sum(map(len, block.table.columns)) for block in blocks)
