"""What OpenDocument's texts, sheets and slides share."""

from collections.abc import Iterator

from wikkg_formats.composer import Composer
from wikkg_formats.grids import SheetRow
from wikkg_formats.inline import LOWERED, RAISED
from wikkg_formats.limits import check_text_size
from wikkg_formats.office.packages import Element, Package, attribute, name_of, remove

_SPACES = {"s": " ", "tab": " ", "line-break": "\n"}
_NOT_TEXT = ("{*}annotation", "{*}tracked-changes", "{*}hidden-text", "{*}desc")


class OpenDocument:
    """Comments, and what is hidden or struck out, are gone from it. Superscripts are marked."""

    def __init__(self, content: bytes, out: Composer) -> None:
        self.package, self._out = Package(content), out
        out.date = self.package.date
        parts = [self.package.xml(name) for name in ("styles.xml", "content.xml")]
        self._styles: dict[str, dict[str, str]] = {}
        for style in (style for part in parts for style in part.iter("{*}style")):
            looks = {
                key.rpartition("}")[2]: value for inner in style for key, value in inner.items()
            }
            name, inherited = attribute(style, "name"), self.looks(style, "parent-style-name")
            self._styles[name] = inherited | looks | ({"named": name} if name == "Title" else {})
        self.body = parts[1].find("{*}body")[0]
        for element in list(self.body.iter(_NOT_TEXT)):
            remove(element)
        for element in list(self.body.iter("{*}span", "{*}p", "{*}h", "{*}section")):
            self._rewrite(element)

    def looks(self, element: Element, by: str = "style-name") -> dict[str, str]:
        return self._styles.get(attribute(element, by), {})

    def rows(self, table: Element) -> Iterator[SheetRow]:
        number, size = 1, 0
        spanning: dict[int, tuple[int, str]] = {}  # by column, a cell's last row and its text
        for row in table.iter("{*}table-row"):
            cells, gap, is_bold = list[str](), 0, True
            for cell in row:
                column, looks = len(cells) + gap, self.looks(cell)
                text = (
                    "" if _is_struck(looks) else " ".join(map(text_of, cell.iter("{*}p", "{*}h")))
                )
                times = int(attribute(cell, "number-columns-repeated", "1"))
                if name_of(cell) == "covered-table-cell":
                    last, text = spanning.get(column, (0, ""))
                    text *= last >= number
                elif text:
                    is_bold &= looks.get("font-weight") == "bold"
                    last = number + int(attribute(cell, "number-rows-spanned", "1")) - 1
                    across = range(int(attribute(cell, "number-columns-spanned", "1")))
                    spanning |= {column + step: (last, text) for step in across}
                # A sheet ends in a thousand empty columns and a million empty rows, each as one.
                if text:
                    check_text_size(self._out.settings, gap + times * len(text))
                    cells, gap = [*cells, *[""] * gap, *[text] * times], 0
                else:
                    gap += times
            times = int(attribute(row, "number-rows-repeated", "1"))
            is_folded = name_of(row.getparent()) == "table-row-group"
            if cells and attribute(row, "visibility") == "collapse" and not is_folded:
                self._out.left_out(f"Hidden rows of {attribute(table, 'name')!r} were left out.")
            elif cells:
                check_text_size(self._out.settings, size := size + times * len(cells))
                yield from (SheetRow(number + step, cells, is_bold) for step in range(times))
            number += times

    def _rewrite(self, element: Element) -> None:
        looks = self.looks(element)
        if _is_struck(looks) or "none" in (looks.get("display"), attribute(element, "display")):
            remove(element)
        elif (
            looks.get("text-position", "0")[:1] in "s123456789"
            and "sub" not in looks["text-position"]
        ):
            element.text, element.tail = (
                RAISED + (element.text or ""),
                LOWERED + (element.tail or ""),
            )


def text_of(element: Element) -> str:
    inner = (_SPACES.get(name_of(child)) or text_of(child) for child in element)
    tails = (child.tail or "" for child in element)
    return (element.text or "") + "".join(map(str.__add__, inner, tails))


def _is_struck(looks: dict[str, str]) -> bool:
    return looks.get("text-line-through-style", "none") != "none"
