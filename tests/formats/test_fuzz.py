"""The parsing that is ours, on random input. Nothing may crash, and no word may be lost."""

import datetime
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.reading import read, written
from tests.formats.samples import lines, mail, pdf, workbook
from wikkg import document
from wikkg.errors import InvalidArgument
from wikkg_formats.grids import SheetRow, write_sheet
from wikkg_formats.layout.flow import write_pages
from wikkg_formats.layout.geometry import Fragment, Page, Rule, Rules, lines_of
from wikkg_formats.office.number_formats import shown
from wikkg_formats.structure.rows import row_line, split_row, with_cells
from wikkg_formats.structure.values import typed_column
from wikkg_retriever.ingest.passages import cut
from wikkg_retriever.ingest.splitter import Splitter
from wikkg_runtime.text.codes import codes_in
from wikkg_runtime.text.words import fold

ODD = [
    "7",
    "2026",
    "1,200",
    "$",
    "%",
    "-",
    "•",
    "1.",
    "2.2",
    "(3)",
    "a:",
    "....",
    "|",
    "\\",
    "北京",
]


def texts(*pieces, max_size=30):
    return st.lists(st.sampled_from(pieces), max_size=max_size).map("".join)


class Words:
    """Draws odd tokens, and words that each occur once and so can be looked for."""

    def __init__(self, chance):
        self._chance, self.given = chance, set()

    def __call__(self):
        if self._chance.random() < 0.4:
            return self._chance.choice(ODD)
        word = "q" + "".join(chr(97 + int(digit)) for digit in f"{len(self.given):04}") + "z"
        self.given.add(word)
        return self._chance.choice([word, word.title(), f"{word}.", f"{word}-"])

    def lacking(self, text):
        return self.given - set(re.findall("q[a-j]{4}z", text.lower()))


def searchable(made):
    return " ".join(f"{passage.context} {passage.text}" for passage in made.passages)


@pytest.mark.parametrize("seed", range(4))
def test_pages_of_scattered_words(seed):
    chance = random.Random(seed)
    for _ in range(60):
        word, pages = Words(chance), []
        for _ in range(chance.randint(1, 3)):
            fragments, y = [], 0
            for _ in range(chance.randint(0, 14)):
                y += chance.choice([12, 12, 13, 20, 45])
                size, is_bold = chance.choice([10, 10, 10, 7, 16]), chance.random() < 0.2
                for x in chance.sample([40, 60, 200, 210, 340, 460], chance.randint(1, 3)):
                    for _ in range(chance.choice([1, 1, 5])):
                        fragments.append(Fragment(word(), x, x := x + 22, y, size, is_bold))
                        x += 3
            drawn = [
                sorted(Rule(chance.randrange(400), 0, chance.randrange(600)) for _ in range(count))
                for count in chance.choices([0, 3, 20], k=2)
            ]
            flow = lines_of(fragments, rules := Rules(*drawn))
            pages.append(Page([flow] if flow else [], 0, 400, rules))
        made = written(lambda out, pages=pages: write_pages(pages, out))
        assert not word.lacking(made.text)
        assert made.text.count("\f") == len(pages) * bool(made.text)
        for block in made.document.blocks:
            assert block.page == 1 + made.text.count("\f", 0, block.span.start)


@pytest.mark.parametrize("seed", range(4))
def test_sheets_of_scattered_cells(seed):
    chance = random.Random(seed)
    for _ in range(150):
        word, density = Words(chance), chance.choice([0.2, 0.6, 0.95])
        rows = [
            SheetRow(
                number,
                [word() if chance.random() < density else "" for _ in range(chance.randint(2, 6))],
                chance.random() < 0.2,
            )
            for number in sorted(chance.sample(range(1, 14), chance.randint(0, 9)))
        ]
        made = written(lambda out, rows=rows: write_sheet(rows, out))
        assert not word.lacking(made.text)
        for block in made.document.blocks:
            assert len({len(row.cells) for row in with_cells(made.text, block).table.rows}) <= 1


@pytest.mark.parametrize("seed", range(4))
def test_markdown_and_html_of_scattered_marks(seed):
    chance = random.Random(seed)
    markdown = [
        "\n",
        "\n",
        "\n\n",
        "\f",
        "\r\n",
        "# ",
        "- ",
        "1. ",
        "```",
        "---",
        "\n-|-\n",
        " ",
        ":",
    ]
    tags = [
        "p",
        "h1",
        "ul",
        "ol",
        "li",
        "table",
        "tr",
        "td",
        "td colspan=2",
        "td rowspan=3",
        "th",
        "pre",
    ]
    html = [
        f"<{end}{tag}>" for tag in [*tags, "sup", "br", "caption", "b"] for end in ("", "", "/")
    ]
    for _ in range(150):
        for suffix, marks in ((".md", markdown), (".txt", markdown), (".html", html)):
            word = Words(chance)
            text = "x" + "".join(
                chance.choice(marks) if chance.random() < 0.6 else word() for _ in range(40)
            )
            made = read(suffix, text)
            assert not word.lacking(made.text), text
            if "-|-" not in text and suffix != ".html":  # an empty column's name is in no row
                sent = cut(document("a", text), Splitter([], 20))
                assert not word.lacking(searchable(made)), text
                assert all(text[p.span.start : p.span.end] == p.text for p in sent)


@given(
    st.floats()
    | st.integers(-(10**15), 10**15)
    | st.dates()
    | st.times()
    | st.timedeltas(datetime.timedelta(-9999), datetime.timedelta(9999)),
    texts(
        *'0#?.,%;/ "\\_*-@dmyhs[]', "E+00", "General", "[<5]", "[$£-1]", "AM/PM", "16", max_size=12
    ),
)
def test_any_format_shows_any_value(value, code):
    assert isinstance(shown(value, code), str)


@given(st.lists(texts(*"019.,-/ ()%$:", "May", "2026", "E+9", "kg", max_size=8), max_size=4))
def test_any_column_can_be_typed(column):
    assert [cell.text for cell in typed_column(column)] == column


@given(st.lists(texts("a", "|", "\\", " b", "-").map(str.strip), min_size=1, max_size=4))
def test_a_row_gives_back_its_cells(cells):
    assert split_row(row_line(cells)) == cells


@given(texts("tkt", "C", "-", ".", "/", "_", ",", "1", "200", "+", "#", " ", "é", max_size=10))
def test_a_code_matches_itself(query):
    assert all(code.pattern.search(fold(code.typed)) for code in codes_in(query))


@pytest.mark.parametrize("suffix", [".pdf", ".xlsx", ".eml", ".rtf", ".json", ".xml"])
def test_a_damaged_file_is_read_or_refused(suffix):
    whole = {
        ".pdf": lambda: pdf(lambda canvas: lines(canvas, [["a", "b"], ["c", "1"]], (60, 200))),
        ".xlsx": lambda: workbook(lambda book, sheet: sheet.write_row("A1", ["a", 1])),
        ".eml": lambda: mail("A", "b", "<p>c", d_csv=b"e,f\n1,2").as_bytes(),
        ".rtf": lambda: rb"{\rtf1 a{\super 2}\par b\cell c\cell\row}",
        ".json": lambda: b'{"a": [{"b": 1}, {"b": [2, {"c": null}]}], "d": [[1, 2], []]}',
        ".xml": lambda: b'<a b="1"><c>d<e/>f</c><c g="2"/></a>',
    }[suffix]()
    chance, outcomes = random.Random(0), set()
    for _ in range(60):
        damaged = bytearray(whole)
        for _ in range(chance.randint(0, 3)):
            damaged[chance.randrange(len(whole))] = chance.choice(whole)
        try:
            outcomes.add(bool(read(suffix, bytes(damaged)).blocks))
        except InvalidArgument as error:
            outcomes.add(str(error))
    assert True in outcomes
