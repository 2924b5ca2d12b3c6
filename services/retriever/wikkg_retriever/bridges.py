"""The names in a text through which it can lead to other passages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wikkg.v1.collection_pb2 import Name
from wikkg_retriever.scoring.terms import Phrase, phrase
from wikkg_retriever.stores.protocols import View
from wikkg_runtime.text.words import STOPWORDS, WORD, fold

_MAX_TITLE_WORDS = 12
_PARTS = re.compile(r" of (?:the )?|['’]s ")


@dataclass(frozen=True)
class Bridge:
    text: str
    phrase: Phrase
    # Its characters in the text that it comes from. Both are 0 for that text's own title.
    start: int = 0
    end: int = 0
    # Whether it is part of a longer name there, as "York" is of "New York".
    nested: bool = False


def find_bridges(view: View, text: str, names: Sequence[Name], *, any_case: bool) -> list[Bridge]:
    """Return the text's names, their parts, and the titles of documents that occur in it."""
    whole = {(name.span.start, name.span.end) for name in names}
    titles = set(_title_spans(view, text, any_case))
    parts = {part for span in whole for part in _part_spans(text, *span)}
    longer = whole | titles
    bridges: dict[Phrase, Bridge] = {}
    for start, end in sorted(longer | parts):
        nested = any(a <= start and end <= b and b - a > end - start for a, b in longer)
        bridge = Bridge(text[start:end], phrase(text[start:end]), start, end, nested)
        if bridge.phrase not in bridges or (bridges[bridge.phrase].nested and not nested):
            bridges[bridge.phrase] = bridge
    return [bridge for bridge in bridges.values() if bridge.phrase]


def _title_spans(view: View, text: str, any_case: bool) -> Iterator[tuple[int, int]]:
    tokens = list(WORD.finditer(text))
    terms = [phrase(token[0]) for token in tokens]
    runs = []
    for first, token in enumerate(tokens):
        if any_case or not token[0].islower():
            run: Phrase = ()
            for last in range(first, min(first + _MAX_TITLE_WORDS, len(tokens))):
                run += terms[last]
                runs.append((run, first, last))
    titles = view.titles({run for run, _, _ in runs})
    for run, first, last in runs:
        if run in titles and (last > first or fold(tokens[first][0]) not in STOPWORDS):
            yield tokens[first].start(), tokens[last].end()


def _part_spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for joint in _PARTS.finditer(text, start, end):
        yield start, joint.start()
        yield joint.end(), end
