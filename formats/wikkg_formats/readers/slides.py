"""PowerPoint's .pptx."""

import io
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from itertools import groupby
from typing import Any

import pptx

from wikkg_formats.composer import Composer, Item
from wikkg_formats.inline import raised
from wikkg_formats.numbering import numeral
from wikkg_formats.office.number_formats import shown
from wikkg_formats.office.packages import Element, Package, attribute, name_of, parse
from wikkg_formats.pictures import write_embedded

_FURNITURE = ("sldNum", "dt")
_STYLES = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}


def read(content: bytes, out: Composer, hidden: Container[int] = ()) -> None:
    out.date, slides = Package(content).date, pptx.Presentation(io.BytesIO(content)).slides
    pictures, footers = {}, set[str]()
    for number, slide in enumerate(slides, 1):
        out.turn_to(number)
        out.end_sections()
        if number in hidden or slide.element.get("show") in ("0", "false"):
            out.left_out(f"The hidden slide {number} was left out.")
            continue
        if (title := slide.shapes.title) is not None:
            out.heading(_text(title.element), 1)
        for shape in _shapes(shape for shape in slide.shapes if shape != title):
            element, role = shape.element, attribute(shape.element.find(".//{*}ph"), "type")
            if role == "ftr" and _text(element) not in footers:
                footers.add(_text(element))
                out.margin(_text(element))
            elif role not in (*_FURNITURE, "ftr"):
                _write_shape(shape, out)
            for blip in element.iter("{*}blip"):
                if id := attribute(blip, "embed"):
                    part = slide.part.related_part(id)
                    pictures[part.partname] = part.blob
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_placeholder) is not None:
            _write_text(notes.element, out, bulleted=False)
    out.end_pages(len(slides))
    write_embedded(list(pictures.values()), out)


def _shapes(shapes: Iterable[Any]) -> Iterator[Any]:
    for shape in shapes:
        if attribute(shape.element.find("*/{*}cNvPr"), "hidden") not in ("1", "true"):
            yield from _shapes(shape.shapes) if hasattr(shape, "shapes") else [shape]


def _write_shape(shape: Any, out: Composer) -> None:
    element = shape.element
    if getattr(shape, "has_table", False):
        _write_table(element, out)
    elif getattr(shape, "has_chart", False):
        _write_chart(shape.chart.element, out)
    elif (diagram := element.find(".//{*}relIds")) is not None:  # SmartArt
        data = parse(shape.part.related_part(attribute(diagram, "dm")).blob)
        out.items(Item(_line(paragraph)) for paragraph in data.iter("{*}p"))
    else:
        holder = element.find(".//{*}ph")
        is_body = holder is not None and holder.get("type", "body") in ("body", "obj")
        _write_text(element, out, bulleted=is_body)


def _write_text(element: Element, out: Composer, bulleted: bool) -> None:
    counts, items = Counter[int](), []
    for paragraph in element.iter("{*}p"):
        if not (text := _line(paragraph)).strip():
            continue
        depth = int(attribute(paragraph.find("{*}pPr"), "lvl", "0"))
        looks = {name_of(look): look for look in paragraph.iterfind("{*}pPr/*")}
        marker = "-" if "buChar" in looks or (bulleted and "buNone" not in looks) else ""
        counts = Counter({level: count for level, count in counts.items() if level <= depth})
        if (numbered := looks.get("buAutoNum")) is not None:
            number = int(numbered.get("startAt", "1")) + counts[depth]
            marker = f"{numeral(number, _STYLES.get(numbered.get('type', '')[:7], '1'))}."
            counts[depth] += 1
        items.append(Item(text, marker, depth))
    for is_list, run in groupby(items, lambda item: bool(item.marker)):
        if is_list:
            out.items(run)
        else:
            out.paragraph("\n".join(item.text for item in run))


def _write_table(element: Element, out: Composer) -> None:
    rows: list[list[str]] = []
    for row in element.iter("{*}tr"):
        cells: list[str] = []
        for cell in row.iter("{*}tc"):
            if cell.get("vMerge") in ("1", "true") and rows:
                cells.append(rows[-1][len(cells)])
            else:
                cells.append(cells[-1] if cell.get("hMerge") in ("1", "true") else _text(cell))
        rows.append(cells)
    out.table(rows)


def _write_chart(chart: Element, out: Composer) -> None:
    """A chart keeps a copy of its data, whatever its kind."""
    out.paragraph(", ".join(filter(None, map(_text, chart.iter("{*}title")))))
    names, rows = [""], dict[tuple[int, str], dict[int, str]]()
    for series in chart.iter("{*}ser"):
        names.append(series.findtext("{*}tx//{*}v") or "")
        categories = _points(next(series.iterchildren("{*}cat", "{*}xVal"), None))
        for index, value in _points(next(series.iterchildren("{*}val", "{*}yVal"), None)).items():
            rows.setdefault((index, categories.get(index, "")), {})[len(names) - 1] = value
    columns = range(1, len(names))
    body = [[name, *(values.get(n, "") for n in columns)] for (_, name), values in rows.items()]
    out.table([names, *body], marked=1)


def _points(data: Element | None) -> dict[int, str]:
    points: dict[int, str] = {}
    code = None if data is None else data.findtext(".//{*}formatCode")
    # Of categories in groups, the innermost come first, and a group names only its first point.
    for point in () if data is None else data.iter("{*}pt"):
        value, index = point.findtext("{*}v") or "", int(point.get("idx"))
        try:
            points.setdefault(index, shown(float(value), code) if code else value)
        except ValueError:
            points.setdefault(index, value)
    return points


def _text(element: Element) -> str:
    return " ".join(map(_line, element.iter("{*}p")))


def _line(paragraph: Element) -> str:
    pieces = []
    for run in paragraph.iterchildren("{*}r", "{*}fld", "{*}br"):
        looks, text = run.find("{*}rPr"), run.findtext("{*}t", "\n")
        if attribute(looks, "strike", "noStrike") == "noStrike":
            pieces.append(
                raised(text) if attribute(looks, "baseline", "0")[0] not in "0-" else text
            )
    return "".join(pieces)
