"""Finds an answer in a passage that spells it in ways the model cannot."""

import re
import unicodedata
from collections.abc import Iterator

from anyascii import anyascii

from wikkg_runtime.text.words import WORD

Span = tuple[int, int]

_DECIMAL_POINT = re.compile(r"(?<=\d)\.(?=\d)")
_NUMBER_GOES_ON = re.compile(r"\d[.,]\d")
_TOKEN = re.compile(r"\{\w+\}|</?\w+>|(?:[A-Za-z0-9]|(?<=\d)[.,:^](?=\d)|(?<=[A-Z])-(?=\d))+")
_LONGEST_TOKEN = 40
# A full stop stays only after an initial.
_TRAILING = re.compile(r"(?:[\s,;:]|(?<!\b[A-Za-z])\.)+\Z")


def occurrences(answer: str, text: str) -> list[Span]:
    """Return where `text` has the answer as whole words.

    Failing an exact match, case, accents, script, spacing and punctuation are ignored.
    """
    if not answer:
        return []
    inner = {i for word in WORD.finditer(text) for i in range(word.start() + 1, word.end())}
    inner |= {i for m in _NUMBER_GOES_ON.finditer(text) for i in (m.start() + 1, m.start() + 2)}
    exact = [match.span() for match in re.finditer(re.escape(answer), text)]
    return [span for span in exact if inner.isdisjoint(span)] or [
        _with_edge_marks(answer, text, span)
        for span in _loose_occurrences(answer, text)
        if inner.isdisjoint(span)
    ]


def _loose_occurrences(answer: str, text: str) -> Iterator[Span]:
    wanted, _ = _skeleton(answer)
    letters, sources = _skeleton(text)
    for match in re.finditer(f"(?={re.escape(wanted)})", letters) if wanted else ():
        start, end = sources[match.start()], sources[match.start() + len(wanted) - 1] + 1
        while end < len(text) and unicodedata.combining(text[end]):
            end += 1
        yield start, end


def _skeleton(text: str) -> tuple[str, list[int]]:
    """Return a text's letters and digits in lower-case ASCII, and the position of each."""
    points = {match.start() for match in _DECIMAL_POINT.finditer(text)}
    kept = [
        (letter, position)
        for position, character in enumerate(text)
        for letter in anyascii(character).lower()
        if letter.isalnum() or position in points
    ]
    return "".join(letter for letter, _ in kept), [position for _, position in kept]


def _with_edge_marks(answer: str, text: str, span: Span) -> Span:
    """Take in the marks around the answer, such as "$" or "%", where the text has them too."""
    start, end = span
    marks = re.fullmatch(r"(\W*).*?(\W*)", answer, re.DOTALL)
    before, after = marks.groups() if marks else ("", "")
    if text.endswith(before, 0, start):
        start -= len(before)
    if text.startswith(after, end):
        end += len(after)
    return start, end


def whole_words(text: str, span: Span) -> Span:
    """Widen a span that begins or ends inside a word, a number or a code, and trim its spaces."""
    start, end = span
    start, end = (
        end - len(text[start:end].lstrip()),
        start + len(_TRAILING.sub("", text[start:end])),
    )
    for token in _TOKEN.finditer(text, max(0, start - _LONGEST_TOKEN), end + _LONGEST_TOKEN):
        if token.start() < end and token.end() > start:
            start, end = min(start, token.start()), max(end, token.end())
    return start, end
