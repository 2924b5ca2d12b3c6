"""Decides whether two values are rivals for one fact, and which of them holds."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from wikkg_generator.evidence.dates import written_on
from wikkg_generator.evidence.editions import asks_for_earlier, edition_of
from wikkg_generator.evidence.places import Place
from wikkg_generator.question import Question
from wikkg_generator.spelling import occurrences
from wikkg_runtime.text.words import MONTH, content_stems

_CHANGE = re.compile(
    r"\b(?:instead|no longer|from now on|with (?:immediate )?effect|takes? over|going up|goes up"
    r"|(?:is|are|was|were|been|be|has|have) (?:now|moved|changed|reversed|rescinded|raised|cut"
    r"|increased|reduced|lowered|extended|postponed|rescheduled|replaced|amended|cancelled)"
    r"|(?:rises?|moves?|changes?|increases?) to|correction)\b",
    re.IGNORECASE,
)
_SHAPES = {
    "time": r"\d\s?[ap]\.?m\b|\d:\d\d|\bnoon\b",
    "date": rf"{MONTH}|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day",
    "money": r"[$£€¥₹]|\b(?:USD|EUR|GBP|dollars?|euros?|pounds?)\b|\dp\b",
    "share": r"%|per ?cent",
    "number": r"\d|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|fifteen|twenty)\b",
}
# The share of their other words that two sentences have in common if they state the same fact.
_SAME_STATEMENT = 0.6


class Rival(NamedTuple):
    """A value that is not the answer, or is only half of it."""

    place: Place
    reason: str
    # The value that it was weighed against. None if it is from a superseded edition.
    against: Place | None = None
    is_unsettled: bool = False


def rivals_among(question: Question, values: Sequence[Place]) -> list[Rival]:
    """Weigh the best value against each of the others."""
    best, rivals = values[0], []
    for other in values[1:]:
        if rival := _weighed(question, best, other):
            rivals.append(rival)
            best = rival.against or best
    return [rival._replace(against=best) for rival in rivals]


def is_same_value(first: str, second: str) -> bool:
    return bool(occurrences(first, second) or occurrences(second, first))


def _weighed(question: Question, best: Place, other: Place) -> Rival | None:
    if is_same_value(best.text, other.text) or _shape(best.text) != _shape(other.text):
        return None
    fits = [question.key_stems & content_stems(_with_context(it)) for it in (best, other)]
    named = set[str]().union(*question.names.values())
    if len(fits[0] - fits[1]) > 1 or (fits[0] - fits[1]) & named or 2 * len(fits[1]) < len(fits[0]):
        return None
    if order := _in_order(best, other):
        if (day := written_on(order[1].extract)) and max(question.years, default=day[0]) < day[0]:
            return Rival(order[1], "It came later.", order[0])
        old, new = reversed(order) if asks_for_earlier(question) else order
        return Rival(old, "It was changed later." if old is order[0] else "It came later.", new)
    if fits[0] <= fits[1] and is_same_statement(best, other):
        return Rival(other, "Nothing in the documents says which of the two holds.", best, True)
    return None


def _in_order(first: Place, second: Place) -> tuple[Place, Place] | None:
    """Return the earlier and the later, if the later one clearly takes the other's place."""
    for old, new in ((first, second), (second, first)):
        before, after = written_on(old.extract), written_on(new.extract)
        changes = _CHANGE.search(_paragraph(new))
        if before and after:
            same_series = edition_of(old.extract).family == edition_of(new.extract).family
            if before < after and (same_series or changes):
                return old, new
        elif changes and (after or occurrences(old.text, new.sentence)) and not before:
            return old, new
    return None


def is_same_statement(first: Place, second: Place) -> bool:
    places = [(it.extract.hit.document_id, it.extract.subject) for it in (first, second)]
    if places[0] == places[1] or not _shape(first.text):
        return False
    ours, theirs = (content_stems(it.sentence.replace(it.text, " ")) for it in (first, second))
    return len(ours & theirs) >= _SAME_STATEMENT * max(
        1, min(len(ours), len(theirs)), len(ours | theirs) / 2
    )


def _shape(value: str) -> str:
    return next((name for name, it in _SHAPES.items() if re.search(it, value, re.IGNORECASE)), "")


def _paragraph(place: Place) -> str:
    part = place.extract.part_at(place.span[0])
    items = [item for item in part.items if item[0] <= place.span[0] < item[1]]
    return place.extract.window[slice(*items[0] if items else (part.start, part.end))]


def _with_context(place: Place) -> str:
    return f"{place.extract.subject} {_paragraph(place)}"
