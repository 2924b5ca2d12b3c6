"""Finds where the blocks of Markdown or plain text begin and end.

The text is never rewritten, so a parser's tree would be of no use, and on a large table it would
take a hundred times the text's memory.
"""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from wikkg.v1.collection_pb2 import (
    BLOCK_KIND_CODE,
    BLOCK_KIND_LIST,
    BLOCK_KIND_PARAGRAPH,
    Span,
)
from wikkg_formats.structure.headers import ROWS_JUDGED, count_header_rows
from wikkg_formats.structure.outline import Outline
from wikkg_formats.structure.rows import split_row

_FENCE = r" {0,3}(?:`{3,}+[^`\n]*+$|~{3,})"
_HEADING = r" {0,3}\#{1,6}[ \t]++[^\n]"
_ROW = r"[^|\n]*+\|[^\n]*+"
_DASHES = r"[ \t]*+:?-++:?[ \t]*+"
_TABLE = rf"{_ROW}\n(?={_ROW})[ \t]*+\|?{_DASHES}(?:\|{_DASHES})*+\|?[ \t]*+$"
_ITEM = r"[ \t]*+(?:[-*+•]|\d{1,3}[.)])[ \t]++\S"
_FILLED = rf"(?!{_FENCE}|{_HEADING}|{_TABLE})[ \t]*+[^\n]++"
_BLOCK = re.compile(
    rf"""
      (?P<code>\A---\n(?=\w+:)(?s:.{{0,5000}}?)\n---$
        | ^(?={_FENCE})[ ]*(?P<fence>`++|~++)(?s:.*?)(?:^[ ]{{0,3}}(?P=fence)[`~]*+[ ]*$|\Z))
    | ^[ ]{{0,3}}(?P<hashes>\#{{1,6}})[ \t]++(?P<heading>[^\n]++)
    | (?P<table>^{_TABLE}(?:\n{_ROW})*+)
    | (?P<list>^(?={_ITEM})[^\n]++
        (?:\n{_FILLED}|\n(?:[ \t]*+\n)++(?={_ITEM}|[ \t]{{2}}){_FILLED})*+)
    | ^(?P<underlined>[^\n\w]*+\w[^\n]{{0,200}})\n[ ]{{0,3}}(?P<underline>={{3,}}+|-{{3,}}+)[ ]*$
    | ^[ \t]*+[^\n]++(?:\n(?![ \t]*+(?:[-*+•]|1[.)])[ \t]++\S){_FILLED})*+
    """.replace(" {0,3}", "[ ]{0,3}"),
    re.MULTILINE | re.VERBOSE,
)
_LINE = re.compile(r"[^\n]+")
_CODE_OR_STRUCK = re.compile(
    r"(`[^`\n]{1,500}`)|(?<!~)~~(?![\s~])[^~]{1,2000}?(?<=\S)~~(?!~)"
    r"|<(del|strike)>[^<]*+</\2>|<!--[^<>]*+(?<=--)>"
)
_SECTION_NUMBER = re.compile(r"(?:\d+(?:\.\d+)*\.?|[IVX]+\.) +(?=[A-Z])")
_TITLE_WORDS, _TITLE_CHARACTERS = 8, 100


def find_blocks(text: str, outline: Outline, offset: int = 0, depth: int = 0) -> None:
    """Add the blocks of a text that stands at `offset`, under headings that are `depth` deep."""
    _Scanner(text, outline, offset, depth).scan(guess_headings=False)


def find_plain_blocks(text: str, outline: Outline, offset: int = 0, depth: int = 0) -> None:
    """Do the same for text whose headings may be no more than short lines."""
    _Scanner(text, outline, offset, depth).scan(guess_headings=True)


def struck_out(text: str) -> Iterator[tuple[int, int]]:
    """Yield the stretches that Markdown crosses out or hides."""
    if "~~" in text or "<" in text:
        for block in _BLOCK.finditer(_shadow(text)):
            for found in () if block["code"] else _CODE_OR_STRUCK.finditer(text, *block.span()):
                if not found[1]:
                    yield found.span()


def _shadow(text: str) -> str:
    """Every offset stays as it was."""
    return text.replace("\r\n", " \n").replace("\f", "\n")


class _Scanner:
    def __init__(self, text: str, outline: Outline, offset: int, depth: int) -> None:
        self._text, self._shadow, self._outline = text, _shadow(text), outline
        self._offset, self._depth = offset, depth

    def scan(self, guess_headings: bool) -> None:
        outline, counted = self._outline, 0
        outline.page = outline.page or int("\f" in self._text)
        found = (match for match in _BLOCK.finditer(self._shadow) if not match[0].isspace())
        for match, following in pairwise(chain(found, [None])):
            assert match
            start, end = match.span()
            outline.page, counted = outline.page + self._text.count("\f", counted, start), start
            if match["heading"]:
                heading = re.sub(r"(?<![ #]) +#+$", "", match["heading"].strip())
                self._heading(start, end, heading, len(match["hashes"]))
            elif match["underlined"]:
                self._heading(start, end, match["underlined"], 1 + ("-" in match["underline"]))
            elif match["table"]:
                self._table(start, end)
            elif match["code"]:
                outline.add(BLOCK_KIND_CODE, self._span(start, end))
            elif guess_headings:
                self._plain(match, following[0] if following else "")
            else:
                self._prose(match, start)

    def _prose(self, match: re.Match[str], start: int) -> None:
        kind = BLOCK_KIND_LIST if match["list"] else BLOCK_KIND_PARAGRAPH
        self._outline.add(kind, self._span(start, match.end()), self._shadow[start : match.end()])

    def _plain(self, match: re.Match[str], following: str) -> None:
        first, _, rest = match[0].partition("\n")
        if level := _level_of(first.strip(), rest.strip(), following):
            self._heading(match.start(), match.start() + len(first), first, level)
        if not level or rest.strip():
            self._prose(match, match.start() + (len(first) + 1 if level else 0))

    def _heading(self, start: int, end: int, text: str, level: int) -> None:
        self._outline.add_heading(self._span(start, end), text.strip(), self._depth + level)

    def _table(self, start: int, end: int) -> None:
        header, _, *body = _LINE.finditer(self._shadow, start, end)
        lines = [header, *body]
        rows = [split_row(line[0]) for line in lines]
        width = max(map(len, rows[:ROWS_JUDGED]))
        judged = [[*cells, *[""] * (width - len(cells))] for cells in rows[:ROWS_JUDGED]]
        spans = [self._span(*line.span()) for line in lines]
        self._outline.add_table(spans, rows, count_header_rows(judged, marked=1))

    def _span(self, start: int, end: int) -> Span:
        return Span(start=self._offset + start, end=self._offset + end)


def _level_of(line: str, rest: str, following: str) -> int:
    """Return the level of a line that looks like a heading, else 0."""
    number = _SECTION_NUMBER.match(line)
    title = line[number.end() :] if number else line
    if len(line) > _TITLE_CHARACTERS or not title[:1].isupper() or title[-1] in ".,;:!?":
        return 0
    below = rest or following
    if title.partition(" (")[0].isupper() and sum(map(str.isalpha, title)) > 3 and below:
        return 2 if number else 1
    is_short = len(title.split()) <= _TITLE_WORDS and ": " not in title
    return 3 if is_short and not rest and len(below) > 2 * len(line) else 0
