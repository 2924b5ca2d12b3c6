"""When a document applies, and when a part of one was written, as far as its own words say."""

import calendar
import re
from typing import NamedTuple

from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.question import YEAR
from wikkg_runtime.text.words import MONTH

# Year, month and day. What is not given is 0.
Day = tuple[int, int, int]

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_STATES_PERIOD = re.compile(
    r"(?:^|\. )\W*(?:(?:this|these|the) [\w ]{1,30}? (?:is |are |was |were )?)?"
    r"(?:for the (?:period|year|season)|period|appl(?:y|ies|icable)|valid|effective|in force"
    r"|takes? effect|issued|dated?|adopted|approved|revised|(?:last )?updated|published)"
    r"\b[^\n]{0,90}",
    re.IGNORECASE | re.MULTILINE,
)
_RANGE = re.compile(r"\b(?:to|through|until|till|for the (?:year|season))\b|[-–] ?\d", re.I)
_DAY = re.compile(
    rf"(?P<iso>\d{{4}}-\d\d-\d\d)|(?:(?P<day>\b\d\d?)(?:st|nd|rd|th)? )?(?P<month>{MONTH})"
    r"(?: (?P<day_after>\d\d?)\b)?",
    re.IGNORECASE,
)


class Period(NamedTuple):
    start: Day
    # None if it holds until something replaces it.
    last_year: int | None

    def covers(self, year: int) -> bool:
        return self.start[0] <= year <= (self.last_year or year)

    def __str__(self) -> str:
        year, month, _ = self.start
        if self.last_year:
            return f"{year}" if self.last_year == year else f"{year} to {self.last_year}"
        return f"{calendar.month_name[month]} {year}".strip()


def day_in(text: str) -> Day | None:
    """Return the first date of a text, which may lend it the year of a later one."""
    year, found = YEAR.search(text), _DAY.search(text)
    if found and found["iso"]:
        return int(found["iso"][:4]), min(12, int(found["iso"][5:7])), int(found["iso"][8:])
    if not year:
        return None
    if not found or found.start() > year.start():
        return int(year[1]), 0, 0
    month = _MONTHS.index(found["month"][:3].lower()) + 1
    return int(year[1]), month, int(found["day"] or found["day_after"] or 0)


def period_in(opening: str, title: str) -> Period | None:
    for statement in _STATES_PERIOD.findall(opening):
        statement = re.split(r"(?<=\d)\. ", statement)[0]
        if start := day_in(statement):
            years = list(map(int, YEAR.findall(statement))) or [start[0]]
            is_closed = _RANGE.search(re.sub(r"\d{4}-\d\d-\d\d", "", statement))
            return Period(start, max(years) if is_closed else None)
    years = list(map(int, YEAR.findall(re.sub(r"[-_]", " ", title))))
    return Period((min(years), 0, 0), max(years)) if years else None


def written_on(extract: Extract) -> Day | None:
    """A dated heading, as minutes have, says more than the date of the whole."""
    for heading in reversed(extract.subject.split(" › ")):
        if (day := day_in(heading)) and day[1]:
            return day
    period = period_in(extract.source.opening, "")
    return period.start if period else None
