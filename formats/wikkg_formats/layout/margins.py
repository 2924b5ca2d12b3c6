"""Takes running headers and footers out of the pages, and keeps the first of each."""

import re
from collections.abc import Sequence
from itertools import pairwise

from wikkg_formats.layout.geometry import Line, Page

Key = tuple[str, int, bool]

_MARGIN_SHARE, _MOST_LINES = 0.14, 4
# Left and right pages may differ.
_REACH = 2
_ROMAN = "any page number in letters"
_PAGE_NUMBER = re.compile(
    r"[-–|(\[ ]*(?i:page )?(?:\d{1,4}|[ivx]{1,5})(?: ?(?:of|/) ?\d{1,4})?[-–|)\] ]*"
)
_NUMBER = re.compile(r"(?<![\d.,:/])\d{1,4}(?![.,:]?\d)")


def strip_margins(pages: Sequence[Page], body_size: float) -> None:
    found = [
        {line: _keys(line, number, page, body_size) for line in _at_the_edges(page)}
        for number, page in enumerate(pages)
    ]
    on_page = [{key for keys in lines.values() for key in keys} for lines in found]
    kept = set[Key | str]()
    for number, (page, lines) in enumerate(zip(pages, found, strict=True)):
        page.margins = [text for text in dict.fromkeys(page.margins) if text not in kept]
        kept.update(page.margins)
        before = set[Key]().union(*on_page[max(0, number - _REACH) : number])
        after = set[Key]().union(*on_page[number + 1 : number + 1 + _REACH])
        repeated = {line for line, keys in lines.items() if keys & (before | after)}
        headers = _headers_of_tables(page, repeated)
        for line, keys in lines.items():
            is_heading = _is_heading(line, page, body_size)
            if line in repeated - headers and (keys & before or not is_heading):
                page.flows[0].remove(line)
                if not (keys & kept or is_heading or _PAGE_NUMBER.fullmatch(line.text)):
                    page.margins.append(line.text)
                kept |= keys
                for text, offset, _ in keys & (before | after):
                    if text not in (line.text, _ROMAN):
                        page.printed = number + offset
    _number_the_rest(pages)


def _number_the_rest(pages: Sequence[Page]) -> None:
    """A page between two that count on has its number, whether or not it shows it."""
    numbered = [(index, page.printed) for index, page in enumerate(pages) if page.printed]
    for (first, printed), (last, later) in pairwise(numbered):
        for index in range(first + 1, last) if later - printed == last - first else ():
            pages[index].printed = printed + index - first


def _headers_of_tables(page: Page, repeated: set[Line]) -> set[Line]:
    top = page.flows[0][: _MOST_LINES + 1] if page.flows else []
    return {
        line
        for line, row in pairwise(top)
        if min(len(line.fragments), len(row.fragments)) > 1 and row not in repeated
        if row.baseline - line.baseline < 2.5 * line.size
    }


def _at_the_edges(page: Page) -> list[Line]:
    """Return the lines in each margin that a gap parts from the body."""
    lines, edges = page.flows[0] if page.flows else [], []
    for ordered, edge in ((lines, page.top), (lines[::-1], page.bottom)):
        count = int(any(_PAGE_NUMBER.fullmatch(line.text) for line in ordered[:1]))
        for index, line in enumerate(ordered[:_MOST_LINES], 1):
            if abs(line.baseline - edge) > _MARGIN_SHARE * (page.bottom - page.top):
                break
            rest = ordered[index : index + 3]
            if not rest or _is_apart(line, rest):
                count = index
        edges += ordered[:count]
    return list(dict.fromkeys(edges))


def _is_apart(line: Line, rest: Sequence[Line]) -> bool:
    """A table's header is repeated too, but stands as close to its rows as they do."""
    gap = abs(rest[0].baseline - line.baseline)
    if len(rest) > 1 and len(line.fragments) > 1 and len(rest[0].fragments) > 1:
        return gap > max(2.5 * line.size, 1.5 * abs(rest[1].baseline - rest[0].baseline))
    return gap > 1.6 * line.size


def _is_heading(line: Line, page: Page, body_size: float) -> bool:
    return line.size > 1.15 * body_size and line.baseline < (page.top + page.bottom) / 2


def _keys(line: Line, number: int, page: Page, body_size: float) -> set[Key]:
    """A line repeats if it is the same, but for a number that counts with the pages."""
    text, is_top = line.text, line.baseline < (page.top + page.bottom) / 2
    keys = {(text, 0, is_top)}
    if _PAGE_NUMBER.fullmatch(text) and not _NUMBER.search(text):
        keys.add((_ROMAN, 0, is_top))
    for found in _NUMBER.finditer(text) if not _is_heading(line, page, body_size) else ():
        before, after = text[: found.start()], text[found.end() :]
        is_alone = any(fragment.text.strip("-–| ") == found[0] for fragment in line.fragments)
        is_counted = is_alone or re.search(r"(?i)(?:page|p\.|seite|[|·–-]) ?$", before)
        if is_counted or (not is_top and not (before and after)) or _PAGE_NUMBER.fullmatch(text):
            keys.add((f"{before}#{after}", int(found[0]) - number, is_top))
    return keys
