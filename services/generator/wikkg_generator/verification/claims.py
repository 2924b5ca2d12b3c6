"""Words a question and its answer as one statement, which is what an NLI model can judge."""

import re

from wikkg_runtime.text.sentences import sentence_spans

_AUXILIARY = r"(?:is|are|was|were|do|does|did|can|could|has|have|had|will|would|should)"
_CLUE = re.compile(r"\b(?:this|these) [\w-]+", re.IGNORECASE)
_GIVEAWAY = re.compile(r"^(?:for (?:10|ten) points(?: each)?\W*)?(?:name|identify|give) ", re.I)
_ASKS = re.compile(
    rf"\b(?P<word>how (?:many|much|long|old|far)|who[m]?|what|which|when|where|why|how)\b"
    rf"(?:(?P<noun>(?: [\w-]+){{0,3}}?) (?P<verb>{_AUXILIARY})\b)?",
    re.IGNORECASE,
)
_JOINS = {"when": "in", "where": "in", "why": "because of", "how": "by"}
# An answer of more words is a statement already.
_PHRASE_WORDS = 12


def is_denial(answer: str) -> bool:
    return answer.lower().rstrip(".") == "no"


def claim(question: str, answer: str) -> str:
    """For a yes or a no, it is the statement that yes would affirm."""
    if len(answer.split()) > _PHRASE_WORDS or (answer.endswith(".") and len(answer.split()) > 4):
        return answer
    start = max((start for start, _ in sentence_spans(question)), default=0)
    last = question[start:].strip(" ?.!\n")
    if is_denial(answer) or answer.lower().rstrip(".") == "yes":
        return re.sub(rf"(?i)^{_AUXILIARY} ", "", last) + "."
    if order := _GIVEAWAY.match(last):
        return f"{answer} is {re.sub('^(this|these)', 'the', last[order.end() :])}."
    if clue := _CLUE.search(last):
        return f"{last[: clue.start()]}{answer}{last[clue.end() :]}."
    if not (asks := _ASKS.search(last)):
        return f"{last}: {answer}."
    before, after, word = last[: asks.start()], last[asks.end() :], asks["word"].lower()
    verb = (asks["verb"] or "").lower()
    if not before and (verb in ("do", "does", "did") or (verb and word in _JOINS)):
        counted = asks["noun"] if word.startswith("how ") else ""
        return " ".join(f"{after} {_JOINS.get(word, '')} {answer}{counted}.".split())
    return " ".join(f"{before}{answer} {verb}{after}".split()) + "."
