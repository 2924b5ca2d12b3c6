"""A PDF's layout."""

import subprocess
import sys

import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader

from tests.formats.reading import read
from tests.formats.samples import lines, pdf, picture_of, saved
from wikkg.errors import InvalidArgument

BOLD = "Helvetica-Bold"
LEFT = [
    "The east kiln was lit in the",
    "spring of 1950 and has burnt",
    "without a break since that day.",
]
RIGHT = [
    "The west mill was shut in the",
    "autumn of 1971 and is now used",
    "to store grain for the farms.",
]
PRICES = [["Item", "Paid out", "Paid in"], ["Oak", "640", ""], ["Grant", "", "900"]]
PRICE_ROWS = ["Item: Oak; Paid out: 640", "Item: Grant; Paid in: 900"]
COLUMNS = (60, 200, 300)


def test_larger_and_bolder_lines_are_headings_in_their_order():
    def page(canvas):
        lines(canvas, ["Manual"], size=18, top=740)
        for top, name in ((700, "Heron"), (600, "Plover")):
            lines(canvas, [name], font=BOLD, top=top)
            lines(canvas, LEFT, top=top - 20)

    assert read(".pdf", pdf(page)).headings == [
        ["Manual"],
        ["Manual", "Heron"],
        ["Manual", "Plover"],
    ]


@pytest.mark.parametrize("drawn", ["by row", "by column"])
def test_columns_are_read_one_after_the_other(drawn):
    def page(canvas):
        lines(
            canvas,
            ["A title that runs across both columns of this page, from side to side."],
            top=730,
        )
        if drawn == "by row":
            lines(canvas, zip(LEFT, RIGHT, strict=True), (60, 240))
        else:
            lines(canvas, RIGHT, (240,))
            lines(canvas, LEFT)

    assert read(".pdf", pdf(page)).blocks[1:] == [" ".join(LEFT), " ".join(RIGHT)]


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_a_blank_cell_moves_no_value_whichever_way_the_page_is_turned(turn):
    def page(canvas):
        canvas.translate(300, 400)
        canvas.rotate(turn)
        lines(canvas, PRICES, (-150, 0, 100), top=100)

    assert read(".pdf", pdf(page)).rows == PRICE_ROWS


def test_rules_say_which_lines_are_one_row_and_which_cells_are_merged():
    def page(canvas):
        rows = [["Area", "Fault", "Remedy"], ["Pump", "Leak", "Tighten the Gland"], ["", "", "Nut"]]
        lines(canvas, [*rows, ["", "Noise", "Add oil"]], COLUMNS, pitch=16)
        for x in (55, 195, 295, 420):
            canvas.line(x, 712, x, 647)
        for y, start in ((712, 55), (695, 55), (663, 195), (647, 55)):
            canvas.line(start, y, 420, y)

    assert read(".pdf", pdf(page)).rows == [
        "Area: Pump; Fault: Leak; Remedy: Tighten the Gland Nut",
        "Area: Pump; Fault: Noise; Remedy: Add oil",
    ]


def test_a_stacked_header_names_each_column_and_a_currency_keeps_its_number():
    def page(canvas):
        lines(canvas, [["2025", "2026"]], (235, 395), top=713)
        lines(canvas, [["", "Sales", "Tax", "Sales", "Tax"]], (60, 200, 270, 360, 430))
        rows = [["North", "$", "10", "1", "20", "2"], ["South", "", "30", "3", "40", "4"]]
        lines(canvas, rows, (60, 185, 210, 275, 370, 435), top=687)

    first = "North; 2025 Sales: $10; 2025 Tax: 1; 2026 Sales: 20; 2026 Tax: 2"
    assert read(".pdf", pdf(page)).rows[0] == first


@pytest.mark.parametrize("repeats_its_header", [True, False])
def test_a_table_goes_on_over_the_page(repeats_its_header):
    def page(number, rows):
        def draw(canvas):
            lines(canvas, rows, COLUMNS, top=760)
            lines(canvas, [f"Ledger, page {number}"], top=30)

        return draw

    more = [*PRICES[: int(repeats_its_header)], ["Rent", "", "75"]]
    made = read(".pdf", pdf(page(1, PRICES), page(2, more)))
    assert made.rows == [*PRICE_ROWS, "Item: Rent; Paid in: 75"]
    assert [made.passage(name).locations[0].page for name in ("Oak", "Rent")] == [1, 2]


def test_a_running_header_is_kept_once_and_cuts_no_sentence():
    def page(number, text):
        def draw(canvas):
            lines(canvas, ["Staff handbook"], top=770)
            lines(canvas, [text])
            lines(canvas, [str(number)], (300,), top=30)

        return draw

    made = read(".pdf", pdf(page(1, "A night in a hotel may cost at most"), page(2, "140 euros.")))
    assert made.blocks == ["Staff handbook", "A night in a hotel may cost at most \f140 euros."]
    assert [location.page for location in made.passage("140").locations] == [1, 2]


def test_what_differs_from_page_to_page_is_no_running_header():
    pages = [
        lambda c, n=n: lines(c, [f"Invoice {n}", "", "", "Pay soon."], top=770) for n in (101, 102)
    ]
    assert {"Invoice 101", "Invoice 102"} <= set(read(".pdf", pdf(*pages)).blocks)


def test_only_a_hyphen_that_ends_a_line_goes():
    text = ["Send each gauge for recali-", "bration with part VK-", "2210, which is lead-", "free."]
    said = "Send each gauge for recalibration with part VK-2210, which is lead-free."
    assert read(".pdf", pdf(lambda canvas: lines(canvas, text))).blocks == [said]


def test_a_ligature_or_a_shadow_splits_no_word():
    def page(canvas):
        canvas.drawString(60, 700, "Please confi ")
        canvas.drawString(60 + canvas.stringWidth("Please confi"), 700, "rm the date.")

    assert "confirm the" in read(".pdf", pdf(page)).text
    assert read(".pdf", pdf(lambda canvas: lines(canvas, ["ssuurrvveeyy"]))).blocks == ["survey"]


def test_a_superscript_does_not_join_its_number():
    def page(canvas):
        text = canvas.beginText(60, 700)
        for words, mark in (("It turns 10", "6"), (" times, costs $40", "1"), (" and is 9 m", "2")):
            for piece, size, rise in ((words, 10, 0), (mark, 7, 4)):
                text.setFont("Helvetica", size)
                text.setRise(rise)
                text.textOut(piece)
        canvas.drawText(text)

    assert read(".pdf", pdf(page)).blocks == ["It turns 10^6 times, costs $40[1] and is 9 m²"]


def test_struck_words_go_and_underlined_ones_stay():
    def page(canvas):
        lines(canvas, ["The fee is 80 95 euros."])
        start = 60 + canvas.stringWidth("The fee is ")
        canvas.line(start, 703, start + 11, 703)
        canvas.line(start + 14, 698.5, start + 25, 698.5)

    assert read(".pdf", pdf(page)).blocks == ["The fee is 95 euros."]


def test_a_forms_values_stand_with_their_labels():
    def page(canvas):
        lines(canvas, ["Permit number:", "Gas is off:"], pitch=40)
        form = canvas.acroForm
        form.textfield(name="a", value="HW-7734", x=160, y=694, height=20)
        form.checkbox(name="b", checked=True, x=160, y=654)
        form.textfield(name="c", tooltip="Signed by", value="Ana", x=300, y=300, height=20)

    fields = ["Permit number: HW-7734", "Gas is off: [x]", "Signed by: Ana"]
    assert read(".pdf", pdf(page)).blocks == fields


def test_a_list_keeps_its_numbers_and_its_wrapped_lines():
    def page(canvas):
        lines(
            canvas, [["2.1", "The gate opens at seven, and it is"], ["", "shut at six."]], (60, 90)
        )
        lines(canvas, [["2.2", "Lost keys cost 25 euros."]], (60, 90), top=670)

    items = "2.1 The gate opens at seven, and it is shut at six.\n2.2 Lost keys cost 25 euros."
    assert read(".pdf", pdf(page)).blocks == [items]


@pytest.fixture(scope="module")
def printed():
    def page(canvas):
        lines(canvas, ["The boiler is serviced every March."], top=740, size=12)
        lines(canvas, PRICES, COLUMNS, size=12, pitch=20)

    return picture_of(pdf(page)).crop((0, 0, 640, 320))


def scan_of(image):
    return lambda canvas: canvas.drawImage(
        ImageReader(image), 0, 0, 600, 800, preserveAspectRatio=True
    )


def test_only_the_pages_without_text_go_through_ocr(printed):
    made = read(".pdf", pdf(lambda canvas: lines(canvas, ["Typed."]), scan_of(printed)))
    assert made.blocks[:2] == ["Typed.", "The boiler is serviced every March."]
    assert (made.rows, made.passage("Oak").locations[0].page) == (PRICE_ROWS, 2)


@pytest.mark.parametrize("degrees", [2, 90, 180])
def test_a_picture_is_read_though_it_is_askew_or_turned(printed, degrees):
    turned = printed.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    assert read(".png", saved(lambda file: turned.save(file, "PNG"))).rows == PRICE_ROWS


def test_ocr_reports_to_nobody(tmp_path):
    """ONNX Runtime's telemetry begins by storing an id for the machine."""
    script = "from wikkg_formats import ocr; ocr.recognise(ocr.Image.new('RGB', (64, 64)))"
    subprocess.run([sys.executable, "-c", script], env={"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.rglob("*"))


def test_too_many_scans_are_refused_before_any_is_read(printed):
    with pytest.raises(InvalidArgument, match="max_ocr_pages"):
        read(".pdf", pdf(*[scan_of(printed)] * 3), max_ocr_pages=2)
