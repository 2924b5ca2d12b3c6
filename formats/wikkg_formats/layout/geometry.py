"""What stands on a page. Positions grow to the right and downwards."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from wikkg_formats.inline import RAISED, raised
from wikkg_formats.structure.values import Kind, kind_of

BULLET = re.compile(r"[•◦▪■□●○‣∙·\-–—➢►▶✓❖\ue000-\uf8ff]")
ENUMERATOR = re.compile(r"\*{1,4}|\(?(?:\d{1,3}|[a-zA-Z]|[ivx]{1,5}|[IVX]{1,5})[.)]")

# In ems. A justified line's spaces stay under the first, and a marker stands within the second.
_WORD_GAP, _MARKER_GAP = 0.9, 3.5
_LEADER = re.compile(r"(?: ?[.·]){3,}+ ?(?=\d+$)|(?: ?[.·]){5,} ?")
_CURRENCIES = ("$", "£", "€", "¥", "₹")


@dataclass(slots=True)
class Fragment:
    """A word, or the words of a line that no wide gap parts."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_bold: bool = False
    # No space was drawn before it.
    is_attached: bool = False

    def overlaps(self, left: float, right: float) -> bool:
        return self.left < right and left < self.right

    def joined(self, other: "Fragment", by: str = " ") -> "Fragment":
        main = max(self, other, key=lambda fragment: len(fragment.text))
        is_bold = all(f.is_bold or not any(map(str.isalnum, f.text)) for f in (self, other))
        text, right = self.text + by + other.text, max(self.right, other.right)
        return Fragment(text, self.left, right, main.baseline, main.size, is_bold)


def kind_of_cell(text: str) -> Kind:
    """A value may bear the mark of a note."""
    return kind_of(text.partition(RAISED)[0].rstrip("*†"))


class Rule(NamedTuple):
    """A drawn line. It lies `at` one coordinate, and runs along the other."""

    at: float
    start: float
    end: float


class Rules(NamedTuple):
    # Each in order of `at`.
    horizontal: Sequence[Rule] = ()
    vertical: Sequence[Rule] = ()

    def across(self, top: float, bottom: float) -> Sequence[Rule]:
        return _between(self.horizontal, top, bottom)

    def walls(self, left: float, right: float, baseline: float) -> list[Rule]:
        return [r for r in _between(self.vertical, left, right) if r.start < baseline - 1 < r.end]


def _between(rules: Sequence[Rule], low: float, high: float) -> Sequence[Rule]:
    return rules[bisect_left(rules, (low,)) : bisect_left(rules, (high,))]


class Line:
    __slots__ = "baseline", "fragments", "is_bold", "left", "right", "size", "text"

    def __init__(self, fragments: Sequence[Fragment]) -> None:
        main = max(fragments, key=lambda fragment: len(fragment.text))
        self.fragments, self.baseline, self.size = fragments, main.baseline, main.size
        self.left, self.right = fragments[0].left, fragments[-1].right
        self.text = " ".join(fragment.text for fragment in fragments)
        self.is_bold = all(fragment.is_bold for fragment in fragments)

    @property
    def has_amounts(self) -> bool:
        return any(kind_of_cell(fragment.text) == "amount" for fragment in self.fragments[1:])


@dataclass
class Page:
    # The lines that run in each direction, those of the main one first.
    flows: list[list[Line]]
    top: float
    bottom: float
    rules: Rules = field(default_factory=Rules)
    # Running headers and footers, and watermarks.
    margins: list[str] = field(default_factory=list)
    # The number that is printed on it, if any.
    printed: int = 0


def lines_of(words: Iterable[Fragment], rules: Rules | None = None) -> list[Line]:
    """Take words in the order in which they were drawn."""
    rows: list[list[Fragment]] = []
    for word in sorted(_with_scripts(words), key=lambda word: word.baseline):
        first = rows[-1][0] if rows else word
        size = min(max(word.size, first.size), 1.4 * min(word.size, first.size))
        if rows and word.baseline - first.baseline < 0.5 * size:
            rows[-1].append(word)
        else:
            rows.append([word])
    return [Line(_fragments(row, rules or Rules())) for row in rows]


def _with_scripts(words: Iterable[Fragment]) -> list[Fragment]:
    """Join superscripts and subscripts, and what follows them closely, to their words."""
    joined: list[Fragment] = []
    for word in words:
        last = joined[-1] if joined else None
        if last and -0.3 < (gap := (word.left - last.right) / last.size) < 0.25:
            rise, is_smaller = (
                (last.baseline - word.baseline) / last.size,
                word.size < 0.9 * last.size,
            )
            if is_smaller and 0.18 < rise < 0.7:
                last.text, last.right = last.text + raised(word.text), word.right
                continue
            # Some programs put a space of no width after a ligature.
            word.is_attached |= gap < 0.05 and last.text.endswith(("fi", "fl", "ff"))
            is_lowered = is_smaller and -0.5 < rise < -0.08
            if gap < 0.1 and (
                is_lowered or (abs(rise) < 0.1 and (word.is_attached or word.text[0] in ".,;:)"))
            ):
                last.text, last.right = last.text + word.text, word.right
                continue
        joined.append(word)
    return joined


def _fragments(words: list[Fragment], rules: Rules) -> list[Fragment]:
    words = _with_scripts(sorted(words, key=lambda word: word.left))
    fragments = words[:1]
    for before, word in pairwise(words):
        last, gap = fragments[-1], (word.left - before.right) / max(word.size, before.size)
        if word.text == before.text and word.left - before.left < 0.15 * word.size:
            continue  # drawn twice, to look bold
        if gap > 0.2 and rules.vertical and rules.walls(before.right, word.left, word.baseline):
            fragments.append(word)
        elif last.text in _CURRENCIES and not word.text[0].isalpha():
            fragments[-1] = last.joined(word, "")
        elif _belong_together(last, before, word, gap):
            fragments[-1] = last.joined(word)
        else:
            fragments.append(word)
    for fragment in fragments:
        fragment.text = _LEADER.sub(" … ", fragment.text).strip()
    return fragments


def _belong_together(fragment: Fragment, before: Fragment, word: Fragment, gap: float) -> bool:
    if gap < 0.45:
        return True
    if word.text in _CURRENCIES or kind_of(before.text) == kind_of(word.text) == "amount":
        return False
    if BULLET.fullmatch(fragment.text) or ENUMERATOR.fullmatch(fragment.text):
        return (gap < _MARKER_GAP and any(map(str.isalpha, word.text))) or gap < _WORD_GAP
    return gap < (1.5 if word.text in ("%", ")") else _WORD_GAP)
