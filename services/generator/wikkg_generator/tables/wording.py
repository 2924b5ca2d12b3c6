"""A question as a table sees it: terms that may name cells and columns, and cues for operations."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from wikkg_runtime.text import lexicon
from wikkg_runtime.text.words import STOPWORDS, fold, stem

# A set of a question's terms, with a bit for each.
Mask = int

_TERM = re.compile(
    r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?(?:(?:st|nd|rd|th)\b)?|[^\W\d_]+|[%#]"
)
_SAME = {
    word: str(number)
    for words in (
        "one two three four five six seven eight nine ten",
        "first second third fourth fifth sixth seventh eighth ninth tenth",
    )
    for number, word in enumerate(words.split(), 1)
}
_SAME |= {"%": "percent", "percentage": "percent", "#": "number", "qty": "quantiti", "fy": "fiscal"}
_SAME |= {"won": "win", "lost": "loss", "lose": "loss", "usa": "us", "pts": "point"}
_NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?(?:st|nd|rd|th)?")
_SAME |= {
    f"{name}{plural}": symbol
    for name, symbol in (("meter", "m"), ("metre", "m"), ("kilo", "kg"), ("kilogram", "kg"))
    for plural in ("", "s")
}
_MOST_TERMS = 60
_PREFIX = 4

_CUES = {
    "count": r"how many|number of|count|amount of|how often",
    "sum": r"total|sum|combined|altogether|together|overall|in all|aggregate|how many|how much",
    "mean": r"average|mean",
    "difference": r"differen\w+|chang\w+|increas\w+|decreas\w+|grow\w*|grew|gap|rise|fall|drop"
    r"|go(?:ne)? (?:up|down)|vari\w+"
    r"|how (?:many|much|long)\b.*\b(?:than|between|after|before|apart|more|compared?)",
    "percent": r"percent\w*|proportion|share of|rate",
    "ratio": r"ratio|proportion|fraction|times|percent\w*|portion",
    "highest": r"most|top|max\w*|more|peak|last|(?:high|larg|big+|great|long|tall|heavi|wid|deep"
    r"|lat|new|dear|busi)(?:er|est)|recent\w*",
    "lowest": r"least|min\w*|less|first|bottom|(?:low|small|few|short|cheap|light|earli)(?:er|est)",
    "extreme": r"best|worst|better|worse|older|younger|faster|slower"
    r"|(?!inter|w|t|r|sugg|requ|inv|cont|for|hon|gu)\w+est",
    "first": r"first|top|earliest|initial\w*|begin\w*|start\w*|1st|opening",
    "last": r"last|bottom|final|latest|recent\w*|end\w*|current\w*",
    "before": r"before|previous\w*|prior|above|preced\w+|ahead|earlier",
    "after": r"(?<!look )(?<!looks )after|next|below|follow\w*|behind|succe\w+|later|under",
    "same": r"same|also|as well|tie[sd]?|equal|other|else|besides",
    "than": r"than|above|below|under|over|exceed\w*",
    "not": r"not|no|non|other than|besides|except|without|exclud\w+|never|outside|\w+n['’]t|apart",
    "negative": r"los[te]|loss(?:es)?|negative|deficit|in the red|fell|went down|below zero"
    r"|overspent",
    "range": r"from|between|through|to|until",
    "different": r"different|distinct|unique|various|types|kinds",
    "or": r"or",
    "respectively": r"respective\w*",
    "only": r"only",
}
_CUE_PATTERNS = {name: re.compile(rf"\b(?:{words})\b") for name, words in _CUES.items()}
_ASKS = re.compile(r"\b(?:how \w+|what|which|who\w*|when|where|name|list)\b")


class Term(NamedTuple):
    word: str
    key: str
    start: int
    # How much it tells, from 0 for a stopword to 1.
    weight: float
    is_name: bool

    @property
    def number(self) -> float | None:
        return float(self.key) if _NUMBER.fullmatch(self.word) or self.key.isdecimal() else None


class Match(NamedTuple):
    mask: Mask
    # The share of the text's own terms that the question has.
    share: float
    is_loose: bool = False


class Wording:
    def __init__(self, question: str) -> None:
        self.text, self.terms = fold(question), terms_of(question)
        self.cues = frozenset(name for name, it in _CUE_PATTERNS.items() if it.search(self.text))
        asks = _ASKS.search(self.text)
        self.asks = asks[0] if asks else ""
        # Where the question begins to say what it wants.
        self.focus = sum(term.start < (asks.end() if asks else 0) for term in self.terms)
        self._masks = defaultdict[str, Mask](int)
        for position, term in enumerate(self.terms):
            self._masks[term.key] |= (1 << position) * bool(term.weight)
        self._loose: dict[str, Mask] = {}
        self._matches: dict[str, Match] = {}

    def match(self, text: str) -> Match:
        if text not in self._matches:
            self._matches[text] = self._match(text)
        return self._matches[text]

    def terms_in(self, mask: Mask) -> Iterator[Term]:
        return (term for position, term in enumerate(self.terms) if mask >> position & 1)

    def weight(self, mask: Mask) -> float:
        return sum({term.key: term.weight for term in self.terms_in(mask)}.values())

    def word_at(self, position: int) -> str:
        return self.terms[position].word if 0 <= position < len(self.terms) else ""

    def _match(self, text: str) -> Match:
        """What is in brackets, such as a unit or a footnote's number, need not be asked for."""
        keys = _keys(text)
        exact = {key: mask for key in keys if (mask := self._masks.get(key))}
        loose = {key: mask for key in keys - exact.keys() if (mask := self._like(key))}
        if not (found := exact | loose):
            return Match(0, 0)
        needed = _keys(re.sub(r"\([^()]*\)|\[[^][]*]", " ", text)) or keys
        return Match(
            union(found.values()), len(needed & found.keys()) / max(1, len(needed)), bool(loose)
        )

    def _like(self, key: str) -> Mask:
        """One word begins the other, as "Japan" does "Japanese". "Austria" is not "Australia"."""
        if key not in self._loose:
            self._loose[key] = union(
                mask
                for own, mask in self._masks.items()
                if own.isalpha() and min(len(own), len(key)) >= _PREFIX - (len(key) == 3)
                if own.startswith(key) or key.startswith(own)
            )
        return self._loose[key]


def terms_of(text: str) -> list[Term]:
    found = islice(_TERM.finditer(text), _MOST_TERMS)
    return [_term(it[0], it.start(), text.isupper()) for it in found]


def union(masks: Iterable[Mask]) -> Mask:
    united = 0
    for mask in masks:
        united |= mask
    return united


def first_of(mask: Mask) -> int:
    return (mask & -mask).bit_length() - 1


def _keys(text: str) -> set[str]:
    words = [fold(word) for word in _TERM.findall(text)]
    return set(map(_key, [word for word in words if word not in STOPWORDS] or words))


def _key(word: str) -> str:
    if _NUMBER.fullmatch(word):
        return f"{float(re.sub('[a-z,]', '', word)):.12g}"
    return _SAME.get(word) or stem(word)


def _term(written: str, start: int, is_shouted: bool) -> Term:
    word, is_name = (
        fold(written) or written,
        bool(start and written[0].isupper() and not is_shouted),
    )
    is_empty = word in STOPWORDS and not (is_name and written != "I" and len(word) < 3)
    return Term(
        word,
        _key(word),
        start,
        0 if is_empty else 1 - 0.7 * lexicon.commonness(word),
        is_name and not is_empty,
    )
