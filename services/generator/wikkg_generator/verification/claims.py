"""Words a question and its answer as one statement, which is what an NLI model can judge."""

import re

from wikkg_runtime.text.sentences import sentence_spans
from wikkg_runtime.text.words import AUXILIARY

_CLUE = re.compile(r"\b(?:this|these) [\w-]+", re.IGNORECASE)
_GIVEAWAY = re.compile(r"^(?:for (?:10|ten) points(?: each)?\W*)?(?:name|identify|give) ", re.I)
_ASKS = re.compile(
    r"\b(?P<word>how (?:many|much|long|old|far|often)|who[m]?|what|which|when|where|why|how)\b"
    rf"(?:(?P<noun>(?: [\w-]+){{0,4}}?) (?P<verb>{AUXILIARY})\b)?",
    re.IGNORECASE,
)
_JOINS = {"when": "in", "where": "in", "why": "because", "how": "by", "how long": "for"}
_PRONOUN = re.compile(r"(?:i|we|you|he|she|it|they|there)\b|.*?(?= (?:be|been)\b)", re.IGNORECASE)
_PARTICIPLE = re.compile(r"(?:\w+ly )?(?:\w+ed|born|built|made|known|held|found|given|paid|kept)\b")
_BE, _DO = ("is", "are", "was", "were"), ("do", "does", "did")


def claim(question: str, answer: str) -> str:
    last = re.sub(r"(?i)\b(what|who|where|when|how)['’]s\b", r"\1 is", _last_sentence(question))
    if order := _GIVEAWAY.match(last):
        return f"{answer} is {re.sub('^(this|these)', 'the', last[order.end() :])}."
    if not (asks := _ASKS.search(last)) or (asks.start() and _CLUE.match(last)):
        return (
            _CLUE.sub(lambda _: answer, last, 1) + "."
            if _CLUE.search(last)
            else f"{last}: {answer}."
        )
    before, after, word = last[: asks.start()], last[asks.end() :].strip(), asks["word"].lower()
    verb, noun = (asks["verb"] or "").lower(), asks["noun"] or ""
    counted = noun if word.startswith("how ") and noun.strip() not in answer else ""
    joined = f"{_JOINS.get(word, '')} {answer}{counted}"
    is_subject = not verb or (word not in _JOINS and _PARTICIPLE.match(after))
    if is_subject or (verb not in _BE + _DO and word not in _JOINS and not _PRONOUN.match(after)):
        return _sentence(f"{before}{answer}{counted} {verb} {after}")
    if verb in _BE and not (noun or word in _JOINS or _PRONOUN.match(after)):
        return _sentence(f"{before}{after} {verb} {answer}")
    if verb in _BE and noun and not _PRONOUN.match(after):
        return _sentence(f"{before}{answer}{counted} {verb} {after}")
    return _sentence(f"{before}{_uninverted(verb, after)} {joined}")


def affirmation(question: str) -> str:
    """Return the statement that a yes would affirm."""
    last = _last_sentence(question)
    asks = re.search(rf"(?i)\b({AUXILIARY}) (.*)", last, re.DOTALL)
    return _sentence(_uninverted(asks[1].lower(), asks[2]) if asks else last)


def _uninverted(verb: str, clause: str) -> str:
    """The verb is left out where the end of the subject cannot be told, which NLI forgives."""
    subject = _PRONOUN.match(clause)
    end = subject.end() if subject else 0
    if not subject and verb in _BE and (participle := _PARTICIPLE.search(clause)):
        end = participle.start()
    return f"{clause[:end]} {verb} {clause[end:]}" if end and verb not in _DO else clause


def _last_sentence(question: str) -> str:
    return question[max((start for start, _ in sentence_spans(question)), default=0) :].strip(
        " ?.!\n"
    )


def _sentence(words: str) -> str:
    return " ".join(words.split()).rstrip(".") + "."
