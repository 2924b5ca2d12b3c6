"""Widens extracts for a model with room to spare: a row to its table, a cut list to its ends."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

from wikkg.v1.collection_pb2 import Location, Row
from wikkg.v1.retriever_pb2 import Hit, SourceTable
from wikkg_formats.structure.rows import labelled
from wikkg_generator.evidence.extracts import Extract

# About 2,000 tokens. Of a larger table, only the rows that were found are given.
_MOST_CHARACTERS = 6000


def whole_blocks(extracts: Sequence[Extract]) -> list[Extract]:
    widened: dict[tuple[str, str], Extract] = {}
    for extract in extracts:
        whole = _table(extract) if extract.is_row else _paragraphs(extract)
        whole = whole if len(whole.text) <= _MOST_CHARACTERS else extract
        widened.setdefault((whole.hit.document_id, whole.text), whole)
    return list(widened.values())


def _paragraphs(extract: Extract) -> Extract:
    first, last = extract.part_at(extract.start), extract.part_at(extract.end - 1)
    return replace(extract, start=min(first.start, extract.start), end=max(last.end, extract.end))


def _table(row: Extract) -> Extract:
    for found in row.source.tables:
        if found.position == row.hit.table and not found.partial:
            table, whole = found.block.table, Hit()
            whole.CopyFrom(row.hit)
            whole.ClearField("table")
            cells = ([cell.text for cell in it.cells] for it in table.rows[table.header_rows :])
            lines = [labelled(table.columns, texts) for texts in cells]
            whole.text, start = "\n".join(lines), 0
            del whole.locations[:]
            for line, it in zip(lines, table.rows[table.header_rows :], strict=True):
                place = whole.locations.add()
                place.CopyFrom(location_of(row.hit, found, it))
                place.start, start = start, start + len(line) + 1
            return Extract.whole(whole, row.source)
    return row


def location_of(hit: Hit, table: SourceTable, row: Row) -> Location:
    """Return where a row stands, from where another of its table was found."""
    location, ends = Location(), table.page_ends
    location.CopyFrom(next(iter(hit.locations), Location()))
    location.row = row.number
    if location.page:
        location.page += bisect_right(ends, row.span.start) - bisect_right(ends, hit.span.start)
    return location
