"""Which language a collection is in."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import regex

from wikkg.errors import FailedPrecondition, InvalidArgument
from wikkg_runtime.text.analysers import ENGLISH, is_english, stopwords_of
from wikkg_runtime.text.words import STOPWORDS, words

_CODE = re.compile(r"([a-z]{2})(?:[-_][a-z0-9]+)*")
# Each text is judged by a few excerpts, so that one long document does not decide for all.
_EXCERPTS, _EXCERPT_CHARACTERS = 5, 400
# Of letters in UTF-8, so that a Chinese character counts as three.
_FEWEST_BYTES = 20
_SURE = 0.9
# The foreign excerpts' least share of those whose language is clear, and of all.
_OF_THE_CLEAR, _OF_ALL = 0.6, 0.25
# Prose has at least this share of stopwords. A list of names has not, whichever land they are from.
_PROSE = 0.2
_LETTER, _LATIN = regex.compile(r"\p{L}"), regex.compile(r"\p{Latin}")


def parse_language(code: str) -> str:
    """Return "pt" for "pt-BR", and nothing for nothing."""
    if not code:
        return ""
    match = _CODE.fullmatch(code.lower())
    if not match or not (match[1] == ENGLISH or match[1] in _identifier().nb_classes):
        raise InvalidArgument(
            f"There is no language {code!r}. Give its two letters in ISO 639-1, such as de for "
            "German, ja for Japanese or zh for Chinese."
        )
    return match[1]


def require_english(language: str, what: str) -> None:
    if not is_english(language):
        raise FailedPrecondition(f"{what} is for English only, and this text is not English.")


def detect_language(texts: Iterable[str]) -> str:
    """Return the commonest other language if the texts are clearly not English, else English."""
    votes = Counter(_language_of(part) for text in texts for part in _parts(text))
    foreign = Counter({code: count for code, count in votes.items() if code not in ("", ENGLISH)})
    clear = votes.total() - votes[""]
    if foreign and foreign.total() >= max(_OF_THE_CLEAR * clear, _OF_ALL * votes.total()):
        return foreign.most_common(1)[0][0]
    return ENGLISH


def is_in_latin(text: str) -> bool:
    """Say whether at least half of the letters are, if there are any."""
    return 2 * len(_LATIN.findall(text)) >= len(_LETTER.findall(text))


def _parts(text: str) -> Iterator[str]:
    step = max(_EXCERPT_CHARACTERS, -(-len(text) // _EXCERPTS))
    return (text[start : start + _EXCERPT_CHARACTERS] for start in range(0, len(text), step))


def _language_of(text: str) -> str:
    """Return nothing where it is not clear, as for a table."""
    letters = "".join(_LETTER.findall(text))
    if len(letters.encode()) < _FEWEST_BYTES:
        return ""
    in_latin = is_in_latin(letters)
    # English is told without the identifier, which takes a second to load.
    if in_latin and _share(text, STOPWORDS) >= 1.5 * _PROSE:
        return ENGLISH
    language, probability = _identifier().classify(text)
    is_prose = language == ENGLISH or _share(text, stopwords_of(language)) >= _PROSE
    return str(language) if not in_latin or (probability >= _SURE and is_prose) else ""


def _share(text: str, stopwords: frozenset[str]) -> float:
    spelt = [word for word in words(text) if word.isalpha() and len(word) > 1]
    return sum(word in stopwords for word in spelt) / max(1, len(spelt))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages([code for code in identifier.nb_classes if len(code) == 2])
    return identifier
