"""Writes figures as their table does, with the unit of their cell or of their column."""

import re
from collections.abc import Sequence

from wikkg_generator.tables.grid import Column, Value

_UNIT_OF_COLUMN = re.compile(r"\(([$£€¥%]|[^\W\d]{1,4}(?:/[a-z]{1,3})?|days|hours|weeks|°[CF])\)$")
_CURRENCIES = tuple("$£€¥₹")


def listed(column: Column, rows: Sequence[int]) -> str:
    def written(value: Value) -> str:
        is_bare = value.number is not None and not value.unit and value.text[-1].isdigit()
        return _with_unit(value.text, unit_of(column)) if is_bare else value.text

    return ", ".join(filter(None, dict.fromkeys(written(column.values[row]) for row in rows)))


def result(number: float, unit: str, operands: Sequence[Value]) -> str:
    """It has two decimals, or as many as its operands, or enough to be told from zero."""
    decimals = max(
        (len(part) for it in operands for part in re.findall(r"\.(\d+)", it.text)), default=0
    )
    text = f"{number:z,.{max(decimals, 2 if abs(number) >= 1 else 4)}f}".rstrip("0").rstrip(".")
    has_pence = unit.startswith(_CURRENCIES) and decimals == 2 and text[-2:-1] == "."
    return _with_unit(text + "0" * has_pence, unit)


def operand(number: float) -> str:
    return f"({number:,.12g})" if number < 0 else f"{number:,.12g}"


def unit_of(column: Column) -> str:
    return found[1] if (found := _UNIT_OF_COLUMN.search(column.name)) and not column.row else ""


def _with_unit(number: str, unit: str) -> str:
    if unit.startswith(_CURRENCIES):
        sign = number[0] * (number[0] in "-−")
        return f"{sign}{unit[0]}{number.removeprefix(sign)}{unit[1:]}"
    return f"{number}{' ' * (unit not in ('', '%'))}{unit}"
