"""How each language's text becomes the stems that are stored and matched.

Collections hold what `stems` gave, so a change to it needs a migration.
"""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import groupby

import regex
import Stemmer
import stopwordsiso

from wikkg_runtime.text import words as english

# The second is ISO 639's code for a language that has not been determined.
ENGLISH, UNDETERMINED = "en", "und"

# Scripts with no spaces between words, and Korean, which joins its particles to them.
_SYLLABIC = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}"
_UNSPACED = rf"[[{_SYLLABIC}\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}]&&\p{{L}}]"
_TOKEN = regex.compile(
    rf"(?V1){_UNSPACED}\p{{M}}*|[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+(?:[+#]{{1,2}}(?![\w+#]))?"
)
_IS_UNSPACED = regex.compile(rf"(?V1){_UNSPACED}").match
_IS_SYLLABLE = regex.compile(rf"[{_SYLLABIC}]\p{{M}}*").fullmatch
# How many in a row make a keyword. Thai's kind of script has letters, where Chinese has syllables.
_WORDS, _SYLLABLES, _LETTERS = (1,), (1, 2), (2, 3)
_INVISIBLE = regex.compile(r"\p{Cf}")
_OTHER_DIGIT = regex.compile(r"(?V1)[\p{Nd}--0-9]")
_TURKISH_CAPITALS = str.maketrans("Iİ", "ıi")


class Analyser(ABC):
    language: str
    stopwords: frozenset[str]
    stem: Callable[[str], str]

    @abstractmethod
    def words(self, text: str) -> list[str]:
        """Where there are no spaces, each character is one."""

    def stems(self, text: str) -> list[str]:
        return list(map(self.stem, self.words(text)))

    def keywords(self, text: str) -> list[tuple[str, ...]]:
        """Return the runs of stems that carry a text's meaning, leaving out stopwords."""
        keywords: list[tuple[str, ...]] = []
        for sizes, run in groupby(self.words(text), self._gram_sizes):
            stopwords = self.stopwords if sizes == _WORDS else ()
            stems = tuple(self.stem(word) for word in run if english.fold(word) not in stopwords)
            keywords += [stems[at : at + n] for n in sizes for at in range(len(stems) - n + 1)]
        return keywords

    def content_stems(self, text: str) -> set[str]:
        return {"".join(keyword) for keyword in self.keywords(text)}

    def _gram_sizes(self, word: str) -> tuple[int, ...]:
        return _SYLLABLES if _IS_SYLLABLE(word) else _WORDS


class English(Analyser):
    language, stopwords = ENGLISH, english.STOPWORDS
    stem, words = staticmethod(english.stem), staticmethod(english.words)


class Multilingual(Analyser):
    """Snowball's stems where it has them, and runs of characters where there are no spaces."""

    def __init__(self, language: str) -> None:
        self.language, self.stopwords = language, stopwords_of(language)
        self.stem = lru_cache(maxsize=200_000)(self._stem)

    def words(self, text: str) -> list[str]:
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
        text = _OTHER_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0], 0)), text)
        if self.language in ("tr", "az"):
            text = text.translate(_TURKISH_CAPITALS)
        return _TOKEN.findall(text.casefold())

    def _gram_sizes(self, word: str) -> tuple[int, ...]:
        is_letter = _IS_UNSPACED(word) and not _IS_SYLLABLE(word)
        return _LETTERS if is_letter else super()._gram_sizes(word)

    def _stem(self, word: str) -> str:
        # Snowball's rules need the accents, so those go afterwards.
        try:
            return english.fold(Stemmer.Stemmer(self.language, 0).stemWord(word))
        except KeyError:  # it has no rules for this language
            return english.fold(word)


IN_ENGLISH = English()


def is_english(language: str) -> bool:
    """A collection for which no language was chosen is in English."""
    return language in ("", ENGLISH)


@cache
def stopwords_of(language: str) -> frozenset[str]:
    return frozenset(map(english.fold, stopwordsiso.stopwords(language)))


@cache
def analyser_for(language: str) -> Analyser:
    return IN_ENGLISH if is_english(language) else Multilingual(language)
