"""What kind of thing a question asks for: "this river", "which country", "who"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wikkg_runtime.text.sentences import sentence_spans
from wikkg_runtime.text.words import STOPWORDS

_KIND_OF = r"(?:(?:kind|type|sort|breed|species)s? of )?"
_CLUE = re.compile(rf"\b(?:this|these) {_KIND_OF}", re.IGNORECASE)
_QUERY = re.compile(
    r"\b(?:(?:which|what|who)(?:['’]s| is| was| are| were) the (?:name of (?:the|an?) )?"
    rf"|(?:which|what) (?:of the )?|name the ){_KIND_OF}",
    re.IGNORECASE,
)
_NEXT_WORD = re.compile(r" ?([^\W_]+(?:[-.][^\W_]+)*)")
_VERB = re.compile(r"[a-z]{2,}(?:ed|[^sui]s)|wrote|won|led|became|began|took|made|held|gave|lost")
_PERSON = re.compile(r"\b(?:who|whom|whose|he|she|his|her|him)\b", re.IGNORECASE)
_PLACE = re.compile(r"\bwhere\b", re.IGNORECASE)
_AUXILIARY = r"(?:is|are|was|were|do|does|did|can|could|has|have|had|will|would|should)\b"
_NO_ENTITY = re.compile(
    r"\bhow (?:many|much|long|old|far)\b"
    r"|\b(?:which|what)(?: is the| was the)? (?:year|date|time|percent(?:age)?|number)\b"
    rf"|^\W*(?:(?:when|why|how) {_AUXILIARY}|how to\b|explain\b|describe\b|summari[sz]e\b)"
    rf"|^\W*{_AUXILIARY}",
    re.IGNORECASE,
)
_REQUEST = re.compile(
    r"\W*(?:who[m]?|whose|what|which|where|how|tell|list|show|find|please)\b", re.IGNORECASE
)
_PHRASES, _PHRASE_WORDS = 4, 4


class AnswerType(NamedTuple):
    # Where the question says it, as in "this [Russian composer]".
    spans: list[tuple[int, int]]
    # The same in words, with "person" or "place" where only a pronoun tells.
    text: str
    # False for dates, numbers, reasons, definitions, and yes or no.
    is_entity: bool
    # Whether `spans` follow a "this", and not a "which".
    says_this: bool
    # Whether it describes the answer in statements, as a quiz does. "Who wrote this report" asks.
    in_clues: bool
    # Where its last sentence starts, which tends to give the most away.
    last_sentence: int


def answer_type_of(question: str) -> AnswerType:
    last = max((start for start, _ in sentence_spans(question)), default=0)
    clues, asks = list(_phrases(_CLUE, question)), question.rstrip("\"' ”’").endswith("?")
    queries = list(_phrases(_QUERY, question))
    says_this = bool(clues) and not (asks and queries)
    in_clues = says_this and not asks and not _REQUEST.match(question)
    spans = (clues if says_this else queries)[-_PHRASES:]
    kinds = [question[start:end] for start, end in spans]
    if not kinds:
        pronouns = ("person", _PERSON), ("place", _PLACE)
        kinds = [kind for kind, pronoun in pronouns if pronoun.search(question)][:1]
    ruled_out = _NO_ENTITY.search(question[last:]) and (asks or not last)
    # Several statements and no question mark are clues, even if they only call the answer "it".
    is_entity = bool(kinds or (last and not asks)) and not ruled_out
    return AnswerType(spans, ", ".join(dict.fromkeys(kinds)), is_entity, says_this, in_clues, last)


def _phrases(opening: re.Pattern[str], question: str) -> Iterator[tuple[int, int]]:
    """Yield the words after each opening, up to a function word or what looks like a verb."""
    for match in opening.finditer(question):
        end, has_noun = match.end(), False
        for _ in range(_PHRASE_WORDS):
            word = _NEXT_WORD.match(question, end)
            if not word or word[1] in STOPWORDS or (has_noun and _VERB.fullmatch(word[1])):
                break
            end, has_noun = word.end(), word[1].islower()
        if end > match.end():
            yield match.end(), end
