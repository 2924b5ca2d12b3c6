"""How each language's text becomes the stems that are stored and matched.

Collections hold what `stems` gave, so a change to it needs a migration.
"""

import unicodedata
from functools import cache, lru_cache
from itertools import groupby
from typing import Protocol

import regex
import Stemmer
import stopwordsiso

from wikkg_runtime.text import words as english

ENGLISH = "en"

# Scripts with no spaces between words, and Korean, which joins its particles to them.
_SYLLABIC = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}"
_UNSPACED = rf"[[{_SYLLABIC}\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}]&&\p{{L}}]"
_TOKEN = regex.compile(
    rf"(?V1){_UNSPACED}\p{{M}}*|[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+(?:[+#]{{1,2}}(?![\w+#]))?"
)
_IS_UNSPACED = regex.compile(rf"(?V1){_UNSPACED}").match
_IS_SYLLABIC = regex.compile(rf"[{_SYLLABIC}]").match
# A word there is one or two syllables long. In Thai's kind of script it takes more letters.
_SYLLABLE_GRAMS, _LETTER_GRAMS = (1, 2), (2, 3)
_INVISIBLE = regex.compile(r"\p{Cf}")
_OTHER_DIGIT = regex.compile(r"(?V1)[\p{Nd}--0-9]")
_TURKISH_CAPITALS = str.maketrans("Iİ", "ıi")


class Analyser(Protocol):
    language: str

    def stems(self, text: str) -> list[str]:
        """Return one for each word, in order. Where there are no spaces, one for each character."""

    def keywords(self, text: str) -> list[tuple[str, ...]]:
        """Return the runs of stems that carry a text's meaning, leaving out stopwords."""

    def content_stems(self, text: str) -> set[str]:
        return {"".join(keyword) for keyword in self.keywords(text)}


class English(Analyser):
    language = ENGLISH

    def stems(self, text: str) -> list[str]:
        return list(map(english.stem, english.words(text)))

    def keywords(self, text: str) -> list[tuple[str, ...]]:
        words = english.words(text)
        return [(english.stem(word),) for word in words if word not in english.STOPWORDS]


class Multilingual(Analyser):
    """Snowball's stems where it has them, and runs of characters where there are no spaces."""

    def __init__(self, language: str) -> None:
        self.language = language
        self._stem = lru_cache(maxsize=200_000)(self._stem_anew)

    def stems(self, text: str) -> list[str]:
        return list(map(self._stem, self.words(text)))

    def keywords(self, text: str) -> list[tuple[str, ...]]:
        keywords, stopwords = list[tuple[str, ...]](), stopwords_of(self.language)
        for unspaced, group in groupby(self.words(text), lambda word: bool(_IS_UNSPACED(word))):
            run = list(group)
            if not unspaced:
                keywords += [(self._stem(w),) for w in run if english.fold(w) not in stopwords]
                continue
            stems = tuple(map(self._stem, run))
            for size in _SYLLABLE_GRAMS if _IS_SYLLABIC(run[0]) else _LETTER_GRAMS:
                keywords += [stems[at : at + size] for at in range(len(stems) - size + 1)]
        return keywords

    def words(self, text: str) -> list[str]:
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
        text = _OTHER_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0], 0)), text)
        if self.language in ("tr", "az"):
            text = text.translate(_TURKISH_CAPITALS)
        return _TOKEN.findall(text.casefold())

    def _stem_anew(self, word: str) -> str:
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
