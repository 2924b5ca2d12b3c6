"""Finds the names in a passage from its own document alone: proper names, codes and acronyms."""

import re
from collections.abc import Iterator, Sequence

from wikkg.v1.collection_pb2 import Name, Span
from wikkg_runtime.text.sentences import sentence_spans
from wikkg_runtime.text.words import STOPWORDS

# Initials ("J. K.", "U.S."), or a word with its inner marks ("O'Neil", "XR-200", "AT&T", "C++").
_TOKEN = re.compile(r"(?:[A-Z]\.)+(?![a-z])|[^\W_]+(?:(?:[-&]|['’](?!s\b))[^\W_]+)*[+#]{0,2}")
_JOINERS = frozenset("of the de del della der den di du da la le van von bin al y upon".split())  # noqa: SIM905
_BETWEEN_WORDS = re.compile(r"(?:['’]s)?[ \n\xa0]| & ")
_ORDINAL_OR_UNIT = re.compile(r"\d+(?:-?[a-z]+)*")
_DEFINITION = re.compile(r"\(([A-Z][A-Za-z0-9&]{1,9})\)")
_MAX_NAME_WORDS = 10


def sentences_of(text: str, language: str = "en") -> list[Span]:
    return [Span(start=start, end=end) for start, end in sentence_spans(text, language)]


def names_in(text: str) -> list[Name]:
    """Return the names in a text that is no part of a document, such as a question."""
    return NameFinder(text).find(text, sentences_of(text))


class NameFinder:
    """Knows what one document writes in lower case, and which acronyms it defines."""

    def __init__(self, text: str) -> None:
        self._common = {token[0] for token in _TOKEN.finditer(text) if token[0].islower()}
        self._acronyms = dict(_definitions(text))

    def find(self, text: str, sentences: Sequence[Span]) -> list[Name]:
        names = []
        for sentence in sentences:
            for start, end in self._runs(text, sentence):
                name = text[start:end]
                stands_for = self._acronyms.get(name, "")
                names.append(
                    Name(text=name, span=Span(start=start, end=end), stands_for=stands_for)
                )
        return names

    def _runs(self, text: str, sentence: Span) -> Iterator[tuple[int, int]]:
        tokens = list(_TOKEN.finditer(text, sentence.start, sentence.end))
        first = 0
        while first < len(tokens):
            if not self._opens_name(tokens, first):
                first += 1
                continue
            last = first
            for index in range(first + 1, min(len(tokens), first + _MAX_NAME_WORDS)):
                word = tokens[index][0]
                if not _BETWEEN_WORDS.fullmatch(
                    text, tokens[index - 1].end(), tokens[index].start()
                ):
                    break
                if _is_namelike(word) or (word.isdigit() and len(word) < 4 and index == last + 1):
                    last = index
                elif word not in _JOINERS:
                    break
            if tokens[last].end() - tokens[first].start() > 1:
                yield tokens[first].start(), tokens[last].end()
            first = last + 1

    def _opens_name(self, tokens: list[re.Match[str]], index: int) -> bool:
        word = tokens[index][0]
        if not _is_namelike(word) or (word.istitle() and word.lower() in STOPWORDS):
            return False
        # A capital at the start of a sentence proves nothing if the word is also written without.
        continues = index + 1 < len(tokens) and tokens[index + 1][0][0].isupper()
        return index > 0 or continues or word.lower() not in self._common or not word.istitle()


def _is_namelike(word: str) -> bool:
    is_code = any(map(str.isdigit, word)) and any(map(str.isalpha, word))
    return any(map(str.isupper, word)) or (is_code and not _ORDINAL_OR_UNIT.fullmatch(word))


def _definitions(text: str) -> Iterator[tuple[str, str]]:
    """Yield (acronym, long form) for each "long form (LF)", after Schwartz and Hearst (2003)."""
    for match in _DEFINITION.finditer(text):
        acronym = match[1]
        letters = [letter.lower() for letter in acronym.removesuffix("s") if letter.isalnum()]
        if sum(map(str.isupper, acronym)) < 2:
            continue
        clause = re.split(r"[.;:()]", text[max(0, match.start() - 200) : match.start()])[-1]
        before = " ".join(clause.split()[-min(len(letters) + 5, 2 * len(letters)) :])
        start = _long_form_start(before, letters)
        if start is not None and len(before) - start > len(acronym) + 1:
            yield acronym, before[start:]


def _long_form_start(before: str, letters: list[str]) -> int | None:
    """Match the letters from right to left. The first must begin a word."""
    position = len(before)
    for index in reversed(range(len(letters))):
        position -= 1
        while position >= 0 and (
            before[position].lower() != letters[index]
            or (index == 0 and position > 0 and before[position - 1].isalnum())
        ):
            position -= 1
        if position < 0:
            return None
    return position
