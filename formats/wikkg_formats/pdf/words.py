"""A page's words, each turned upright."""

import ctypes
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import pypdfium2.raw as raw

from wikkg_formats.layout.geometry import Fragment

# pdfium puts one of these for a hyphen that ends a line, and no break after it.
_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?")
# A soft hyphen that has been drawn can be seen.
_HYPHENS = str.maketrans("\x02\ufffe\xad\u2010", "----")
_BOLD = re.compile(rb"bold|black|heavy|demi|-medi(?!um)|cmbx|[-,]bd?$", re.IGNORECASE)
SLANTED = -1


def upright(x: float, y: float, turns: int) -> tuple[float, float]:
    """Place a point for text that is turned so many quarters anticlockwise."""
    return ((x, -y), (y, x), (-x, y), (-y, -x))[turns]


def words_by_direction(text_page: Any) -> dict[int, list[Fragment]]:
    """A direction is a number of quarter turns, or SLANTED."""
    characters, words = _Characters(text_page), defaultdict(list)
    for match in _WORD.finditer(characters.text):
        for turns, word in characters.words(*match.span()):
            words[turns].append(word)
    return words


@lru_cache(maxsize=1000)
def _is_bold(font: bytes) -> bool:
    return bool(_BOLD.search(font))


class _Characters:
    """Each call into pdfium costs more than its work, so a word asks only about its ends."""

    def __init__(self, text_page: Any) -> None:
        self._page, count = text_page.raw, text_page.count_chars()
        self.text = text_page.get_text_range()
        if len(self.text) != count:
            codes = (raw.FPDFText_GetUnicode(self._page, index) for index in range(count))
            self.text = "".join(chr(code if 0 < code < 0x110000 else 0xFFFD) for code in codes)
        self._box, self._matrix = raw.FS_RECTF(), raw.FS_MATRIX()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._font = ctypes.create_string_buffer(200)

    def words(self, start: int, end: int) -> Iterator[tuple[int, Fragment]]:
        """Yield a word, or its pieces if they stand at different heights."""
        page, matrix = self._page, self._matrix
        raw.FPDFText_GetMatrix(page, start, matrix)
        quarters = math.atan2(matrix.b, matrix.a) * 2 / math.pi
        turns = round(quarters) % 4
        size = abs(raw.FPDFText_GetFontSize(page, start)) * math.hypot(matrix.c, matrix.d)
        text = self.text[start:end]
        left, baseline = self._origin(start, turns)
        if abs(quarters - round(quarters)) > 0.1:
            yield SLANTED, Fragment(text, left, left, baseline, 1)
            return
        # A superscript may stand before a closing mark, as in "10⁶,".
        inner = start + max(0, len(text.rstrip('.,;:)]!?"”’')) - 1)
        if inner > start and abs(self._origin(inner, turns)[1] - baseline) > 0.12 * size:
            heights = (self._origin(index, turns)[1] for index in range(start + 1, inner + 1))
            cut = next(
                n for n, y in enumerate(heights, start + 1) if abs(y - baseline) > 0.12 * size
            )
            for first, last in ((start, cut), (cut, inner + 1), (inner + 1, end)):
                yield from self.words(first, last) if first < last else ()
            return
        box = self._box
        raw.FPDFText_GetLooseCharBox(page, end - 1, box)
        right = (box.right, box.top, -box.left, -box.bottom)[turns]
        raw.FPDFText_GetFontInfo(page, start, self._font, len(self._font), None)
        text = text.translate(_HYPHENS)
        if len(text) > 5 and text[::2] == text[1::2] and text.isalpha() and len(set(text)) > 2:
            text = text[::2]  # each letter was drawn twice, for a shadow
        is_bold, is_attached = (
            _is_bold(self._font.value),
            self.text[start - 1 : start].strip() != "",
        )
        yield (
            turns,
            Fragment(text, left, max(left, right), baseline, max(size, 1), is_bold, is_attached),
        )

    def _origin(self, index: int, turns: int) -> tuple[float, float]:
        raw.FPDFText_GetCharOrigin(self._page, index, self._x, self._y)
        return upright(self._x.value, self._y.value, turns)
