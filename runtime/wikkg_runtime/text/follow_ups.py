"""Makes a follow-up stand alone, from the turn before it. It knows English only."""

import re
from typing import NamedTuple

from wikkg_runtime.text.codes import codes_in
from wikkg_runtime.text.names import names_in
from wikkg_runtime.text.words import AUXILIARY, MONTH, STOPWORDS, content_stems

_PREPOSITION = r"(?:about|at|by|during|for|from|in|of|on|to|under|with)"
_ASKS = rf"(?:(?:wh(?:at|ich|o|om|ose|en|ere|y)|how)\b|{AUXILIARY} )"
_ELLIPSIS = re.compile(
    r"\W*(?:(?:and|but|so|ok|okay|or|now|then)\W+)*?"
    rf"(?:(?:what|how) about|and|or|same|(?={_PREPOSITION} ))"
    rf" *(?!{_ASKS})(?:(?P<preposition>{_PREPOSITION}) )?"
    rf"(?P<phrase>(?:(?!{_ASKS})[^\s?]+ ?){{1,5}}?)[?.! ]*",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r"\W*(?:(?P<and>and|also)\b\W*|what if\b)", re.IGNORECASE)
_PRONOUN = re.compile(
    r"\b(?:(?P<owner>its|their|his|her(?= \w))|he|she|him|her|they|them|(?-i:[Ii]t)"
    r"|(?:this|that|these|those)(?: one)?"
    rf"(?=\W*$| (?:mean|cost|include|apply|work|take|{_PREPOSITION})\b))\b",
    re.IGNORECASE,
)
# As in "How much is it to hire a van?" and "Is it true that", where it stands for nothing earlier.
_EMPTY_IT = re.compile(r"it (?:\w+ ){0,2}(?:to|that|if|for \w+ to) \w+ \w", re.IGNORECASE)
_KINDS = [
    r"\b(?:19|20)\d\d\b",
    MONTH,
    r"\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun|week)days?|weekends?)\b",
    r"\d+(?:[.,]\d+)*",
]
_WORD = re.compile(r"[\w#+]+(?:[-./&][\w#+]+)*")
_OPENING = re.compile(
    rf"(?i)\W*(?:{_PREPOSITION} )?(?:how \w+|wh\w+)(?:(?: [\w-]+){{0,2}}? (?={AUXILIARY}\b))?"
)
_DETERMINER = re.compile(r"(?i)\b(?:the|an?|our|my|your) $")
_LIGHT_VERBS = frozenset("get need have cost take mean make use pay go give tell want".split())  # noqa: SIM905
# With more words of its own, a question's "they" is nobody in particular.
_FEW_WORDS = 3


class _Phrase(NamedTuple):
    # With its determiner, and without.
    start: int
    head: int
    end: int


def standing_alone(text: str, previous: str, answer: str = "") -> str:
    """`previous` is the last question, itself made to stand alone, and `answer` the reply to it."""
    if ellipsis := _ELLIPSIS.fullmatch(text):
        return _substituted(previous, ellipsis["preposition"] or "", ellipsis["phrase"].strip())
    if [code.typed for code in codes_in(text) if code.series] == [text.strip("?. ")]:
        return _substituted(previous, "", text.strip("?. "))
    goes_on, topic = _GOES_ON.match(text), _topic(previous)
    rest = text[goes_on.end() :] if goes_on and goes_on["and"] else text
    pronoun = _PRONOUN.search(rest)
    if pronoun and not (goes_on and not goes_on["and"]) and _refers_back(rest, pronoun):
        referent = _referent(pronoun[0].lower(), previous, answer) or topic
        # In "Why did they change it?", the last is the thing that was asked about.
        if referent == topic:
            pronoun = [
                it for it in _PRONOUN.finditer(rest) if it[0].lower() in ("it", pronoun[0].lower())
            ][-1]
        if referent:
            return (
                rest[: pronoun.start()]
                + referent
                + "'s" * bool(pronoun["owner"])
                + rest[pronoun.end() :]
            )
    if goes_on and topic and not _names(rest) and (_names(previous) or not goes_on["and"]):
        return f"{rest.rstrip('?. ')} for {topic}?"
    return text


def _refers_back(text: str, pronoun: re.Match[str]) -> bool:
    before, own = content_stems(text[: pronoun.start()]), content_stems(text)
    if _EMPTY_IT.match(text, pronoun.start()) or len(before) > 2 or _names(text[: pronoun.start()]):
        return False
    has_own_subject = before and (
        pronoun["owner"] or re.search(r"\b(?:if|when|and|once) $", text[: pronoun.start()])
    )
    return not (has_own_subject and len(own) > 2) and len(own) <= _FEW_WORDS + 2 * (
        pronoun[0].lower() != "they"
    )


def _referent(pronoun: str, previous: str, answer: str) -> str:
    """After "who?" or "which?", a pronoun may stand for the answer."""
    answer = answer.strip(" .")
    is_person = pronoun in ("he", "she", "him", "his", "her")
    picks_one = re.match(r"(?i)\W*(?:who|which)\b", previous) and 0 < len(answer.split()) <= 5
    if picks_one and (
        previous.lower().startswith("which") or is_person or pronoun.startswith("the")
    ):
        return answer
    return next(iter(_names(previous) + _names(f"so {answer}")), "") if is_person else ""


def _topic(question: str) -> str:
    """Return what a question is about: the phrase with a name in it, or else its first."""
    phrases, names = _phrases(question), _names(question)
    phrases.sort(key=lambda phrase: question.endswith(" to ", 0, phrase.start))  # likely a verb
    texts = [question[phrase.start : phrase.end] for phrase in phrases]
    return next(
        iter([text for text in texts if any(n in text or text in n for n in names)] + texts), ""
    )


def _substituted(previous: str, preposition: str, phrase: str) -> str:
    """Put the new words in place of those of their kind."""
    core = re.sub(r"(?i)^(?:the|an?|our|my) | ones?$|['’]s$", "", phrase) or phrase
    for code in codes_in(core):
        if code.series and (old := re.search(code.series.pattern, previous, re.IGNORECASE)):
            return previous[: old.start()] + code.typed + previous[old.end() :]
    for kind in _KINDS:
        if re.fullmatch(kind, core, re.I) and (found := list(re.finditer(kind, previous, re.I))):
            return previous[: found[-1].start()] + core + previous[found[-1].end() :]
    phrases, names = _phrases(previous), _names(previous)
    if any(re.fullmatch(kind, core, re.I) for kind in _KINDS[:-1]):  # a time, where there was none
        phrases, names, preposition = [], [], preposition or "in"
    alike = [
        it for it in phrases if content_stems(previous[it.head : it.end]) & content_stems(core)
    ]
    governed = [
        it for it in phrases if previous[: it.start].lower().endswith(f" {preposition.lower()} ")
    ]
    if not (alike or governed) and names and core[0].isupper():
        return core.join(previous.rsplit(names[-1], 1))
    if not phrases or (preposition and not (alike or governed)):
        return f"{previous.rstrip('?. ')} {preposition or 'for'} {phrase}?"
    common = [it for it in phrases if previous[it.head : it.end].islower()] or phrases
    is_definite = phrase.lower().startswith("the ")
    slot = (alike or governed[-1:] or [common[0] if is_definite else phrases[-1]])[0]
    return previous[: slot.start] + phrase + previous[slot.end :]


def _phrases(question: str) -> list[_Phrase]:
    """Return the runs of content words after the question's own words, less a closing verb."""
    opening = _OPENING.match(question)
    runs: list[list[re.Match[str]]] = [[]]
    for word in _WORD.finditer(question, opening.end() if opening else 0):
        if word[0].lower() in STOPWORDS or word[0].lower() in _LIGHT_VERBS:
            runs.append([])
        else:
            runs[-1].append(word)
    runs = [run for run in runs if run]
    for run in runs[:1]:
        has_verb = re.search(
            r"(?i)\b(?:do|does|did|will|can) (?:the |an? |our |my )?$", question[: run[0].start()]
        )
        goes_on = re.match(rf" (?:{'|'.join(_LIGHT_VERBS)})\b", question[run[-1].end() :])
        if (
            len(run) > 1
            and run[-1][0].islower()
            and ((has_verb and not goes_on) or run[-1][0].endswith("ed"))
        ):
            run.pop()
    phrases = []
    for run in runs:
        determiner = _DETERMINER.search(question, 0, run[0].start())
        phrases.append(
            _Phrase(
                determiner.start() if determiner else run[0].start(), run[0].start(), run[-1].end()
            )
        )
    return phrases


def _names(text: str) -> list[str]:
    return [name.text for name in names_in(text) if name.span.start]
