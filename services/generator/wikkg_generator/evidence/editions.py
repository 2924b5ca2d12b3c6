"""Tells which edition of a document holds: now, or at the time that the question asks about."""

import datetime
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from rapidfuzz import fuzz

from wikkg_generator.evidence.dates import Period, period_in
from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.question import YEAR, Question
from wikkg_runtime.text.words import content_stems

_VERSION = re.compile(
    r"(?<![^\W_])(?:(?i:v|ver|version|rev|revision|edition)[. _-]{0,2}(\d{1,3}(?:\.\d+)*)"
    r"|(?i:version|rev|revision|edition)[. _-]{1,2}([A-Z])|(\d+)(?:st|nd|rd|th) (?i:edition))"
    r"(?![^\W_])"
)
# A part may replace another too, so the sentence has to be about the document itself.
_ITSELF = (
    r"this|these \w+|(?:version|rev|revision) \S+|this (?:policy|document|version|edition|revision"
    r"|agreement|contract|notice|procedure|list|schedule|manual|handbook|memo|guide|tariff)"
)
_REPLACES = re.compile(
    r"(?:\bsupersedes?|^\W*replaces"
    rf"|\b(?:{_ITSELF}) (?:cancels and )?(?:replace|revoke)s?)\b[^.\n]*",
    re.IGNORECASE | re.MULTILINE,
)
_WITHDRAWN = re.compile(
    r"^\W*(?:(?:this \w+|it) (?:is|has been) (?:now )?|status\W+)?"
    r"(?:superseded|obsolete|withdrawn|no longer in (?:force|use))(?:\W*$|\s+by\b|\s*[-–—:.])",
    re.IGNORECASE | re.MULTILINE,
)
_ASKS_FOR_EARLIER = re.compile(
    r"\b(?:(?:we|it|they|i|you) used to|used to be|did\b.* used? to"
    r"|(?:was|were|did)\b.*\b(?:previously|originally|formerly|before (?:that|the change))\W*$"
    r"|(?:old|previous|former|earlier|original) (?:policy|version|rules?|rate|terms|price|fee))",
    re.IGNORECASE,
)
_IN_YEAR = re.compile(rf" (?:back )?(?:in|during|for) {YEAR.pattern}(?=[ ?.]|$)")
_STATUS = content_stems("draft final old new copy current latest updated revised superseded")
# Of 100. Editions of one passage differ in a few numbers, and perhaps in a sentence or two.
_COUNTERPART = 65
_TITLE_CHARACTERS = 100


class Edition(NamedTuple):
    name: str
    family: frozenset[str]
    version: tuple[int, ...]
    period: Period | None
    # What its opening says that it replaces.
    replaces: str
    is_withdrawn: bool


class Superseded(NamedTuple):
    extract: Extract
    reason: str


def edition_of(extract: Extract) -> Edition:
    opening, file = extract.source.opening, PurePosixPath(extract.hit.document_id).stem
    title, first_line = extract.hit.title, opening.strip("# \n").partition("\n")[0]
    # A file without a title goes by its name, which says less than a heading of its own.
    if title in ("", file) and len(first_line) < _TITLE_CHARACTERS and "|" not in first_line:
        title = first_line
    own = _REPLACES.sub("", opening)
    version = next(filter(None, map(version_in, (title, own[:200], file))), ())
    family = content_stems(YEAR.sub("", _VERSION.sub("", title))) - _STATUS
    return Edition(
        extract.hit.title or extract.hit.document_id,
        frozenset(stem for stem in family if not stem.isdigit()),
        version,
        period_in(own, f"{title} {file}"),
        " ".join(_REPLACES.findall(opening)),
        bool(_WITHDRAWN.search(opening[:300])),
    )


def version_in(text: str) -> tuple[int, ...]:
    if not (found := _VERSION.search(text)):
        return ()
    return (ord(found[2]),) if found[2] else tuple(map(int, (found[1] or found[3]).split(".")))


def asks_for_earlier(question: Question) -> bool:
    return bool(_ASKS_FOR_EARLIER.search(question.text))


def superseded(question: Question, extracts: Sequence[Extract]) -> list[Superseded]:
    editions, found = {extract: edition_of(extract) for extract in extracts}, []
    for extract, edition in editions.items():
        rivals = [
            other
            for rival, other in editions.items()
            if _are_editions(extract, edition, rival, other)
            and _named(question, extract) <= _named(question, rival)
        ]
        holds = _holding(question, [edition, *rivals])
        if holds is not edition:
            found.append(Superseded(extract, _reason(edition, holds)))
        elif edition.is_withdrawn and not (question.years or asks_for_earlier(question)):
            found.append(Superseded(extract, f"{edition.name} says that it no longer holds."))
    return found


def without_settled_year(question: Question, best: Extract) -> str:
    """Once a year has chosen the edition, a reader would still look for it in the sentence."""
    period = edition_of(best).period
    if not (period and all(map(period.covers, question.years))):
        return question.text
    others = set(map(int, YEAR.findall(best.text))) - question.years - {period.start[0]}
    return question.text if others else _IN_YEAR.sub("", question.text)


def _are_editions(extract: Extract, edition: Edition, rival: Extract, other: Edition) -> bool:
    """A report for another year is no new edition, except of the passages that it repeats."""
    if extract.hit.document_id == rival.hit.document_id:
        return False
    if _says_it_replaces(other, edition) or _says_it_replaces(edition, other):
        return True
    if not edition.family or edition.family != other.family:
        return False
    if edition.version and other.version:
        return edition.version != other.version
    return bool(
        edition.period
        and other.period
        and edition.period.start != other.period.start
        and fuzz.ratio(*(re.sub(r"\d", "", it.text) for it in (extract, rival))) >= _COUNTERPART
    )


def _says_it_replaces(new: Edition, old: Edition) -> bool:
    if not (new.replaces and old.family) or (new.family == old.family and old.replaces):
        return False
    return old.family == new.family or (
        len(old.family) > 1 and old.family <= content_stems(new.replaces)
    )


def _named(question: Question, extract: Extract) -> set[str]:
    """Contracts with two suppliers may share a title and most of their text."""
    held = content_stems(f"{extract.provenance} {extract.with_subject}")
    return {
        name for name, stems in question.names.items() if stems <= held and not version_in(name)
    }


def _holding(question: Question, editions: Sequence[Edition]) -> Edition:
    """The first edition wins a tie."""
    by_version = all(edition.version for edition in editions)
    by_period = all(edition.period for edition in editions)

    def recency(edition: Edition) -> tuple[object, ...]:
        return (
            edition.version if by_version else (),
            edition.period.start if by_period and edition.period else (),
            not edition.is_withdrawn,
            bool(edition.replaces),
        )

    if named := [e for e in editions if e.version and e.version == version_in(question.text)]:
        return named[0]
    today = datetime.datetime.now().astimezone()
    year = today.year - 1 if re.search(r"\blast year\b", question.text, re.I) else None
    if year := max(question.years, default=year):
        begun = [e for e in editions if e.period and e.period.start <= (year, 12, 31)]
        covering = [e for e in begun if e.period and e.period.covers(year)]
        return max(covering or begun or editions[:1], key=recency)
    begun = [e for e in editions if not e.period or e.period.start <= today.timetuple()[:3]]
    latest = max(begun or editions, key=recency)
    earlier = [edition for edition in editions if recency(edition) < recency(latest)]
    return max(earlier, key=recency) if earlier and asks_for_earlier(question) else latest


def _reason(edition: Edition, holds: Edition) -> str:
    if edition.period and holds.period and not (edition.version and holds.version):
        return f"It is from the edition of {edition.period}, and that of {holds.period} applies."
    return f"It is from {edition.name}, and {holds.name} applies."
