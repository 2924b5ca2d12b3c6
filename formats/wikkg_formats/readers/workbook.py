"""Excel's workbooks."""

import io
from collections.abc import Iterator

import python_calamine as calamine

from wikkg.errors import InvalidArgument
from wikkg_formats.composer import Composer
from wikkg_formats.grids import SheetRow, write_sheet
from wikkg_formats.limits import check_text_size, locked
from wikkg_formats.office.cell_styles import Looks, Style, looks_in_xls, looks_in_xlsx
from wikkg_formats.office.number_formats import shown
from wikkg_formats.office.packages import Package

_UNSTYLED = Style()


def read(content: bytes, out: Composer) -> None:
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    except calamine.PasswordError:
        raise locked() from None
    if content.startswith(b"PK"):
        out.date, looks_of = (package := Package(content)).date, looks_in_xlsx(package)
    else:
        looks_of = looks_in_xls(content)
    for described in workbook.sheets_metadata:
        name = described.name
        if described.visible != calamine.SheetVisibleEnum.Visible:
            out.left_out(f"The hidden sheet {name!r} was left out.")
        elif described.typ == calamine.SheetTypeEnum.WorkSheet:
            sheet, looks = _sheet(workbook, name), looks_of(name)
            if count := looks.formulas_without_values:
                out.left_out(
                    f"Formulas of {name!r} have no saved value ({count:,}). "
                    "Open the workbook and save it."
                )
            if rows := list(_visible(_rows(sheet, looks, out), looks, name, out)):
                with out.sheet(name):
                    write_sheet(rows, out)


def _sheet(workbook: calamine.CalamineWorkbook, name: str) -> calamine.CalamineSheet:
    try:
        return workbook.get_sheet_by_name(name, load_merged_cells=True)
    except calamine.CalamineError as error:
        if "Cell limit" not in str(error):
            raise
        raise InvalidArgument(
            f"The sheet {name!r} spans over 100 million cells. Clear any stray, far-off cell."
        ) from None


def _rows(sheet: calamine.CalamineSheet, looks: Looks, out: Composer) -> list[SheetRow]:
    grid, bold, size = [], [], 0
    for number, values in enumerate(sheet.to_python(skip_empty_area=False)):
        styles = looks.styles.get(number, {})
        cells, is_bold = [""] * len(values), bool(styles)
        for column, value in enumerate(values):
            if value != "" and not (style := styles.get(column, _UNSTYLED)).is_struck:
                cells[column] = (
                    value.strip() if isinstance(value, str) else shown(value, style.code)
                )
                is_bold &= style.is_bold
        check_text_size(out.settings, size := size + sum(map(len, cells)))
        grid.append(cells)
        bold.append(is_bold)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        for cells in grid[top : bottom + 1]:
            for column in range(left, min(right + 1, len(cells))):
                cells[column] = grid[top][left]
    return [SheetRow(number, *row) for number, row in enumerate(zip(grid, bold, strict=True), 1)]


def _visible(rows: list[SheetRow], looks: Looks, name: str, out: Composer) -> Iterator[SheetRow]:
    for row in rows:
        if row.number - 1 in looks.hidden_rows:
            if any(row.cells):
                out.left_out(f"Hidden rows of {name!r} were left out.")
        elif any(row.cells):
            kept = row.without(looks.hidden_columns) if looks.hidden_columns else row
            if sum(map(bool, kept.cells)) < sum(map(bool, row.cells)):
                out.left_out(f"Hidden columns of {name!r} were left out.")
            yield kept
