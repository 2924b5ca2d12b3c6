"""Splits a document into passages that its encoders read whole."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from semantic_text_splitter import TextSplitter

from wikkg.v1.collection_pb2 import Span

TokenCounter = Callable[[str], int]

# SPLADE was trained at 256 positions, and ColBERT adds three special tokens.
PASSAGE_TOKENS = 253
_HEADING_TOKENS = 64
# Text that a tokenizer makes nothing of, such as base64, must still fill a passage.
_MAX_CHARACTERS_PER_TOKEN = 8
_USUAL_CHARACTERS_PER_TOKEN = 4.5
_WRAPPED_LINE = re.compile(r"(?<=[^\n])\n(?=[a-z])")
# The splitter's time grows faster than its input where there are few breaks, so it gets sections.
_SECTION_CHARACTERS = 50_000


@dataclass(frozen=True)
class Split:
    """`heading` is as much of the title as the encoders read in front of each passage."""

    heading: str
    spans: list[Span]


def split(
    title: str, text: str, counters: Sequence[TokenCounter], tokens: int = PASSAGE_TOKENS
) -> Split:
    """Cut at the largest breaks that fit: paragraphs, lines, sentences, then words."""

    def size(piece: str) -> int:
        if not counters:
            return math.ceil(len(piece) / _USUAL_CHARACTERS_PER_TOKEN)
        return max(len(piece) // _MAX_CHARACTERS_PER_TOKEN, *(count(piece) for count in counters))

    headings = TextSplitter.from_callback(size, min(_HEADING_TOKENS, tokens // 2))
    heading = next(iter(headings.chunks(title)), "")
    room = tokens - size(heading)
    spans = []
    # A hard-wrapped line is no break. A space in its place leaves every offset as it was.
    for offset, section in TextSplitter(_SECTION_CHARACTERS).chunk_indices(
        _WRAPPED_LINE.sub(" ", text)
    ):
        # Aiming at even lengths keeps a text just over the limit from leaving a stub.
        total = max(1, size(section))
        even = math.ceil(total / math.ceil(total / room))
        for start, piece in TextSplitter.from_callback(size, (even, room)).chunk_indices(section):
            spans.append(Span(start=offset + start, end=offset + start + len(piece)))
    return Split(heading, spans or [Span()])
