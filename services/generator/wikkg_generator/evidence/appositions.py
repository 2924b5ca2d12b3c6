"""Finds where a document says that a name and a description are one: "Tess Lee, the treasurer"."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from wikkg_generator.evidence.dates import written_on
from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.evidence.places import Place

_NAME = r"(?P<name>[A-Z][\w'’-]+(?: [A-Z][\w'’-]+){1,3})"
_IS = r"(?:,| [-–(]|:| is| becomes| will be|(?: [a-z]+){0,3} as)(?: (?:the|our|a|an|now|new))* ?"


class Apposition(NamedTuple):
    name: str
    place: Place


def named(description: str, extracts: Sequence[Extract]) -> Apposition | None:
    """Return who or what a description stands for: the latest one, if it has changed."""
    described, found = rf"\b(?i:{re.escape(description)})\b(?!['’]s)", []
    for extract in extracts:
        # In a list of people, the name after a role is that of the next person.
        said = re.search(_NAME + _IS + described, extract.text) or re.search(
            described + _IS + _NAME, extract.text
        )
        if said and not extract.is_row:
            span = extract.start + said.start(), extract.start + said.end()
            found.append(Apposition(said["name"], Place(extract, span)))
    latest = max((written_on(it.place.extract) or (0, 0, 0) for it in found), default=None)
    found = [it for it in found if (written_on(it.place.extract) or (0, 0, 0)) == latest]
    return found[0] if len({it.name for it in found}) == 1 else None
