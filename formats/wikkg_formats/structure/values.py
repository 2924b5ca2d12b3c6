"""What a cell shows: a number with its unit, a date, or only text."""

import datetime
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from wikkg.v1.collection_pb2 import Cell

Kind = Literal["", "text", "amount", "year", "date"]

_CURRENCY = r"[$£€¥₹]|US\$|USD|EUR|GBP|CHF"
_AMOUNT = re.compile(
    rf"(?P<before>(?:[-−+( ]|{_CURRENCY}){{0,6}})"
    r"(?P<digits>\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?|\d[\d.,]{0,30}(?<=\d)(?:E[-+]\d\d?)?|\.\d+)"
    r" ?(?P<closed>\))? ?(?P<unit>%|[$£€¥₹]|°[CF]?|[^\W\d_]{1,7}[²³]?(?:/[a-z]{1,3})?)?\)?"
)
_YEAR = re.compile(r"(?:FY ?)?(?:19|20)\d\d(?:[-/–]\d\d(?:\d\d)?)?")
_DECIMAL_POINT = re.compile(r"(?:\d{1,3}(?:,\d{2,3})*,\d{3}|\d*)(?:\.\d+)?(?:E[-+]\d+)?")
_DECIMAL_COMMA = re.compile(r"(?:\d{1,3}(?:\.\d{3})+|\d+)(?:,\d+)?")

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(_MONTHS.split(), 1)}
_MONTH = rf"(?:{'|'.join([*_MONTHS.split(), 'sept', *_MONTH_NUMBERS])})\b\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
DATE = re.compile(
    rf"\b(?:\d{{4}}[-/]\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d"
    rf"|{_DAY}(?: of)?[- ]{_MONTH},?[- ]\d\d(?:\d\d)?|{_MONTH} {_DAY},? \d{{4}})(?!\d)",
    re.IGNORECASE,
)
_DATE_AND_TIME = re.compile(rf"({DATE.pattern})(?:[ T]\d\d?:\d\d.{{0,12}})?", re.IGNORECASE)


def kind_of(text: str) -> Kind:
    if not any(map(str.isdigit, text[:30])):
        return "text" if text else ""
    if _YEAR.fullmatch(text):
        return "year"
    if _DATE_AND_TIME.fullmatch(text):
        return "date"
    return "amount" if _AMOUNT.fullmatch(text) else "text"


def iso_date(text: str, day_first: bool | None = None) -> str:
    """Return a match of DATE as YYYY-MM-DD, or "" if it is ambiguous or impossible."""
    readings = set(_readings(text).values())
    if len(readings) > 1:
        return "" if day_first is None else _readings(text)[day_first]
    return readings.pop() if readings else ""


def _readings(text: str) -> dict[bool, str]:
    """By whether the day comes first, the dates that a text can mean."""
    numbers = re.findall(r"\d+", text)
    if month := re.search(_MONTH, text, re.IGNORECASE):
        orders = {True: (numbers[1], _MONTH_NUMBERS[month[0][:3].casefold()], numbers[0])}
    elif len(numbers[0]) == 4:
        orders = {False: (numbers[0], numbers[1], numbers[2])}
    else:
        first, second, year = numbers
        orders = {True: (year, second, first), False: (year, first, second)}
    readings = {}
    for day_first, parts in orders.items():
        year, month_number, day = map(int, parts)
        year += 0 if year >= 100 else 2000 if year < 69 else 1900
        with suppress(ValueError):
            readings[day_first] = datetime.date(year, month_number, day).isoformat()
    return readings


def typed_column(texts: Sequence[str]) -> list[Cell]:
    """1.234 and 01/02/2026 are read as the rest of their column is written."""
    dates = [found[1] if (found := _DATE_AND_TIME.fullmatch(text)) else "" for text in texts]
    orders = [set(_readings(date)) for date in dates if re.fullmatch(r"\d\d?\D\d\d?\D\d+", date)]
    settled = {order.pop() for order in orders if len(order) == 1}
    day_first = settled.pop() if len(settled) == 1 else None
    amounts = [_AMOUNT.fullmatch(text) for text in texts]
    digits = [re.sub(r"[ '’]", "", amount["digits"]) if amount else "" for amount in amounts]
    comma = any(_DECIMAL_COMMA.fullmatch(d) and not _DECIMAL_POINT.fullmatch(d) for d in digits)

    cells = [Cell(text=text) for text in texts]
    for cell, date, amount, number in zip(cells, dates, amounts, digits, strict=True):
        if date:
            cell.date = iso_date(date, day_first)
        elif amount and not re.match(r"0\d", number):  # 00042 is a code
            if comma and _DECIMAL_COMMA.fullmatch(number):
                number = number.replace(".", "").replace(",", ".")
            elif not _DECIMAL_POINT.fullmatch(number):
                continue
            sign = -1 if set(amount["before"]) & set("-−(") else 1
            currency = re.search(_CURRENCY, amount["before"])
            cell.number = sign * float(number.replace(",", ""))
            cell.unit = " ".join(filter(None, [currency and currency[0], amount["unit"]]))
    return cells
