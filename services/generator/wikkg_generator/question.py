"""What a question asks for, and the words that its evidence has to share with it."""

import re
from enum import Enum, auto
from itertools import pairwise

from wikkg_runtime.text import lexicon
from wikkg_runtime.text.analysers import IN_ENGLISH, analyser_for
from wikkg_runtime.text.codes import codes_in
from wikkg_runtime.text.names import names_in
from wikkg_runtime.text.sentences import sentence_spans
from wikkg_runtime.text.words import AUXILIARY, STOPWORDS, content_stems, stem, words

YEAR = re.compile(r"(?<![\w.,$£€-])(?:FY ?)?((?:1[6-9]|20)\d\d)(?![^\W_]|[.,]\d)")


NEGATION = re.compile(r"\b(?:no|not|never|neither|without|cannot|none)\b|n['’]t\b", re.IGNORECASE)


class Kind(Enum):
    FACT = auto()
    YES_NO = auto()
    REASON = auto()
    PROCEDURE = auto()
    SUMMARY = auto()


class AnswerType(Enum):
    ANY = auto()
    AMOUNT = auto()
    TIME = auto()
    PERSON = auto()
    PLACE = auto()


_COURTESY = re.compile(
    r"^\W*(?:(?:and|so|but|ok|okay|please|hi|hello)\b\W*)*"
    r"(?:(?:(?:can|could|would|will) you (?:please )?)?tell me |do you know |(?:can|could) you )?",
    re.IGNORECASE,
)
_KINDS = {
    Kind.SUMMARY: r"^(?:please )?(?:summari[sz]e|sum up|recap|outline|brief me|catch me up)\b"
    r"|\b(?:summary|overview|run-?down|recap|gist|(?:main|key) points|highlights) (?:of|from|on)\b"
    r"|^what (?:happened|was (?:discussed|covered)) (?:at|in) .*\b(?:meeting|call|session)\b",
    Kind.REASON: r"(?:^|[.?!,] +)(?:why|how come)\b|\bwhat(?:['’]s| is| was) the reason\b",
    Kind.PROCEDURE: r"\bhow (?:to|(?:do|can|should|would|could) (?:i|we|you|one)|does one)\b"
    r"|\bwhat (?:(?:do|should|can|must) (?:i|we|you) (?:need to |have to )?|to )do\b"
    r"|\b(?:what(?:['’]s| is| are)|give me|list) (?:the )?(?:\w+ )?"
    r"(?:steps|procedure|instructions|way to|process (?:for|to))\b"
    r"|^(?:please )?(?:explain|describe|instruct|walk me through|talk me through)\b|\bhow ?\?",
    Kind.YES_NO: rf"(?:^|[.?!] +){AUXILIARY}(?:n['’]t)? (?!.*[.?!] +\w)"
    r"(?!.*\b(?:or\b(?! not)|what\b|(?:in|of|on|by) which\b))",
}
_ANSWER_TYPES = {
    AnswerType.AMOUNT: r"\bhow (?:many|much|long|old|far|often|big|heavy|high|large|fast|tall)\b"
    r"|\bwhat (?:percent\w*|proportion|temperature)\b",
    AnswerType.TIME: r"^when\b|\b(?:what|which) (?:time|day|date|year|month)\b",
    AnswerType.PERSON: r"^who(?:m|se)?\b",
    AnswerType.PLACE: r"^where\b",
}
# How the answer is to be written says nothing of where it is.
_FORMAT = re.compile(
    r"(?<=[?.])\s*(?:please )?(?:answer|round|return|represent|format|write|give (?:the|your)"
    r"|(?:the|your) answer)\b[^?]*\Z",
    re.IGNORECASE,
)
_FISCAL = re.compile(r"\bFY ?(?=20\d\d\b)")
_ASKS_FOR_NAME = re.compile(r"\bname of (?:the )?person\b|\bwho\b.*\bby name\b", re.IGNORECASE)
# Words with which anything may be asked, and which no document has to repeat.
_WORDING = content_stems(
    "get got give go goes need use tell please explain mean name called come make take let know "
    "us happen thing way kind type want say ok okay allowed able actually currently really ve ll "
    "fiscal d m re don doesn didn isn aren won long often"
)
# In a question without capitals, a name is what English nearly always writes with one.
_A_NAME = 0.98


class Question:
    def __init__(self, text: str, language: str = "") -> None:
        text = _FISCAL.sub("fiscal ", _FORMAT.sub("", text))
        self.text, self.analyser = text, analyser_for(language)
        bare = _COURTESY.sub("", " ".join(text.split()))
        self.kind = next((k for k, it in _KINDS.items() if re.search(it, bare, re.I)), Kind.FACT)
        types = (kind for kind, it in _ANSWER_TYPES.items() if re.search(it, bare, re.I))
        self.answer_type = next(types, AnswerType.ANY)
        self.wants_name = bool(_ASKS_FOR_NAME.search(bare))
        self.stems = self.analyser.content_stems(text)
        self.key_stems = self.stems - _WORDING
        self.years = set(map(int, YEAR.findall(text)))
        self.codes = [
            code
            for code in codes_in(text)
            if (code.series or len(code.typed) > 4)
            and not re.fullmatch(r"(?i)top-?\d+", code.typed)
            if not YEAR.fullmatch(code.typed)
        ]
        self.names = self._names()
        # What it asks of the things that it names.
        self.predicate = self.key_stems.difference(*self.names.values())

    def found_in(self, text: str) -> set[str]:
        """Return its stems that a text has, be it "lock out" here and "lockout" there."""
        held = self.analyser.content_stems(text)
        if self.analyser is IN_ENGLISH:
            parts = [it for it in pairwise(words(self.text)) if stem("".join(it)) in held]
            held |= {stem(part) for pair in parts for part in pair}
            held |= {stem("".join(pair)) for pair in pairwise(words(text))}
        return self.stems & held

    def _names(self) -> dict[str, set[str]]:
        """A capital that opens a sentence, as in "Tell me", makes no name. Nor does shouting."""
        if self.text[1:].islower() and self.analyser is IN_ENGLISH:
            usual = [it for it in words(self.text) if lexicon.is_known(it) and it not in STOPWORDS]
            return {it: {stem(it)} for it in usual if lexicon.capital_share(it) > _A_NAME}
        openings = {start for start, _ in sentence_spans(self.text)}
        return {
            name.text: stems
            for name in (() if self.text.isupper() else names_in(self.text))
            if (stems := self.analyser.content_stems(name.text))
            and (name.span.start not in openings or len(stems) > 1)
            and not re.fullmatch(r"I['’]\w+|OK", name.text)
        }
