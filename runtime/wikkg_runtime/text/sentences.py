"""Splits a text into sentences."""

import re
from collections.abc import Iterator

import regex
import sentencex

# A line, with those that run on from it. sentencex would join a heading to the line below.
_RUNNING_LINE = regex.compile(r"[^\n]+(?:\n(?=[ \t]*\p{Ll})[^\n]+)*")
# sentencex panics at some white space beyond ASCII, such as a no-break space before a full stop.
_SPACE = re.compile(r"[^\S ]")
# It would also cut inside "H2A.Z", and after an abbreviation that it does not know.
_GOES_ON = regex.compile(r"(?<=\.)[A-Za-z0-9]| *\p{Ll}")


def sentence_spans(text: str, language: str = "en") -> Iterator[tuple[int, int]]:
    """Yield each sentence's start and end. A line that does not run on is a sentence too."""
    for match in _RUNNING_LINE.finditer(text):
        line, start = _SPACE.sub(" ", match[0]), 0
        ends = [found["end_index"] for found in sentencex.get_sentence_boundaries(language, line)]
        for end in [*(end for end in ends if not _GOES_ON.match(line, end)), len(line)]:
            if piece := line[start:end].strip():
                first = match.start() + line.index(piece, start)
                yield first, first + len(piece)
            start = end
