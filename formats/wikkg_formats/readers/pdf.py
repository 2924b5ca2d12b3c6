"""A PDF: its text layer, or by OCR the pages that have none."""

import re
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import pypdfium2 as pdfium

from wikkg_formats.composer import Composer
from wikkg_formats.dates import day_of
from wikkg_formats.files import read_part
from wikkg_formats.layout.flow import write_pages
from wikkg_formats.layout.geometry import Fragment, Page, Rule, Rules, lines_of
from wikkg_formats.limits import check_text_size, locked
from wikkg_formats.pdf.annotations import Annotations
from wikkg_formats.pdf.drawings import Drawings
from wikkg_formats.pdf.words import SLANTED, upright, words_by_direction

# A scan may bear a stamp or a page number in real text.
_STAMP_WORDS, _SCAN_SHARE = 25, 0.5
_LARGE_PICTURE, _OUTLINED_LETTERS = 0.25, 100
_OCR_SCALE = 200 / 72
_ILLEGIBLE = re.compile(r"[\x00-\x1f\ue000-\uf8ff\ufffd]")
_PAGES_NAMED = 20


def read(content: bytes, out: Composer) -> None:
    try:
        pdf = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise locked() from None
        raise
    with pdf:
        pdf.init_forms()
        out.date = max(day_of(pdf.get_metadata_value(key)) for key in ("ModDate", "CreationDate"))
        pages, scans, illustrated, size = [], [], [], 0
        for number in range(len(pdf)):
            with closing(pdf[number]) as source:
                page, is_scan, pictured = _text_layer(source, pdf.formenv and pdf.formenv.raw)
            pages.append(page)
            scans += [number] * is_scan
            illustrated += [number] * (pictured > _LARGE_PICTURE and not is_scan)
            size += sum(len(line.text) for flow in page.flows for line in flow)
            check_text_size(out.settings, size)
        out.scans_found(len(scans))
        for number in scans:
            with closing(pdf[number]) as source:
                pages[number] = _scanned(source, pages[number])
            out.scan_read()
        attachments = _attachments(pdf)
    _name(out, "OCR found no text on", [number for number in scans if not pages[number].flows])
    _name(out, "Pictures within its text were not read on", illustrated)
    write_pages(pages, out)
    for name, attached in attachments:
        read_part(name, attached, out)


def _attachments(pdf: Any) -> list[tuple[str, bytes]]:
    found = map(pdf.get_attachment, range(pdf.count_attachments()))
    return [(attachment.get_name(), bytes(attachment.get_data())) for attachment in found]


def _name(out: Composer, what: str, pages: Sequence[int]) -> None:
    if pages:
        numbers = ", ".join(str(number + 1) for number in pages[:_PAGES_NAMED])
        more = " and others" * (len(pages) > _PAGES_NAMED)
        out.left_out(f"{what} page{'s' * (len(pages) > 1)} {numbers}{more}.")


def _text_layer(source: Any, form: Any) -> tuple[Page, bool, float]:
    """Return the page, whether it needs OCR, and the share of it that pictures cover."""
    with closing(source.get_textpage()) as text_page:
        directions = words_by_direction(text_page)
    slanted = " ".join(word.text for word in directions.pop(SLANTED, []))
    turns = max(directions, key=lambda turns: len(directions[turns]), default=0)
    words, drawings = directions.pop(turns, []), Drawings(source, turns)
    annotations = Annotations(source, form, turns, words)
    words = _unstruck(words, [*drawings.rules.horizontal, *annotations.strikes])

    left, bottom, right, top = source.get_bbox()
    edges = upright(left, bottom, turns)[1], upright(right, top, turns)[1]
    flows = [lines_of([*words, *annotations.values], drawings.rules)]
    flows += map(lines_of, directions.values())
    page = Page(
        [*filter(None, flows)], min(edges), max(edges), drawings.rules, [slanted] * bool(slanted)
    )

    pictured = drawings.picture_area / max(1, (right - left) * (top - bottom))
    text = "".join(word.text for word in words)
    is_scan = (
        (len(words) < _STAMP_WORDS and pictured > _SCAN_SHARE)
        or (not words and (pictured > 0 or drawings.paths > _OUTLINED_LETTERS))
        or 3 * len(_ILLEGIBLE.findall(text)) > len(text) > _STAMP_WORDS
    )
    return page, is_scan, pictured


def _unstruck(words: list[Fragment], rules: list[Rule]) -> list[Fragment]:
    """A rule that strikes words out runs through their middles, and no further than they do."""
    rules.sort()
    through: dict[Rule, list[Fragment]] = {}
    for word in words if rules else ():
        middle = (word.left + word.right) / 2
        for rule in Rules(rules).across(
            word.baseline - 0.5 * word.size, word.baseline - 0.15 * word.size
        ):
            if rule.start < middle < rule.end:
                through.setdefault(rule, []).append(word)
    struck = {
        id(word)
        for rule, under in through.items()
        if sum(word.right - word.left + word.size / 2 for word in under)
        > 0.85 * (rule.end - rule.start)
        for word in under
    }
    return [word for word in words if id(word) not in struck]


def _scanned(source: Any, text_layer: Page) -> Page:
    from wikkg_formats.ocr import LONGEST_SIDE, recognise  # it loads NumPy

    scale = min(_OCR_SCALE, LONGEST_SIDE / max(source.get_size()))
    page = recognise(source.render(scale=scale).to_pil(), scale)
    # The words on a photograph are better had from the text layer than by OCR.
    sizes = [sum(len(line.text) for flow in p.flows for line in flow) for p in (page, text_layer)]
    is_legible = not any(_ILLEGIBLE.search(n.text) for flow in text_layer.flows for n in flow)
    return text_layer if is_legible and sizes[0] <= 1.2 * sizes[1] else page
