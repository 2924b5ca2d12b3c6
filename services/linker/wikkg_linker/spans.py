"""The stretches of a text that could be mentions, and the names to look up for each."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from wikkg.v1.kg_pb2 import Item
from wikkg_runtime.text.sentences import sentence_spans
from wikkg_runtime.text.words import STOPWORDS, WORD, bare_title, fold, name_key

_MAX_WORDS = 10
_CLAUSE_BREAK = re.compile(r"[?;\n\"“”]")
_INFLECTIONS = (
    ("ies", "y"),
    ("s", ""),
    ("es", ""),
    ("men", "man"),
    ("ing", ""),
    ("ing", "e"),
    ("ed", "ing"),
    ("ed", "e"),
    ("ed", ""),
)


class Text:
    """A text, cut into words."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = list(WORD.finditer(text))
        self.words = [fold(token[0]) for token in self.tokens]
        self.content = set(self.words) - STOPWORDS
        firsts = (WORD.search(text, start, end) for start, end in sentence_spans(text))
        self._openings = {first.start() for first in firsts if first}

    def opens_sentence(self, index: int) -> bool:
        return self.tokens[index].start() in self._openings

    def is_marked(self, index: int) -> bool:
        """Say whether a word has a capital that its place in the sentence does not explain."""
        if not 0 <= index < len(self.tokens):
            return False
        word = self.tokens[index][0]
        return word != "I" and any(map(str.isupper, word[self.opens_sentence(index) :]))

    @cached_property
    def is_cased(self) -> bool:
        """Say whether its writer marks names with capitals, and only names."""
        marked = any(map(self.is_marked, range(len(self.tokens))))
        return marked and any(token[0].islower() for token in self.tokens)

    def gap(self, index: int) -> str:
        """Return what stands between a word and the one before it."""
        start = self.tokens[index - 1].end() if index else 0
        return self.text[start : self.tokens[index].start() if index < len(self.tokens) else None]


@dataclass(frozen=True)
class Span:
    """The words from `first` up to but not including `stop`."""

    of: Text
    first: int
    stop: int

    @property
    def start(self) -> int:
        return self.of.tokens[self.first].start()

    @property
    def end(self) -> int:
        return self.of.tokens[self.stop - 1].end()

    @property
    def text(self) -> str:
        return self.of.text[self.start : self.end]

    @property
    def words(self) -> list[str]:
        return self.of.words[self.first : self.stop]

    @property
    def key(self) -> str:
        return " ".join(self.words)

    @property
    def bare_key(self) -> str:
        return self.key.removeprefix("the ")

    @property
    def is_whole_text(self) -> bool:
        return self.of.content <= set(self.words)

    def overlaps(self, other: "Span") -> bool:
        return self.first < other.stop and other.first < self.stop

    def names(self) -> list[str]:
        """Return its words as they stand, without their article, and without their inflection."""
        key, last = self.key, self.words[-1]
        stems = [
            key.removesuffix(ending) + restored
            for ending, restored in _INFLECTIONS
            if last.endswith(ending) and len(last) >= len(ending) + 3 and not last.endswith("ss")
        ]
        return list(dict.fromkeys([key, self.bare_key, *stems]))


@dataclass(frozen=True)
class Candidate:
    """A span, and the items that bear its name."""

    span: Span
    items: Sequence[Item]


def spans(text: Text) -> Iterator[Span]:
    for first in range(len(text.words)):
        for stop in range(first + 1, min(first + _MAX_WORDS, len(text.words)) + 1):
            if stop > first + 1 and _CLAUSE_BREAK.search(text.gap(stop - 1)):
                break
            # Stopwords alone can be a name, if their capitals say so: "The Who", "US".
            if text.is_marked(stop - 1) or not STOPWORDS.issuperset(text.words[first:stop]):
                yield Span(text, first, stop)


def candidates(text: Text, found: Mapping[str, Sequence[Item]]) -> list[Candidate]:
    """Pair each span with the items that were found for its names."""
    paired = []
    for span in spans(text):
        if span.bare_key != span.key and span.key not in found:
            continue  # the article is no part of any name here
        if items := {item.id: item for name in span.names() for item in found.get(name, ())}:
            paired.append(Candidate(span, list(items.values())))
    return paired


def item_names(item: Item) -> list[str]:
    """Return an item's names, its usual one first."""
    names = [item.label, bare_title(item.wikipedia_title), *item.aliases]
    distinct = {name_key(name): name for name in reversed(names) if name_key(name)}
    return sorted(distinct.values(), key=names.index)
