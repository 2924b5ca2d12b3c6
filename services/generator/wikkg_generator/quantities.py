"""A number means something else without its sign, its bound or its unit, and models drop them."""

import re
from typing import NamedTuple

from wikkg_generator.spelling import Span
from wikkg_runtime.text.words import content_stems

_NUMBER = re.compile(r"(?<![\w.,])\d+(?:[.,]\d+)*")
_REACH = 100

# A dash that follows a word or a number joins a code or a range, as in XR-200 and 5%-10%.
_MINUS = r"(?:(?<![^\s(\[:;,=~≈<>≤≥|*$£€¥₹])(?:[-–]|− ?)|\b(?:minus|negative) )"
_CURRENCY = r"(?:(?:\b[A-Z]{1,2})?[$£€¥₹] ?|\b(?:USD|EUR|GBP|CHF|JPY|INR|CAD|AUD) ?)"
_SYMBOLIC_BOUND = r"(?:(?<![-=<>])(?:<=?|[≤≥±~≈]|\+/-|>=)|(?<=[ (|])>)"
_WORDED_BOUND = (
    r"\b(?i:(?:not? )?(?:more|less|fewer|greater|longer|later|earlier) than|at (?:least|most)"
    r"|up to|(?:a )?(?:minimum|maximum) of|under|over|below|above|within) "
)
_BEFORE = re.compile(
    rf"(?P<bound>{_SYMBOLIC_BOUND} ?|{_WORDED_BOUND})?"
    rf"(?:{_MINUS}|(?<!\S)\+)?{_CURRENCY}?{_MINUS}?\Z"
)
# "Nobody may work more than 16 hours" sets a limit of 16 hours, not of more than that.
_NEGATED = re.compile(r"(?:\b(?:no|not|never|nobody|none|cannot)\b|n['’]t\b)[^.;:\n]*\Z", re.I)
_ASKS_FOR_LIMIT = content_stems("maximum minimum max min limit threshold cap")
_SCALE = r" (?:hundred|thousand|million|billion|trillion)\b|(?:bn|[kKM])\b"
_SYMBOLS = (
    r"[kcmµμn]?m[²³23]?|[kmµμ]?g|mcg|[mdc]?[lL]|lbs?|oz|ft|mph|rpm|[kMG]?Wh?|[km]?V|mAh?|[kMG]?Hz"
    r"|[kM]?Pa|psi|bar|Nm|dB|[kKMGT]i?B|[kMG]bps|ms|min|hrs?|kcal|ppm|USD|EUR|GBP"
)
_UNIT_NAMES = (
    r"per ?cent|percentage points?|degrees?(?: (?:Celsius|Fahrenheit|centigrade|[CF]))?"
    r"|(?:square |cubic )?(?:(?:kilo|centi|milli)?met(?:re|er)s?|miles?|feet|inch(?:es)?|yards?)"
    r"|(?:kilo|milli|micro)?(?:grams?|lit(?:re|er)s?|watts?|volts?)|tonnes?|tons?|pounds?|ounces?"
    r"|acres?|hectares?|dollars?|euros?|pence|cents?"
    r"|(?:working |business |calendar )?(?:second|minute|hour|day|week|month|year)s?"
)
_AFTER = re.compile(
    rf"(?:{_SCALE})?(?P<unit> ?(?:[%‰℃℉]|[€£$](?! ?\d)|° ?[CF]\b|°)"
    rf"|(?: ?(?:{_SYMBOLS})(?:/\w+)?| (?:{_UNIT_NAMES}))(?![\w-]))?"
    r"(?: or (?:more|less|fewer|over|under|above|below)\b| below zero\b)?".replace(" ?", r"\s?")
)


class SignedNumber(NamedTuple):
    digits: str
    is_negative: bool
    is_bound: bool


def whole_quantity(text: str, span: Span, asked: set[str]) -> Span:
    """Widen a span whose edge is a number. What the question names goes without saying."""
    start, end = span
    numbers = [
        number
        for number in _NUMBER.finditer(text, max(0, start - _REACH), end + _REACH)
        if number.start() < end and number.end() > start
    ]
    if not numbers:
        return span
    before, closing = _before(text, numbers[0].start()), _AFTER.match(text, numbers[-1].end())
    assert closing  # every part is optional
    opening, bound = before.start(), before["bound"] or ""
    negated = _NEGATED.search(text, max(0, opening - _REACH), opening)
    if bound[:1].isalpha() and (negated or asked & _ASKS_FOR_LIMIT):
        opening += len(bound)
    unit = content_stems(closing["unit"] or "")
    is_implied = unit and unit <= asked and closing[0] == closing["unit"]
    return min(start, opening), end if is_implied else max(end, closing.end())


def signed_numbers(text: str) -> set[SignedNumber]:
    found = set()
    for number in _NUMBER.finditer(text):
        opening = _before(text, number.start())[0]
        negative = re.search(r"(?<!/)[-–−]|minus|negative", opening)
        found.add(SignedNumber(number[0], bool(negative), opening.startswith(("<", ">", "≤", "≥"))))
    return found


def misstates(statement: str, source: str) -> bool:
    """Say whether a number of the source has changed its sign, or lost its < or >."""
    given, words_a_bound = signed_numbers(source), re.search(_WORDED_BOUND, statement)
    for said in signed_numbers(statement):
        forms = [number for number in given if number.digits == said.digits]
        keeps_bound = said.is_bound or words_a_bound
        if forms and not any(
            form.is_negative == said.is_negative and (keeps_bound or not form.is_bound)
            for form in forms
        ):
            return True
    return False


def _before(text: str, digit: int) -> re.Match[str]:
    found = _BEFORE.search(text, max(0, digit - _REACH), digit)
    assert found  # every part is optional
    return found
