"""Finds the headings, paragraphs and lists of a stretch of a document's text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wikkg_generator.spelling import Span

_MARKER = r"(?:[-*+•▪◦–]|\d{1,2}[.)]|\(?[a-z]\))"
ITEM = re.compile(rf"^[ \t\f]*{_MARKER}[ \t]+(?=\S)", re.MULTILINE)
_PARAGRAPH = re.compile(r"\S(?:[^\n]|\n(?![ \t\r\f]*(?:\n|#+ )))*")
_MARKED_HEADING = re.compile(r"#+ +([^\n]+)")
# A few words on a line of their own, which plain text and unstyled PDFs have for a heading.
_PLAIN_HEADING = re.compile(r"(?![a-z|>])(?:[^\s:|]+ ){0,6}[^\s:|]*[^\W_]\)?")
_SENTENCE_END = re.compile(r"[.!?:](?:\s|$)")


class Part(NamedTuple):
    start: int
    end: int
    heading: str = ""
    # A list's items. Its span begins with its lead-in, if it has one.
    items: tuple[Span, ...] = ()


def parts_of(text: str) -> list[Part]:
    parts: list[Part] = []
    for part in _paragraphs(text):
        last = parts[-1] if parts else None
        if last and part.items and part.start == part.items[0][0] and _goes_on(text, last, part):
            parts[-1] = Part(last.start, part.end, items=last.items + part.items)
        else:
            parts.append(part)
    return [
        part._replace(heading=text[part.start : part.end])
        if following and _heads(text, part, following)
        else part
        for part, following in zip(parts, [*parts[1:], None], strict=False)
    ]


def _paragraphs(text: str) -> Iterator[Part]:
    for paragraph in _PARAGRAPH.finditer(text):
        start, end = paragraph.start(), paragraph.start() + len(paragraph[0].rstrip())
        if heading := _MARKED_HEADING.match(text, start, end):
            yield Part(*heading.span(), heading[1].strip())
            start = end - len(text[heading.end() : end].lstrip())
        if start < end:
            starts = [start + item.start() for item in ITEM.finditer(text[start:end])]
            ends = [len(text[:at].rstrip()) for at in starts[1:]] + [end]
            yield Part(start, end, items=tuple(zip(starts, ends, strict=False)))


def _goes_on(text: str, before: Part, items: Part) -> bool:
    if before.items:
        return not text.startswith(("1.", "1)"), items.start)
    return not before.heading and text.endswith(":", 0, before.end)


def _heads(text: str, part: Part, following: Part) -> bool:
    return bool(
        not (part.heading or part.items or following.heading)
        and _PLAIN_HEADING.fullmatch(text, part.start, part.end)
        and any(map(str.isalpha, text[part.start : part.end]))
        and (following.items or _SENTENCE_END.search(text, following.start, following.end))
    )
