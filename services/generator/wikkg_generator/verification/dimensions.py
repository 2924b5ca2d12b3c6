"""A speed is not in kilograms, and a number of months is not in dollars."""

import re

_LENGTH = r"[kcm]?m|(?:kilo|centi|milli)?met(?:re|er)s?|miles?|feet|foot|ft|inch(?:es)?|yards?"
_DURATION = r"(?:second|minute|hour|day|night|week|month|year)s?|mins?|hrs?"
# By dimension: the words that ask for it, and its units.
_DIMENSIONS = {
    "speed": (r"speed|fast|velocity", r"rpm|mph|kph|km/h|m/s|knots?|[kMG]bps|[kMG]?Hz"),
    "length": (
        r"tall|wide|deep|thick|far|long|height|width|depth|length|diameter|distance",
        _LENGTH,
    ),
    "mass": (r"heavy|weighs?|weight", r"[km]?g|(?:kilo)?grams?|kilos?|lbs?|tonnes?|tons?|oz"),
    "volume": (r"volume", r"[mc]?l|lit(?:re|er)s?|gallons?"),
    "duration": (r"long|often|old|duration|length|interval", _DURATION),
    "temperature": (r"temperature|hot|cold|warm", r"°\s?[CF]?|degrees?"),
    "voltage": (r"voltage", r"[km]?V|volts?"),
    "power": (r"wattage", r"[kM]?W|(?:kilo)?watts?|hp"),
    "pressure": (r"pressure", r"bar|psi|[kM]?Pa"),
    "torque": (r"torque", r"Nm"),
    "money": (r"costs?|price|fee|salary", r"dollars?|euros?|pence|USD|EUR|GBP"),
}
_AMOUNT = re.compile(r"(?P<currency>[$£€¥₹])?\s?\d[\d,.]*\s?(?P<after>.*)")


def is_of_another_dimension(question: str, answer: str) -> bool:
    """It is only if the question says what it wants, and the answer's first unit is known."""
    if not (amount := _AMOUNT.search(answer)):
        return False
    units = {
        name
        for name, (_, unit) in _DIMENSIONS.items()
        if re.match(rf"(?:{unit})(?![\w/])", amount["after"])
    }
    given = {"money"} if amount["currency"] else units
    asked = {
        name for name, (words, unit) in _DIMENSIONS.items() if _asks_for(question, words, unit)
    }
    return bool(given and asked and not given & asked)


def _asks_for(question: str, words: str, units: str) -> bool:
    opening = rf"\b(?:how|what|what(?:['’]s| is| was) (?:the|our|its)(?: \w+){{0,2}}) (?:{words})\b"
    return bool(re.search(rf"(?i){opening}|\bhow many (?:{units})\b", question))
