"""Time the reading of each format, on a small file and on one ten times as large.

    PYTHONPATH=. python benchmarks/formats.py [SUFFIX...]

Files go through the converter's process, as they do in the gateway. A section is a heading, two
paragraphs and a table of ten rows. LibreOffice writes the formats that no library here does.
"""

import asyncio
import html
import json
import random
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import docx
import pptx
import psutil
from timing import peak_gb, table

from tests.formats import samples
from wikkg_formats.sandbox import Converter
from wikkg_runtime.settings import Settings

HEADER = ["Part", "Store", "Count", "Price"]
WORDS = "the pump valve is checked every week by staff who record each reading before noon".split()  # noqa: SIM905
# Sections in a small file. LibreOffice takes many minutes to write a large one.
SMALL, COPIED, SCANS = 100, 20, 1
COPIES = {
    **dict.fromkeys([".doc", ".odt", ".rtf", ".epub"], ".docx"),
    **dict.fromkeys([".xls", ".ods"], ".xlsx"),
    **dict.fromkeys([".ppt", ".odp"], ".pptx"),
}


class Section(NamedTuple):
    heading: str
    paragraphs: list[str]
    rows: list[list[str]]


Sections = list[Section]


def sections(count: int) -> Iterator[Section]:
    chance = random.Random(0)
    for number in range(count):
        texts = [" ".join(chance.choices(WORDS, k=90)).capitalize() + "." for _ in range(2)]
        rows = [
            [
                f"Part {number}-{n}",
                chance.choice(WORDS).title(),
                *map(str, chance.sample(range(999), 2)),
            ]
            for n in range(10)
        ]
        yield Section(f"Section {number}", texts, [HEADER, *rows])


def markdown(made: Sections) -> bytes:
    def lines(section: Section) -> Iterator[str]:
        yield from (f"# {section.heading}\n", *(f"{text}\n" for text in section.paragraphs))
        yield from (" | ".join(row) for row in (HEADER, ["---"] * 4, *section.rows[1:], []))

    return "\n".join(line for section in made for line in lines(section)).encode()


def restructured(made: Sections) -> bytes:
    def lines(section: Section) -> Iterator[str]:
        rule = ["=" * 14] * 4
        yield from (section.heading, "=" * 20, *(f"\n{text}\n" for text in section.paragraphs))
        for row in (rule, HEADER, rule, *section.rows[1:], rule, []):
            yield " ".join(cell.ljust(14) for cell in row)

    return "\n".join(line for section in made for line in lines(section)).encode()


def page(made: Sections) -> bytes:
    def tagged(tag: str, texts: list[str]) -> str:
        return "".join(f"<{tag}>{text}</{tag}>" for text in texts)

    parts = (
        tagged("h1", [html.escape(heading)])
        + tagged("p", paragraphs)
        + tagged("table", [tagged("tr", [tagged("td", row) for row in rows])])
        for heading, paragraphs, rows in made
    )
    return tagged("body", ["".join(parts)]).encode()


def all_rows(made: Sections) -> list[list[str]]:
    """A sheet has a hundred rows for each section."""
    return [HEADER, *(row for section in made for row in section.rows[1:] * 10)]


def delimited(made: Sections) -> bytes:
    return "\n".join(map(",".join, all_rows(made))).encode()


def workbook(made: Sections) -> bytes:
    def fill(book: Any, sheet: Any) -> None:
        money = book.add_format({"num_format": '"£"#,##0.00'})
        sheet.write_row(0, 0, HEADER)
        for number, (part, store, count, price) in enumerate(all_rows(made)[1:], 1):
            sheet.write_row(number, 0, [part, store, int(count)])
            sheet.write(number, 3, int(price), money)

    return bytes(samples.workbook(fill))


def word(made: Sections) -> bytes:
    document = docx.Document()
    for section in made:
        document.add_heading(section.heading)
        for text in section.paragraphs:
            document.add_paragraph(text)
        for row, texts in zip(document.add_table(11, 4).rows, section.rows, strict=True):
            for cell, text in zip(row.cells, texts, strict=True):
                cell.text = text
    return bytes(samples.saved(document.save))


def slides(made: Sections) -> bytes:
    deck: Any = pptx.Presentation()
    for section in made:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = section.heading
        slide.placeholders[1].text = "\n".join(section.paragraphs)
        grid = slide.shapes.add_table(11, 4, 0, 0, 8_000_000, 4_000_000).table
        for cell, text in zip(grid.iter_cells(), (t for r in section.rows for t in r), strict=True):
            cell.text = text
    return bytes(samples.saved(deck.save))


def pdf(made: Sections) -> bytes:
    def drawn(section: Section) -> Callable[[Any], None]:
        def draw(canvas: Any) -> None:
            samples.lines(canvas, [section.heading], top=680, size=16)
            for top, text in zip((650, 550), section.paragraphs, strict=True):
                samples.lines(canvas, textwrap.wrap(text, 100), top=top)
            samples.lines(canvas, section.rows, (60, 200, 300, 400), top=420)

        return draw

    return bytes(samples.pdf(*map(drawn, made)))


def scan(made: Sections) -> bytes:
    first, *others = (samples.picture_of(pdf([section])) for section in made)
    return bytes(
        samples.saved(lambda f: first.save(f, "TIFF", save_all=True, append_images=others))
    )


def mailbox(made: Sections) -> bytes:
    mails = (samples.mail(s.heading, "", page([s]).decode()).as_bytes() for s in made)
    return b"".join(b"From a Tue Aug 18 10:12:00 2026\n%b\n" % mail for mail in mails)


WRITERS: dict[str, Callable[[Sections], bytes]] = {
    ".pdf": pdf,
    ".tif": scan,
    ".docx": word,
    ".pptx": slides,
    ".xlsx": workbook,
    ".csv": delimited,
    ".html": page,
    ".md": markdown,
    ".txt": markdown,
    ".rst": restructured,
    ".json": lambda made: json.dumps([section._asdict() for section in made]).encode(),
    ".xml": page,
    ".eml": lambda made: samples.mail("A", "", page(made).decode()).as_bytes(),
    ".mbox": mailbox,
    ".msg": lambda made: samples.outlook_message("A", markdown(made).decode(), "a.txt", b"a"),
    ".zip": lambda made: samples.archive({f"{s.heading}.html": page([s]) for s in made}),
}


def write(folder: Path, suffix: str, count: int) -> Path:
    if not (path := folder / f"{count}{suffix}").exists():
        if suffix in COPIES:
            source = write(folder, COPIES[suffix], count)
            command = ["soffice", "--headless", "--convert-to", suffix[1:], str(source)]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        else:
            path.write_bytes(WRITERS[suffix](list(sections(count))))
    return path


async def measure(folder: Path, suffix: str) -> list[str]:
    small = SCANS if suffix == ".tif" else COPIED if suffix in COPIES else SMALL
    converter, seconds, peaks = Converter(Settings()), [], []
    # The first only loads the format's library.
    for path in [write(folder, suffix, count) for count in (1, small, 10 * small)]:
        began = time.perf_counter()
        await converter.convert(path, lambda done, total: None)
        seconds.append(time.perf_counter() - began)
        peaks.append(1000 * peak_gb(psutil.Process().children()[0].pid))
    await converter.close()
    times = f"{seconds[1]:.2f}", f"{seconds[2]:.2f}", f"{seconds[2] / seconds[1]:.0f}"
    return [f"`{suffix}`", *times, f"{peaks[1]:,.0f}", f"{peaks[2]:,.0f}"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        suffixes = sys.argv[1:] or [*WRITERS, *COPIES]
        header = ["Format", "Small, s", "Large, s", "Ratio", "Small, MB", "Large, MB"]
        table(header, (asyncio.run(measure(Path(folder), suffix)) for suffix in suffixes))


if __name__ == "__main__":
    main()
