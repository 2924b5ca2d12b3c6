"""The codes, numbers and symbols of a query, and the ways in which a document may write them."""

import re
from typing import NamedTuple

from wikkg_runtime.text.words import fold

_TOKEN = re.compile(
    r"(?<![^\W_])(?:[A-Za-z0-9]|(?<=\w)[-./_](?=[^\W_])|(?<=\d),(?=\d{3}))++(?:(?<!\d)[+#]{1,2})?"
)
_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|[1-9]\d{3,}(?:\.\d+)?")
_YEARS = re.compile(r"(?:1[5-9]|20)\d\d(?:s|[-/]\d\d(?:\d\d)?)?")
# Such as 2nd, 5km and 10-year, which are words with a number in them.
_WORDED = re.compile(r"\d+(?:\.\d+)?(?:-?(?:[A-Z](?=[a-z]{2}))?[a-z]++)+")
_RUN = re.compile(r"[a-z]+[+#]*|\d+")
_MARK = "[-‐‑–/_ ]"
_MOST_CODES, _LONGEST = 8, 64


class Code(NamedTuple):
    typed: str
    # The first is as it was typed.
    spellings: tuple[str, ...]
    # It matches folded text, and not within a longer code.
    pattern: re.Pattern[str]
    # It matches others of its series: TKT-4471 for TKT-447, or C++ for C. None for a mere number.
    series: re.Pattern[str] | None


def codes_in(query: str) -> list[Code]:
    found = (
        _code(token[0], query[max(0, token.start() - 1) : token.end() + 1])
        for token in _TOKEN.finditer(query)
    )
    return list({code.pattern: code for code in found if code}.values())[:_MOST_CODES]


def _code(typed: str, around: str) -> Code | None:
    if len(text := typed.lower()) > _LONGEST:
        return None
    if _NUMBER.fullmatch(text) and not _YEARS.fullmatch(text):
        whole, point, fraction = text.replace(",", "").partition(".")
        groups = re.sub(r"(?<=\d)(?=(?:\d{3})+$)", ",", whole)
        spellings = whole + point + fraction, groups + point + fraction
        body = groups.replace(",", "[,'’ ]?") + (re.escape(point + fraction) or r"(?:\.0+)?")
        return _made(typed, spellings, rf"(?<![\d,]){body}(?!,\d{{3}})")
    runs, has_digits = _RUN.findall(text), any(map(str.isdigit, text))
    is_symbol = text[-1] in "+#" and not has_digits
    is_letter = (
        len(typed) == 1 and typed.isupper() and typed not in "AI" and not {*".'’&"} & {*around}
    )
    is_word = _WORDED.fullmatch(typed) or _YEARS.fullmatch(text)
    if not (is_symbol or is_letter or (has_digits and len(runs) > 1 and not is_word)):
        return None
    if not has_digits:
        return _made(typed, (), re.escape(text))
    # Only between two numbers does a mark have to be there.
    joined, body = re.sub(r"(?<!\d)[-./_]|[-./_](?!\d)", "", text), ""
    for run in _RUN.finditer(text):
        mark = text[run.start() - 1]
        if (
            body
            and run[0].isdigit()
            and text[max(0, run.start() - 2)].isdigit()
            and not mark.isalnum()
        ):
            body += re.escape(mark) if mark in ".," else _MARK
        elif body:
            body += f"(?:{_MARK}|\\.)?"
        body += re.escape(run[0])
    return _made(typed, (joined, "-".join(runs)), body)


def _made(typed: str, spellings: tuple[str, ...], body: str) -> Code:
    pattern = rf"(?<![^\W_])(?<!\d\.){body}(?![^\W_]|[+#]|[-./]\d)"
    runs = [r"\d++" if run.isdigit() else run.rstrip("+#") for run in _RUN.findall(typed.lower())]
    series = re.compile(rf"\b{r'[^ A-Za-z0-9]?'.join(runs)}\b")
    is_number = not any(map(str.isalpha, typed)) and typed.count(".") < 2
    spellings = tuple(dict.fromkeys([fold(typed), *spellings]))
    return Code(typed, spellings, re.compile(pattern), None if is_number else series)
