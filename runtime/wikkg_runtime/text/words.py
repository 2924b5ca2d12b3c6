"""Splits a text into words, folds them and stems them."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

import Stemmer

# Chinese and Japanese put no spaces between words, so each character stands alone.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f"
# A trailing + or # belongs to its word, as in C++ and C#.
WORD = re.compile(
    rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}][{_MARKS}\xad\u2060]*)+(?:[+#]{{1,2}}(?![\w+#]))?"
)
# The same for folded ASCII, and quicker.
_ASCII_WORD = re.compile(r"[a-z0-9]+(?:[+#]{1,2}(?![\w+#]))?")
# Accents, and the soft hyphen and word joiner, which would cut a word in two.
_UNWRITTEN = re.compile(f"[{_MARKS}\xad\u2060]")
# Letters that Unicode does not decompose, though people type them without their stroke.
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})

STOPWORDS = frozenset(
    """
    a about after against all also am among an and any are as at be because been before being
    between both but by can could did do does doing during each either for from had has have having
    he her here hers him his how however i if in into is it its many me might more most much must
    my neither no nor not of on once only onto or other our ours over s shall she should since so
    some such t than that the their theirs them then there these they this those though through to
    too under until upon very was we were what when where whether which while who whom whose why
    will with within without would you your yours
    """.split()  # noqa: SIM905
)

# Parts of patterns.
AUXILIARY = (
    r"(?:is|are|am|was|were|do|does|did|can|could|has|have|had|will|would|should|shall|may|must)"
)
MONTH = (
    r"\b(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)


def fold(text: str) -> str:
    """Remove differences of case and accent."""
    if text.isascii():
        return text.lower()
    return _UNWRITTEN.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_STROKED)


def words(text: str) -> list[str]:
    """Return the folded words of a text."""
    return (_ASCII_WORD if text.isascii() else WORD).findall(fold(text))


def name_key(name: str) -> str:
    """Return the form in which two spellings of one name are equal."""
    return " ".join(words(name))


def bare_title(title: str) -> str:
    """Return "Mercury" for "Mercury (planet)"."""
    return title.partition(" (")[0]


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    return str(Stemmer.Stemmer("english", 0).stemWord(word))  # a shared one is not thread-safe


def content_stems(text: str) -> set[str]:
    return {stem(word) for word in words(text) if word not in STOPWORDS}


def respelt(text: str, spellings: Mapping[str, str]) -> str:
    for typed, spelling in spellings.items():
        text = re.sub(rf"(?<!\w){re.escape(typed)}(?!\w)", spelling, text)
    return text
