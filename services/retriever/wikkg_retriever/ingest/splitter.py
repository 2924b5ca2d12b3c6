"""Splits text into pieces that the encoders read whole."""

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
class Splitter:
    counters: Sequence[TokenCounter]
    # How many the encoders read at once.
    tokens: int = PASSAGE_TOKENS

    def size(self, text: str) -> int:
        if not self.counters:
            return math.ceil(len(text) / _USUAL_CHARACTERS_PER_TOKEN)
        counts = (count(text) for count in self.counters)
        return max(len(text) // _MAX_CHARACTERS_PER_TOKEN, *counts)

    def beginning(self, text: str, room: int) -> str:
        if not text or self.size(text) <= room:
            return text.strip()
        return next(iter(TextSplitter.from_callback(self.size, room).chunks(text)), "")

    def heading(self, title: str) -> str:
        """Return as much of a title as the encoders read in front of each passage."""
        return self.beginning(title, min(_HEADING_TOKENS, self.tokens // 2))

    def spans(self, text: str, room: int) -> list[Span]:
        """Cut at the largest breaks that fit: paragraphs, lines, sentences, then words."""
        spans = []
        # A hard-wrapped line is no break. A space in its place leaves every offset as it was.
        for offset, section in TextSplitter(_SECTION_CHARACTERS).chunk_indices(
            _WRAPPED_LINE.sub(" ", text)
        ):
            # Aiming at even lengths keeps a text just over the limit from leaving a stub.
            total = max(1, self.size(section))
            even = math.ceil(total / math.ceil(total / room))
            pieces = TextSplitter.from_callback(self.size, (even, room)).chunk_indices
            for start, piece in [(0, section)] if total <= room else pieces(section):
                spans.append(Span(start=offset + start, end=offset + start + len(piece)))
        return spans
