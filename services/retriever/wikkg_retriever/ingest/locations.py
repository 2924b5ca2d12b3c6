"""Finds the pages and headings of a text, from its form feeds and its Markdown."""

import re
from bisect import bisect_left, bisect_right

from wikkg.v1.collection_pb2 import Location, Span

_MARK = re.compile(
    r"\f|(?:^|(?<=\f))(?:(?P<fence>```|~~~)|#{1,6}[ \t]+(?P<heading>[^\n\f]+))", re.M
)
_HEADING_CHARACTERS = 200


class Locator:
    def __init__(self, text: str) -> None:
        page, heading, in_code = int("\f" in text), "", False
        self._starts, self._places = [0], [(page, heading)]
        for mark in _MARK.finditer(text):
            if mark[0] == "\f":
                # A slide's heading holds for that slide alone.
                page, heading, in_code = page + 1, "", False
            elif mark["fence"]:
                in_code = not in_code
            elif not in_code:
                heading = mark["heading"].strip().removesuffix(" #")[:_HEADING_CHARACTERS]
            if (page, heading) != self._places[-1]:
                self._starts.append(mark.start())
                self._places.append((page, heading))

    def within(self, passage: Span) -> list[Location]:
        first = bisect_right(self._starts, passage.start) - 1
        rows = range(first, max(first + 1, bisect_left(self._starts, passage.end)))
        places = [(max(0, self._starts[row] - passage.start), *self._places[row]) for row in rows]
        return [Location(start=s, page=p, heading=h) for s, p, h in places if p or h]
