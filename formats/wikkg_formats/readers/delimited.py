"""A CSV or TSV that is one document."""

import re

from wikkg_formats.composer import Composer
from wikkg_formats.grids import SheetRow, write_sheet
from wikkg_formats.readers.text import decoded
from wikkg_formats.tables import any_rows

# Excel takes this for an instruction, and does not show it.
_DELIMITER_LINE = re.compile(r"\Asep=.\n")


def read(content: bytes, out: Composer) -> None:
    rows = enumerate(any_rows(_DELIMITER_LINE.sub("", decoded(content, out))), 1)
    write_sheet([SheetRow(number, [*map(str.strip, cells)]) for number, cells in rows], out)
