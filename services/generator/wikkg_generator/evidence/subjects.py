"""Evidence about another product, person, code or year is no evidence."""

import re
from collections.abc import Sequence
from itertools import takewhile

from wikkg_generator.evidence.editions import edition_of
from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.question import YEAR, Question
from wikkg_runtime.text.codes import Code
from wikkg_runtime.text.words import fold

# In characters: the head of a document is some short lines, before any running text.
_HEAD, _HEAD_LINE = 300, 150


def lacking_code(question: Question, own: str, wider: str) -> str:
    """Return a code of the question that a text is not about.

    It may leave the code to its wider context, unless it names another of the series itself.
    """
    own, wider = fold(own), fold(wider)
    for code in question.codes:
        if not _has(code, own) and (_has_sibling(code, own) or not _has(code, wider)):
            return code.typed
    return ""


def is_about_sibling(question: Question, extract: Extract) -> bool:
    own = fold(extract.with_subject)
    return any(_has_sibling(code, own) and not _has(code, own) for code in question.codes)


def lacking_year(question: Question, extract: Extract) -> str:
    """Return a year of the question that the extract is not about, where it is about another."""
    if not question.years:
        return ""
    said = f"{extract.provenance} {extract.subject} {extract.window[: extract.end]}"
    period = edition_of(extract).period
    for year in question.years:
        is_stated = re.search(rf"{year}|(?<=\d\d[-–/]){year % 100:02}\b", said)
        if not (is_stated or (period and period.covers(year))) and (period or YEAR.search(said)):
            return str(year)
    return ""


def lacking_names(question: Question, texts: Sequence[str]) -> list[str]:
    held = question.analyser.content_stems(" ".join(texts))
    return [
        name
        for name, stems in question.names.items()
        if 2 * len(stems & held) <= len(stems) - (len(stems) == 2)
    ]


def concerns_of(question: Question, extract: Extract) -> str:
    """Return the question's names and years that hold for a whole document, and are not repeated.

    A contract names its parties and its term once, and then says "the Supplier".
    """
    lines = takewhile(lambda it: len(it) < _HEAD_LINE, extract.source.opening[:_HEAD].splitlines())
    head, own = map(question.analyser.content_stems, (" ".join(lines), extract.with_subject))
    names = [name for name, stems in question.names.items() if stems <= head and not stems & own]
    period = edition_of(extract).period if question.years else None
    years = [str(year) for year in sorted(question.years) if period and period.covers(year)]
    return ", ".join([*names, *(year for year in years if year not in own)])


def what_it_is_not_about(question: Question, extract: Extract) -> str:
    wider = f"{extract.provenance} {extract.window[: extract.start]}"
    return lacking_code(question, extract.with_subject, wider) or lacking_year(question, extract)


def _has(code: Code, text: str) -> bool:
    return bool(code.pattern.search(text))


def _has_sibling(code: Code, text: str) -> bool:
    return bool(code.series and code.series.search(text))
