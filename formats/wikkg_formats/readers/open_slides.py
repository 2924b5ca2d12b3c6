"""OpenDocument's .odp."""

import posixpath
from collections.abc import Iterator

from wikkg_formats.composer import Composer, Item
from wikkg_formats.office.opendocument import OpenDocument, text_of
from wikkg_formats.office.packages import Element, attribute, name_of

_FURNITURE = ("page-number", "date-time", "footer", "header", "title")


def read(content: bytes, out: Composer) -> None:
    document = OpenDocument(content, out)
    slides = document.body.findall("{*}page")
    for number, slide in enumerate(slides, 1):
        out.turn_to(number)
        out.end_sections()
        if document.looks(slide).get("visibility") == "hidden":
            out.left_out(f"The hidden slide {number} was left out.")
            continue
        for frame in slide.iterchildren("{*}frame"):
            if attribute(frame, "class") == "title":
                out.heading(" ".join(map(text_of, frame.iter("{*}p"))), 1)
        _write(slide, document, out)
    out.end_pages(len(slides))


def _write(element: Element, document: OpenDocument, out: Composer) -> None:
    for child in element:
        match name_of(child):
            case "p" | "h":
                out.paragraph(text_of(child))
            case "list":
                out.items(_items(child, 0))
            case "table":
                out.table([row.cells for row in document.rows(child)])
            case "object":  # a chart, which keeps its data as a table
                name = posixpath.normpath(f"{attribute(child, 'href')}/content.xml")
                for chart in document.package.xml(name).iter("{*}body"):
                    _write(chart, document, out)
            case _ if attribute(child, "class") not in _FURNITURE:
                _write(child, document, out)


def _items(element: Element, depth: int) -> Iterator[Item]:
    for child in (child for item in element for child in item):
        if name_of(child) == "list":
            yield from _items(child, depth + 1)
        else:
            yield Item(text_of(child), depth=depth)
