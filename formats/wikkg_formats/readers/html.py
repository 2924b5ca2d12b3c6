"""Turns HTML into Markdown, in time that grows as the page does."""

from collections.abc import Iterator
from pathlib import Path

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from wikkg_formats.charsets import decode
from wikkg_formats.readers.base import Findings, titled

_NOT_CONTENT = ["head", "script", "style", "noscript", "template", "svg", "nav"]
_ONLY_LOOKS = ["a", "img", "b", "strong", "i", "em", "code", "kbd", "samp"]
_MOST_COLUMNS = 1000


class _LinearConverter(MarkdownConverter):
    """markdownify walks a whole list for each of its items, and a whole table for each row."""

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        marker = f"{el['value']}. " if el.has_attr("value") else "* "
        lines = text.strip().splitlines()
        return marker * bool(lines) + f"\n{' ' * len(marker)}".join(filter(None, lines)) + "\n"

    def convert_tr(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        table = el.find_parent("table")
        if table and table.tr is not el:
            return f"|{text}\n"
        columns = sum(_number(cell, "colspan") for cell in el(["td", "th"], recursive=False))
        return f"|{text}\n|{' --- |' * min(columns, _MOST_COLUMNS)}\n"


def read(path: Path, findings: Findings) -> Iterator[str]:
    yield read_page(decode(path.read_bytes()), findings)


def read_page(html: str, findings: Findings) -> str:
    page = BeautifulSoup(html, "lxml")
    if page.head and page.head.title:
        findings.title = " ".join(page.head.title.get_text().split())
    for element in page(_NOT_CONTENT):
        element.clear()  # to remove it would be to search its siblings for it
    for numbered in page("ol"):
        for number, item in enumerate(numbered("li", recursive=False), _number(numbered, "start")):
            item["value"] = str(number)
    converter = _LinearConverter(
        strip=_ONLY_LOOKS,
        heading_style="atx",
        escape_asterisks=False,
        escape_underscores=False,
        wrap=True,
        wrap_width=None,
    )
    return titled(converter.convert_soup(page).strip(), findings)


def _number(element: Tag, attribute: str) -> int:
    value = str(element.get(attribute))
    return int(value) if value.isdecimal() else 1
