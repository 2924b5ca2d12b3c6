"""OpenDocument's .ods, which keeps each cell as it is shown."""

from wikkg_formats.composer import Composer
from wikkg_formats.grids import write_sheet
from wikkg_formats.office.opendocument import OpenDocument
from wikkg_formats.office.packages import Element, attribute, name_of


def read(content: bytes, out: Composer) -> None:
    document = OpenDocument(content, out)
    for table in document.body.iterchildren("{*}table"):
        name = attribute(table, "name")
        if document.looks(table).get("display") == "false":
            out.left_out(f"The hidden sheet {name!r} was left out.")
        elif rows := list(document.rows(table)):
            if hidden := _hidden_columns(table, max(len(row.cells) for row in rows)):
                out.left_out(f"Hidden columns of {name!r} were left out.")
                rows = [row.without(hidden) for row in rows]
            with out.sheet(name):
                write_sheet(rows, out)


def _hidden_columns(table: Element, width: int) -> set[int]:
    hidden, first = set[int](), 0
    for column in table.iter("{*}table-column"):
        end = min(width, first + int(attribute(column, "number-columns-repeated", "1")))
        is_folded = name_of(column.getparent()) == "table-column-group"
        if attribute(column, "visibility") == "collapse" and not is_folded:
            hidden.update(range(first, end))
        first = end
    return hidden
