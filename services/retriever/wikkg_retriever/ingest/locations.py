"""Says where in its document a stretch of text stands."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from wikkg.v1.collection_pb2 import Block, Location, Row, Span


class Locator:
    def __init__(self, text: str, blocks: Sequence[Block]) -> None:
        self._blocks, self._starts = blocks, [block.span.start for block in blocks]
        self._has_places = any(block.page or block.headings for block in blocks)
        self._page_ends = [end.start() for end in re.finditer("\f", text)]

    def block_at(self, position: int) -> Block:
        return self._blocks[max(0, bisect_right(self._starts, position) - 1)]

    def within(self, passage: Span) -> list[Location]:
        if not self._has_places:
            return []

        def between(marks: list[int]) -> list[int]:
            return marks[bisect_right(marks, passage.start) : bisect_left(marks, passage.end)]

        locations, last = [], Location()
        turns = sorted({passage.start, *between(self._starts), *between(self._page_ends)})
        for position in turns:
            if (place := self._place(self.block_at(position), position)) != last:
                last = place
                locations.append(Location(start=position - passage.start))
                locations[-1].MergeFrom(place)
        return locations

    def of_row(self, block: Block, row: Row) -> Location:
        place = self._place(block, row.span.start)
        place.row = row.number
        return place

    def _place(self, block: Block, position: int) -> Location:
        ends = self._page_ends
        turns = bisect_right(ends, position) - bisect_left(ends, block.span.start)
        return Location(
            page=block.page and block.page + turns,
            printed_page=block.printed_page and block.printed_page + turns,
            heading=block.headings[-1] if block.headings else "",
            sheet=block.sheet,
            part=block.part,
        )
