"""Shows a value as a spreadsheet does, by a format such as `#,##0.00` or `d mmm yyyy`."""

import calendar
import datetime
import math
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

_TOKEN = re.compile(
    r'"[^"]*"?|[\\_*].|\[[^\]]*\]|General|AM/PM|A/P|E[-+]0+|y+|m+|d+|h+|s+|.', re.I | re.S
)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_DIGITS = ("0", "#", "?")
_EPOCH = datetime.datetime(1899, 12, 30)  # noqa: DTZ001
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)


def shown(value: object, code: str = "") -> str:
    """Without a format, a date is written as ISO has it."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, code) if code and math.isfinite(value) else f"{value:.15g}"
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        hours = f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}"
        return hours + f":{seconds:02}" * (not code or "s" in code.lower())
    if isinstance(value, datetime.date | datetime.time):
        if not code:
            return str(value).partition(".")[0]
        if isinstance(value, datetime.time):
            moment = datetime.datetime.combine(_EPOCH, value)
        else:
            moment = datetime.datetime.fromisoformat(value.isoformat())
        return _moment(moment, _sections(code)[0])
    return str(value)


@lru_cache(maxsize=1000)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code[:255]):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _number(value: float, code: str) -> str:
    tokens, has_own_sign = _section_for(value, _sections(code))
    sign = "-" * (value < 0 and not has_own_sign)
    if any(token[0] in "yYdD" for token in tokens) and 0 <= value < 2_958_466:
        return _moment(_EPOCH + datetime.timedelta(days=value), tokens)
    places = [index for index, token in enumerate(tokens) if token in _DIGITS or _is_power(token)]
    if not places:
        general = f"{abs(value):.15g}"
        return (
            sign
            + "".join(
                general if t.lower() in ("general", "@") else _literal(t) for t in tokens
            ).strip()
        )
    start, end = places[0] - (tokens[places[0] - 1 : places[0]] == ["."]), places[-1] + 1
    magnitude = Decimal(f"{abs(value):.15g}") * 100 ** tokens.count("%")
    while tokens[end : end + 1] == [","]:
        magnitude, tokens = magnitude / 1000, tokens[:end] + tokens[end + 1 :]
    if "/" in tokens[start:end]:
        return sign + _fraction(magnitude, "".join(tokens[start:]))
    digits = _digits(magnitude, tokens[start:end])
    before, after = ("".join(map(_literal, side)) for side in (tokens[:start], tokens[end:]))
    return sign * bool(digits.strip("0.,")) + f"{before.lstrip()}{digits}{after}".strip()


def _section_for(value: float, sections: list[list[str]]) -> tuple[list[str], bool]:
    conditions = [_CONDITION.search("".join(tokens)) for tokens in sections[:3]]
    if any(conditions):
        for tokens, condition in zip(sections, conditions, strict=False):
            bound = float(condition[2]) if condition else value
            if not condition or "<=>"[(value >= bound) + (value > bound)] in condition[1]:
                return tokens, False
    if value < 0 and len(sections) > 1:
        return sections[1], True
    return sections[2 if value == 0 and len(sections) > 2 else 0], False


def _digits(magnitude: Decimal, tokens: list[str]) -> str:
    power = ""
    if _is_power(tokens[-1]):
        exponent = magnitude.adjusted() if magnitude else 0
        magnitude, power = magnitude.scaleb(-exponent), f"E{exponent:+0{len(tokens[-1]) - 1}}"
    point = tokens.index(".") if "." in tokens else len(tokens)
    decimals = "".join(token for token in tokens[point:] if token in _DIGITS)
    rounded = magnitude.quantize(Decimal(1).scaleb(-len(decimals)), context=_ROUNDING)
    whole, _, fraction = f"{rounded:f}".partition(".")
    fraction = fraction.rstrip("0").ljust(decimals.rfind("0") + 1, "0")
    whole, left = whole.lstrip("0").rjust(tokens[:point].count("0"), "0"), tokens[:point]
    if "," in left:
        whole = re.sub(r"(?<=\d)(?=(?:\d{3})+$)", ",", whole)
    else:  # digits fill their places from the right, around what stands between them
        spare, pieces = list(whole), []
        for token in reversed(left[:-1] if power and point == len(tokens) else left):
            pieces.append((spare.pop() if spare else "") if token in _DIGITS else _literal(token))
        whole = "".join([*spare, *reversed(pieces)])
    return whole + f".{fraction}" * bool(fraction) + power


def _fraction(magnitude: Decimal, code: str) -> str:
    below = re.match(r"[\d?#]*", code.partition("/")[2])
    places = below[0][:6] if below else ""
    whole, rest = divmod(Fraction(magnitude), 1)
    if places.isdecimal() and int(places):
        above, denominator = round(rest * int(places)), int(places)
    else:
        above, denominator = rest.limit_denominator(
            max(9, 10 ** len(places) - 1)
        ).as_integer_ratio()
    if above in (0, denominator):
        return str(whole + bool(above))
    return f"{whole or ''} {above}/{denominator}".strip()


def _moment(moment: datetime.datetime, tokens: list[str]) -> str:
    letters = "".join(token[0].lower() if token.isalpha() else " " for token in tokens)
    has_halves = any(token.upper() in ("AM/PM", "A/P") for token in tokens)
    pieces = []
    for index, token in enumerate(tokens):
        letter, size = letters[index], len(token)
        beside_time = (
            letters[:index].rstrip()[-1:] == "h" or letters[index + 1 :].lstrip()[:1] == "s"
        )
        if token.upper() in ("AM/PM", "A/P"):
            pieces.append("AM" if moment.hour < 12 else "PM")
        elif letter == "y":
            pieces.append(str(moment.year)[0 if size > 2 else -2 :])
        elif letter in ("m", "d") and size > 2:
            month, day = calendar.month_name[moment.month], calendar.day_name[moment.weekday()]
            pieces.append((month if letter == "m" else day)[: 3 if size == 3 else None])
        elif letter in ("m", "d", "h", "s"):
            hour = (moment.hour % 12 or 12) if has_halves else moment.hour
            month_or_minute = moment.minute if beside_time else moment.month
            number = {"m": month_or_minute, "d": moment.day, "h": hour, "s": moment.second}[letter]
            pieces.append(f"{number:0{size}}")
        else:
            pieces.append(_literal(token))
    return "".join(pieces).strip()


def _is_power(token: str) -> bool:
    return token[:2].upper() in ("E+", "E-")


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in '"\\':
        return token[1:].removesuffix('"' * (token[0] == '"'))
    return "" if token[0] in "[_*" else token
