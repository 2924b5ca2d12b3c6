"""How a workbook's cells look. calamine, which reads their values, does not say."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import xlrd
from lxml import etree

from wikkg_formats.office.packages import SAFELY, Element, Package, attribute

# The formats that a workbook names by number alone. Those that follow the reader's own country,
# such as a short date, are left out.
_BUILT_IN = {
    1: "0",
    2: "0.00",
    3: "#,##0",
    4: "#,##0.00",
    9: "0%",
    10: "0.00%",
    11: "0.00E+00",
    12: "# ?/?",
    13: "# ??/??",
    15: "d-mmm-yy",
    16: "d-mmm",
    17: "mmm-yy",
    18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM",
    20: "h:mm",
    21: "h:mm:ss",
    45: "mm:ss",
    46: "[h]:mm:ss",
    **dict.fromkeys([5, 6, 37, 38, 41, 42], "#,##0;(#,##0)"),
    **dict.fromkeys([7, 8, 39, 40, 43, 44], "#,##0.00;(#,##0.00)"),
}
_SHORT_DATES = (14, 22)
_ON = ("1", "true")


class Style(NamedTuple):
    code: str = ""
    is_bold: bool = False
    is_struck: bool = False


@dataclass
class Looks:
    """Rows and columns count from 0. One that a filter or an outline folds away is not hidden."""

    styles: dict[int, dict[int, Style]] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    formulas_without_values: int = 0


def looks_in_xlsx(package: Package) -> Callable[[str], Looks]:
    main = package.main_part("xl/workbook.xml")
    related = list(package.related(main))
    parts = {id: name for id, _, name in related}
    sheets = {s.get("name"): parts[attribute(s, "id")] for s in package.xml(main).iter("{*}sheet")}
    styles = _styles(package.xml(next((name for _, kind, name in related if kind == "styles"), "")))

    def looks_of(sheet: str) -> Looks:
        looks, number = Looks(), -1
        is_filtered = any(kind == "table" for _, kind, _ in package.related(sheets[sheet]))
        wanted = ("{*}row", "{*}col", "{*}filterColumn")
        for _, element in etree.iterparse(package.open(sheets[sheet]), tag=wanted, **SAFELY):
            is_hidden = element.get("hidden") in _ON and element.get("outlineLevel", "0") == "0"
            if element.tag.endswith("row"):
                number = int(element.get("r", number + 2)) - 1
                _read_row(element, number, styles, looks)
                if is_hidden:
                    looks.hidden_rows.add(number)
                element.clear()
            elif element.tag.endswith("filterColumn"):
                is_filtered = True
            elif is_hidden:
                last = min(int(element.get("max")), 16_384)
                looks.hidden_columns.update(range(int(element.get("min")) - 1, last))
        if is_filtered:
            looks.hidden_rows.clear()
        return looks

    return looks_of


def _read_row(row: Element, number: int, styles: dict[str, Style], looks: Looks) -> None:
    for position, cell in enumerate(row):
        if style := styles.get(cell.get("s")):
            looks.styles.setdefault(number, {})[_column(cell.get("r"), position)] = style
    for formula in row.iter("{*}f"):
        cell = formula.getparent()
        looks.formulas_without_values += not cell.findtext("{*}v") and cell.get("t") != "str"


def _column(reference: str | None, otherwise: int) -> int:
    column = 0
    for letter in (reference or "").rstrip("0123456789"):
        column = column * 26 + ord(letter) - ord("A") + 1
    return column - 1 if reference else otherwise


def _styles(root: Element) -> dict[str, Style]:
    """By its number, each style that makes a difference."""
    own = {int(f.get("numFmtId")): f.get("formatCode") for f in root.iterfind("{*}numFmts/*")}
    fonts = [(_is_on(f, "b"), _is_on(f, "strike")) for f in root.iterfind("{*}fonts/{*}font")]
    styles = {}
    for number, cell in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
        id, font = int(cell.get("numFmtId", 0)), int(cell.get("fontId", 0))
        code = _code(own.get(id) or _BUILT_IN.get(id, ""))
        if any(style := Style(code, *(fonts[font] if font < len(fonts) else ()))):
            styles[str(number)] = style
    return styles


def _is_on(font: Element, name: str) -> bool:
    return (look := font.find(f"{{*}}{name}")) is not None and look.get("val", "1") in _ON


def _code(code: str) -> str:
    return "" if re.fullmatch("general|@", code, re.IGNORECASE) else code


def looks_in_xls(content: bytes) -> Callable[[str], Looks]:
    book = xlrd.open_workbook(file_contents=content, formatting_info=True, ragged_rows=True)
    styles = []
    for cell in book.xf_list:
        font, code = book.font_list[cell.font_index], book.format_map[cell.format_key].format_str
        code = "" if cell.format_key in _SHORT_DATES else _code(code or "")
        styles.append(Style(code, font.weight >= 700, bool(font.struck_out)))

    def looks_of(name: str) -> Looks:
        sheet, looks = book.sheet_by_name(name), Looks()
        for row in range(sheet.nrows):
            columns = range(sheet.row_len(row))
            looks.styles[row] = {c: styles[sheet.cell_xf_index(row, c)] for c in columns}
        if "_filterdatabase" not in book.name_map:
            rows = sheet.rowinfo_map.items()
            looks.hidden_rows = {n for n, row in rows if row.hidden and not row.outline_level}
        columns_of = sheet.colinfo_map.items()
        looks.hidden_columns = {n for n, c in columns_of if c.hidden and not c.outline_level}
        return looks

    return looks_of
