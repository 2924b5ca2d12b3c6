"""A CSV or TSV that is one document."""

from wikkg_formats.composer import Composer
from wikkg_formats.grids import SheetRow, write_sheet
from wikkg_formats.readers.text import decoded
from wikkg_formats.tables import any_rows


def read(content: bytes, out: Composer) -> None:
    rows = enumerate(any_rows(decoded(content, out)), 1)
    write_sheet([SheetRow(number, [*map(str.strip, cells)]) for number, cells in rows], out)
