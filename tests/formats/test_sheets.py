"""Workbooks and CSV: their values, their headers, and the tables on a sheet."""

from datetime import date, datetime, time, timedelta

import pytest

from tests.formats.reading import read
from tests.formats.samples import open_document, workbook
from wikkg_formats.office.number_formats import shown
from wikkg_formats.records import holds_records
from wikkg_formats.structure.values import typed_column

SHOWN = [
    (0.125, "0.0%", "12.5%"),
    (100 / 3, '"£"#,##0.00', "£33.33"),
    (1234.5, "[$€-407]#,##0.00", "€1,234.50"),
    (42, "00000", "00042"),
    (2.675, "0.00", "2.68"),
    (-5, "0.0", "-5.0"),
    (-0.01, "0.0", "0.0"),
    (-1200, "#,##0_);[Red](#,##0)", "(1,200)"),
    (0, '0;-0;"nil"', "nil"),
    (2_500_000, '0.0,,"m"', "2.5m"),
    (12345, "0.00E+00", "1.23E+04"),
    (1.5, "# ?/?", "1 1/2"),
    (5551234567, "[<=9999999]###-####;(###) ###-####", "(555) 123-4567"),
    (7, 'General" kg"', "7 kg"),
    (0.1 + 0.2, "", "0.3"),
    (date(2026, 3, 4), "d mmm yyyy", "4 Mar 2026"),
    (date(2026, 3, 4), "dddd, dd/mm/yy", "Wednesday, 04/03/26"),
    (datetime.fromisoformat("2026-03-04 15:07"), "yyyy-mm-dd h:mm AM/PM", "2026-03-04 3:07 PM"),
    (time(9, 5), "hh:mm", "09:05"),
    (timedelta(hours=37, minutes=30), "[h]:mm", "37:30"),
]


@pytest.mark.parametrize(("value", "code", "text"), SHOWN)
def test_a_value_is_shown_by_its_format(value, code, text):
    assert shown(value, code) == text


def test_a_workbooks_cells_are_as_they_are_shown():
    def fill(book, sheet):
        for row, (value, code, _) in enumerate(SHOWN):
            sheet.write(row, 0, value, book.add_format({"num_format": code}))

    assert read(".xlsx", workbook(fill)).blocks[1:] == [text for *_, text in SHOWN]


@pytest.mark.parametrize(
    ("lines", "rows"),
    [
        (
            "name,desk\nAlma,14,on leave\nBo,22",
            ["name: Alma; desk: 14; on leave", "name: Bo; desk: 22"],
        ),
        (
            "name,desk,,Updated in May\nAlma,14\nBo,22",
            ["name: Alma; desk: 14", "name: Bo; desk: 22"],
        ),
        ("Farm,2025,2026\nNorth,310,355", ["Farm: North; 2025: 310; 2026: 355"]),
        (",1,2\nNorth,31,35\nSouth,20,23", ["North; 1: 31; 2: 35", "South; 1: 20; 2: 23"]),
        ("Alma,Derby,14\nBo,Perth,22", ["Alma; Derby; 14", "Bo; Perth; 22"]),
        ("Alma,2019\nBo,2021", ["Alma: 2019", "Bo: 2021"]),
        ("Alma,a@example.com\nBo,b@example.com", ["Alma: a@example.com", "Bo: b@example.com"]),
        (
            "Owner,Alma Reyes\nRent,900\nStart,2026-01-05",
            ["Owner: Alma Reyes", "Rent: 900", "Start: 2026-01-05"],
        ),
        ("name,town\nAlma,Derby\nBo,Perth", ["name: Alma; town: Derby", "name: Bo; town: Perth"]),
        ("Prices,2024,\n\nItem,Cost,Bin\nTea,7,A", ["Item: Tea; Cost: 7; Bin: A"]),
        (
            "Prices\nItem,Cost\nTea,7\n\nJam,9\nOat,2",
            ["Item: Tea; Cost: 7", "Item: Jam; Cost: 9", "Item: Oat; Cost: 2"],
        ),
        ("Item,Cost\n\nTea,7\n\nJam,9", ["Item: Tea; Cost: 7", "Item: Jam; Cost: 9"]),
        (
            "Room,Seats\nBirch,12\n\nVan,Load\nBox,1100",
            ["Room: Birch; Seats: 12", "Van: Box; Load: 1100"],
        ),
        (
            "Room,Seats,,Van,Load\nBirch,12,,Box,1100",
            ["Room: Birch; Seats: 12", "Van: Box; Load: 1100"],
        ),
        (
            "Farm,2025,,2026,\n,Figs,Nuts,Figs,Nuts\nNorth,1,2,3,4",
            ["Farm: North; 2025 Figs: 1; 2025 Nuts: 2; 2026 Figs: 3; 2026 Nuts: 4"],
        ),
    ],
)
def test_each_value_gets_its_own_columns_name_or_none(lines, rows):
    made = read(".csv", lines)
    assert made.rows == rows
    assert all(cell in made.text for line in lines.splitlines() for cell in line.split(","))


def test_values_beside_an_empty_corner_are_no_header():
    assert read(".csv", ",Ash,74.6\nII,Elm,77.2\nII,Oak,68.9").rows[1] == "II; Elm; 77.2"


def test_a_row_that_is_not_filled_in_is_no_label_for_the_next():
    made = read(".csv", "sep=;\nfirm;fee\nIBM;\nBBC;4\nSHOPS;\nCorner;2")
    assert [passage.context for passage in made.passages] == ["", "", "SHOPS", "SHOPS"]


def test_a_table_that_mentions_id_and_text_is_no_corpus(tmp_path):
    (path := tmp_path / "fields.csv").write_text("field,type\nid,text\nage,number\n")
    assert not holds_records(path)
    path.write_text("Notes, 2026\nid,text\n1,fox\n")
    assert holds_records(path)


def test_merged_cells_are_filled_in_and_a_row_knows_its_place():
    def fill(book, sheet):
        sheet.merge_range("B2:D2", "Depots", book.add_format({"bold": True}))
        sheet.write_row("B4", ["Region", "Depot", "Vans"])
        sheet.merge_range("B5:B6", "Coast")
        sheet.write_row("C5", ["Saltby", 4])
        sheet.write_row("C6", ["Marram", 9])

    row = read(".xlsx", workbook(fill)).passage("Marram")
    assert (row.context, row.text) == ("Data › Depots", "Region: Coast; Depot: Marram; Vans: 9")
    assert (row.locations[0].sheet, row.locations[0].row) == ("Data", 6)


@pytest.mark.parametrize("is_filtered", [False, True])
def test_what_is_hidden_is_named_and_what_is_filtered_is_read(is_filtered):
    def fill(book, sheet):
        for row, cells in enumerate([["Job", "Rate", "Cost"], ["Weld", 64, 30], ["Paint", 48, 20]]):
            sheet.write_row(row, 0, cells)
        sheet.write_row(3, 0, ["Drill", 9], book.add_format({"font_strikeout": True}))
        sheet.write_formula("B5", "=SUM(B2:B3)", value="")
        sheet.set_row(2, options={"hidden": True})
        sheet.set_column(2, 2, options={"hidden": True})
        if is_filtered:
            sheet.autofilter("A1:C3")
            sheet.filter_column(0, "x == Weld")
        (old := book.add_worksheet("Old")).write("A1", "Weld 50")
        old.hide()

    made = read(".xlsx", workbook(fill))
    assert made.rows == ["Job: Weld; Rate: 64", *["Job: Paint; Rate: 48"] * is_filtered]
    assert ("Hidden rows" in made.notice) != is_filtered
    assert all(
        cause in made.notice for cause in ("sheet 'Old'", "Hidden columns", "no saved value")
    )


def test_an_open_sheet_has_its_merges_and_not_its_empty_million():
    def cell(text, more=""):
        return f"<table:table-cell {more}><text:p>{text}</text:p></table:table-cell>"

    rows = [
        cell("Region")
        + cell("Share")
        + '<table:table-cell table:number-columns-repeated="16000"/>',
        cell("Coast", 'table:number-rows-spanned="2"') + cell("12.5%"),
        "<table:covered-table-cell/>" + cell("7.0%<office:annotation>ask</office:annotation>"),
    ]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    body += '<table:table-row table:number-rows-repeated="1000000">'
    body += "<table:table-cell/></table:table-row>"
    made = read(
        ".ods", open_document("spreadsheet", f'<table:table table:name="A">{body}</table:table>')
    )
    assert made.rows == ["Region: Coast; Share: 12.5%", "Region: Coast; Share: 7.0%"]


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (
            ["£1,200.50", "(171)", "12.5%", "−3 kg"],
            [(1200.5, "£"), (-171, ""), (12.5, "%"), (-3, "kg")],
        ),
        (["1.234", "0,5 €"], [(1234, ""), (0.5, "€")]),
        (["1.234", "1,234"], [(1.234, ""), (1234, "")]),
        (["00042", "1.2.3", "n/a"], ["", "", ""]),
        (["01/02/2026", "25/02/2026"], ["2026-02-01", "2026-02-25"]),
        (["01/02/2026", "02/25/2026"], ["2026-01-02", "2026-02-25"]),
        (["01/02/2026", "4th March 2026", "May 9, 2026"], ["", "2026-03-04", "2026-05-09"]),
    ],
)
def test_a_cell_is_typed_as_its_column_is_written(texts, values):
    cells = typed_column(texts)
    assert [(c.number, c.unit) if c.HasField("number") else c.date for c in cells] == values
