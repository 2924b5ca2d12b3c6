"""Splits a text into sentences."""

import re
from collections.abc import Iterator
from itertools import pairwise

_SENTENCE_END = re.compile(r"[.!?][\"'”’)\]]?(?=\s+[\"'“‘(\[]?[^\sa-z])|[。！？]|\n(?![ \t]*[a-z])")
_ABBREVIATION = re.compile(
    r"\b(?:[A-Za-z]|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Col|Lt|Sgt|Rev|Gov|Sen|No|Fig|Vol|vs|al|ca)\.$"
)


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield each sentence's start and end. A line that does not run on is a sentence too."""
    ends = [
        end.end()
        for end in _SENTENCE_END.finditer(text)
        if not _ABBREVIATION.search(text, max(0, end.start() - 5), end.start() + 1)
        or end[0] == "\n"
    ]
    for start, end in pairwise([0, *ends, len(text)]):
        piece = text[start:end]
        if piece.strip():
            yield end - len(piece.lstrip()), start + len(piece.rstrip())
