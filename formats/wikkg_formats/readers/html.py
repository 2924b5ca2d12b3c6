"""HTML, in time that grows as the page does."""

import re
from collections.abc import Iterator
from typing import Any

import lxml.html

from wikkg_formats.charsets import decode
from wikkg_formats.composer import Composer, Item
from wikkg_formats.dates import day_of
from wikkg_formats.inline import raised
from wikkg_formats.numbering import numeral

Element = Any

_NOT_CONTENT = {"head", "script", "style", "noscript", "template", "svg", "nav", "title"}
_STRUCK = {"s", "del", "strike"}
_UNSEEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|line-through", re.IGNORECASE)
_CLASS_RULE = re.compile(r"(?:^|(?<=[},]))\s*\w*\.([\w-]+)\s*\{[^{}]*line-through")
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *_HEADINGS,
    *"""address article aside blockquote body caption center dd details div dl dt fieldset
    figcaption figure footer form header hr legend li main ol p pre section summary table tbody td
    tfoot th thead tr ul""".split(),  # noqa: SIM905
}
_WHITE_SPACE = re.compile(r"\s+")
_WITHIN = {
    "table": {"caption", "colgroup", "col", "thead", "tbody", "tfoot", "tr"},
    **{group: {"tr"} for group in ("thead", "tbody", "tfoot")},
    "tr": {"td", "th"},
}
_MOST_SPANNED = 1000


def read(content: bytes, out: Composer) -> None:
    read_page(decode(content), out)


def read_page(html: str, out: Composer) -> None:
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True)
    # lxml would drop whatever follows the end of the page, where a browser shows it.
    html = re.sub(r"(?i)</(?:html|body)\s*>", "", html)
    root = lxml.etree.fromstring(html.encode(errors="replace"), parser)
    if root is None:
        return
    out.title = out.title or root.findtext("head/title") or ""
    dates = root.xpath("//meta[contains(@name, 'date') or contains(@property, '_time')]/@content")
    out.date = out.date or max(map(day_of, dates), default="")
    page = _Page(out, set(_CLASS_RULE.findall("".join(root.xpath("//style/text()")))))
    page.write(root)
    page.end_paragraph()


class _Page:
    def __init__(self, out: Composer, struck_classes: set[str]) -> None:
        self._out, self._struck_classes = out, struck_classes
        self._pending: list[str] = []

    def write(self, element: Element) -> None:
        if not self._is_shown(element):
            return
        tag, out = element.tag, self._out
        if tag in _BLOCKS:
            self.end_paragraph()
        if tag in _HEADINGS:
            out.heading(self._text(element), _HEADINGS[tag])
        elif tag == "pre":
            out.code(self._text(element, keep_lines=True))
        elif tag in ("ul", "ol") and not _has_structure(element):
            out.items(self._items(element, 0))
        elif tag == "table" and _holds_data(element):
            self._table(element)
        elif tag in _BLOCKS or (len(element) and tag != "sup"):
            self._pending.append(_collapsed(element.text))
            for child in element:
                self.write(child)
                self._pending.append(_collapsed(child.tail))
        else:
            self._pending.append(self._text(element))
        if tag in _BLOCKS:
            self.end_paragraph()

    def end_paragraph(self) -> None:
        self._out.paragraph("".join(self._pending))
        self._pending.clear()

    def _is_shown(self, element: Element) -> bool:
        tag = element.tag
        if not isinstance(tag, str) or tag in _NOT_CONTENT or tag in _STRUCK:
            return False
        attributes = element.attrib
        return not attributes or not (
            attributes.get("hidden", "until-found") != "until-found"
            or _UNSEEN.search(attributes.get("style", ""))
            or self._struck_classes.intersection(attributes.get("class", "").split())
        )

    def _text(
        self, element: Element, keep_lines: bool = False, without: tuple[str, ...] = ()
    ) -> str:
        if element.tag == "br":
            return "\n"
        written = (lambda text: text or "") if keep_lines else _collapsed
        pieces = [written(element.text)]
        for child in element:
            if child.tag not in without and self._is_shown(child):
                space = " " * (child.tag in _BLOCKS)
                pieces += space, self._text(child, keep_lines, without), space
            pieces.append(written(child.tail))
        text = "".join(pieces)
        return raised(text) if element.tag == "sup" and not keep_lines else text

    def _items(self, element: Element, depth: int) -> Iterator[Item]:
        number = _number(element, "start", 1)
        yield Item(element.text or "", depth=depth)
        for child in element:
            if self._is_shown(child):
                if child.tag not in ("ul", "ol"):
                    number, marker = _number(child, "value", number) + 1, "-"
                    if element.tag == "ol":
                        marker = f"{numeral(number - 1, element.get('type', '1'))}."
                    yield Item(self._text(child, without=("ul", "ol")), marker, depth)
                for inner in self._lists_in(child):
                    yield from self._items(inner, depth + 1)
            yield Item(child.tail or "", depth=depth)

    def _lists_in(self, element: Element) -> Iterator[Element]:
        if element.tag in ("ul", "ol"):
            yield element
        else:
            for child in filter(self._is_shown, element):
                yield from self._lists_in(child)

    def _table(self, table: Element) -> None:
        rows, marked = list[list[str]](), 0
        spanning: dict[int, tuple[int, str]] = {}  # by column, a cell's last row and its text
        for row in self._rows(table):
            cells: list[str] = []
            shown = [cell for cell in row.iterchildren("td", "th") if self._is_shown(cell)]
            for cell in [*shown, None]:
                while spanning.get(len(cells), (-1, ""))[0] >= len(rows):
                    cells.append(spanning[len(cells)][1])
                if cell is not None:
                    text, last = self._text(cell), len(rows) + _number(cell, "rowspan", 1) - 1
                    for _ in range(min(_MOST_SPANNED, _number(cell, "colspan", 1) or 1)):
                        spanning[len(cells)] = last, text
                        cells.append(text)
            is_header = row.getparent().tag == "thead" or all(cell.tag == "th" for cell in shown)
            marked += is_header and marked == len(rows)
            rows.append(cells)
        for caption in table.findall("caption"):
            self._out.paragraph(self._text(caption))
        self._out.table(rows, marked)

    def _rows(self, element: Element) -> Iterator[Element]:
        for child in filter(self._is_shown, element.iterchildren("thead", "tbody", "tfoot", "tr")):
            yield from [child] if child.tag == "tr" else self._rows(child)


def _collapsed(text: str | None) -> str:
    return _WHITE_SPACE.sub(" ", text) if text else ""


def _has_structure(element: Element) -> bool:
    return next(element.iterdescendants("table", "pre", *_HEADINGS), None) is not None


def _holds_data(table: Element) -> bool:
    """Mail and older pages use tables to lay themselves out."""
    if table.get("role") == "presentation" or not _is_well_formed(table):
        return False
    has_layout = next(table.iterdescendants("table", "h1", "h2"), None) is not None
    return not has_layout and any(len(row) > 1 for row in table.iter("tr"))


def _is_well_formed(element: Element) -> bool:
    """Text that stands outside the cells would be lost from a grid."""
    if (allowed := _WITHIN.get(element.tag)) is None:
        return True
    texts = [element.text, *(child.tail for child in element)]
    return not any(text and text.strip() for text in texts) and all(
        _is_well_formed(child) if child.tag in allowed else not "".join(child.itertext()).strip()
        for child in element
        if child.tag not in _NOT_CONTENT
    )


def _number(element: Element, attribute: str, default: int) -> int:
    value = element.get(attribute, "").strip()
    return int(value) if value.isdecimal() and len(value) < 10 else default
