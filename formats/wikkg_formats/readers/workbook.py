"""Excel's workbooks."""

from collections.abc import Iterator
from pathlib import Path

import python_calamine as calamine

from wikkg.errors import InvalidArgument
from wikkg_formats.readers.base import Findings, locked
from wikkg_formats.readers.rows import named_rows


def read(path: Path, findings: Findings) -> Iterator[str]:
    try:
        workbook = calamine.CalamineWorkbook.from_path(path)
    except calamine.PasswordError:
        raise locked() from None
    for name in workbook.sheet_names:
        try:
            rows = named_rows(workbook.get_sheet_by_name(name, load_merged_cells=False).to_python())
        except calamine.CalamineError as error:
            if "Cell limit" not in str(error):
                raise
            raise InvalidArgument(
                f"The sheet {name!r} spans over 100 million cells. Clear any stray, far-off cell."
            ) from None
        if first := next(rows, ""):
            yield f"## {name}\n\n{first}"
            yield from rows
            yield "\n"
