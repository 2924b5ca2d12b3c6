"""Joins lines into paragraphs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from wikkg_formats.inline import PAGE_TURN
from wikkg_formats.layout.geometry import BULLET, ENUMERATOR, Line
from wikkg_runtime.text import lexicon

MARKER = re.compile(
    rf"({BULLET.pattern}|{ENUMERATOR.pattern}|\d\d?(?:\.\d\d?)+\.?(?= [A-Z])) (?=\S)"
)

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)?")
_BROKEN, _REST = re.compile(r"([^\W\d_]*)-\Z"), re.compile(r"[^\W\d_]*")
_CLOSED = re.compile(r"[.:;!?。…][\"”’')\]]*(?:\ufdd0[^\ufdd1]*\ufdd1)?\Z")


class Joiner:
    """Knows how a document spells its words, and so which hyphens only end a line."""

    def __init__(self, lines: Iterable[Line]) -> None:
        self._words = {word for line in lines for word in _WORD.findall(line.text.lower())}

    def __call__(self, text: str, more: str, turn: str = "") -> str:
        if not text:
            return more
        if not (text[-1] == "-" and text[-2:-1].isalnum()):
            is_unspaced = all("\u3000" <= letter < "\ua000" for letter in text[-1] + more[0])
            return text + " " * (not is_unspaced) + turn + more
        word, space, rest = more.partition(" ")
        broken, ending = _BROKEN.search(text[-40:]), _REST.match(word)
        if broken and ending and self._is_one_word(broken[1], ending[0]):
            text = text[:-1]
        elif word in ("and", "or"):  # as in "pre- and post-war"
            text += " "
        return text + word + space + turn + rest

    def _is_one_word(self, start: str, end: str) -> bool:
        if not (start and end) or (end[0].isupper() and not (start + end).isupper()):
            return False
        start, end = start.lower(), end.lower()
        if f"{start}-{end}" in self._words:
            return False
        if start + end in self._words or lexicon.is_known(start + end):
            return True
        return not (lexicon.is_word(start) and lexicon.is_word(end)) and end not in ("and", "or")


@dataclass
class Paragraph:
    text: str
    page: int
    left: float
    size: float
    is_bold: bool
    lines: int = 1
    is_field: bool = False

    def take(self, rest: "Paragraph", join: Joiner) -> bool:
        """Add the top of the next column or page, if it is the rest of this paragraph."""
        is_cut = rest.text[0].islower() or (self.text[-1].islower() and not rest.is_bold)
        is_alike = abs(self.size - rest.size) < 0.08 * self.size and self.is_bold == rest.is_bold
        if not (is_cut and is_alike and self.text.count(" ") >= 4) or _CLOSED.search(
            self.text[-30:]
        ):
            return False
        if MARKER.match(rest.text) or self.is_field or rest.is_field:
            return False
        turns = rest.page - self.page - self.text.count(PAGE_TURN)
        self.text, self.lines = (
            join(self.text, rest.text, PAGE_TURN * turns),
            self.lines + rest.lines,
        )
        return True


def paragraphs(
    lines: Sequence[Line], page: int, leading: float, join: Joiner
) -> Iterator[Paragraph]:
    """`leading` is the usual distance between baselines, in ems."""
    edge, paragraph = max(line.right for line in lines), None
    for above, line in zip([None, *lines], lines, strict=False):
        is_field = len(line.fragments) == 2 and line.fragments[0].text.endswith(":")
        if paragraph and above and not is_field and _runs_on(above, line, edge, leading):
            paragraph.text, paragraph.lines = join(paragraph.text, line.text), paragraph.lines + 1
            paragraph.is_bold &= line.is_bold
            continue
        if paragraph:
            yield paragraph
        paragraph = Paragraph(line.text, page, line.left, line.size, line.is_bold, 1, is_field)
    assert paragraph
    yield paragraph


def _runs_on(above: Line, line: Line, edge: float, leading: float) -> bool:
    pitch, is_closed = (line.baseline - above.baseline) / line.size, _CLOSED.search(above.text)
    if (
        abs(above.size - line.size) > (0.3 if above.text[-1] == "-" else 0.1) * line.size
        or line.left > above.right
    ):
        return False
    marker = MARKER.match(line.text)
    if marker and (is_closed or not above.text[-1].islower() or not marker[1][0].isalnum()):
        return False
    if not is_closed and not marker and (line.text[0].islower() or above.text[-1] in "-,"):
        return pitch < max(2.5, 1.3 * leading)
    if pitch > 1.25 * max(leading, 1.15) or above.is_bold != line.is_bold or "…" in above.text:
        return False
    if is_closed and line.left > above.left + line.size and not MARKER.match(above.text):
        return False  # an indented first line
    word = len(line.text.partition(" ")[0]) if line.text[0] < "\u3000" else 1
    room = (line.right - line.left) * (word + 2) / len(line.text) + 2 * line.size
    return above.right + room > edge and (above.text.count(" ") > 1 or word == 1 or line.is_bold)
