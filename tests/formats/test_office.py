"""Word processors' documents and slides."""

import shutil
import subprocess

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.formats.reading import read
from tests.formats.samples import open_document, saved, workbook

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
CLAUSES = ["2.1 The gate opens at seven.", "2.2 Lost keys cost 25 euros."]


def agreement():
    made = docx.Document()
    made.sections[0].header.paragraphs[0].text = "Reference QT-5521"
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="1"/><w:numFmt w:val="decimal"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for n, text in enumerate(["%1.", "%1.%2"])
    )
    numbering = made.part.numbering_part.element
    numbering.insert(
        0, parse_xml(f'<w:abstractNum {WORD} w:abstractNumId="90">{levels}</w:abstractNum>')
    )
    number = numbering.add_num(90).numId
    for level, text in [(0, "Payment"), (0, "Access"), *((1, clause[4:]) for clause in CLAUSES)]:
        paragraph = made.add_paragraph(text, None if level else "Heading 1")
        properties = paragraph._p.get_or_add_pPr().get_or_add_numPr()
        properties.get_or_add_ilvl().val, properties.get_or_add_numId().val = level, number

    paragraph = made.add_paragraph("The fee is ")
    paragraph.add_run("80 ").font.strike = True
    paragraph.add_run("or less ").font.hidden = True
    paragraph.add_run("95 for 10")
    paragraph.add_run("6").font.superscript = True
    paragraph.add_run(" turns.")
    table = made.add_table(3, 2)
    for cell, text in zip(table._cells, ["Region", "Vans", "", "4", "", "9"], strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0)).text = "Coast"
    return made


def check_agreement(made):
    assert all(clause in made.text for clause in [*CLAUSES, "2. Access"])
    assert {"Reference QT-5521", "The fee is 95 for 10^6 turns."} <= set(made.blocks)
    assert made.rows == ["Region: Coast; Vans: 4", "Region: Coast; Vans: 9"]


def test_a_word_file_reads_as_it_is_printed():
    check_agreement(read(".docx", saved(agreement().save)))


def test_fields_equations_and_accepted_changes_are_text():
    made = docx.Document()
    math = 'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
    for xml in (
        '<w:fldSimple {} w:instr="DOCPROPERTY Client"><w:r><w:t>Acme</w:t></w:r></w:fldSimple>',
        '<w:del {} w:id="1" w:author="a"><w:r><w:delText>300</w:delText></w:r></w:del>',
        '<w:ins {} w:id="2" w:author="a"><w:r><w:t>450</w:t></w:r></w:ins>',
        f"<m:oMath {{}} {math}><m:r><m:t>F=ma</m:t></m:r></m:oMath>",
    ):
        made.add_paragraph()._p.append(parse_xml(xml.format(WORD)))
    assert read(".docx", saved(made.save)).blocks == ["Acme", "450", "F=ma"]


def test_a_short_bold_line_is_a_heading():
    made = docx.Document()
    made.add_paragraph().add_run("Parking").bold = True
    made.add_paragraph().add_run("Never park here.").bold = True
    assert read(".docx", saved(made.save)).headings == [["Parking"]]


def deck():
    made = pptx.Presentation()
    slides = [made.slides.add_slide(made.slide_layouts[layout]) for layout in (1, 1, 5)]
    for slide, title in zip(slides, ["Hours", "Draft", "Ferry"], strict=True):
        slide.shapes.title.text = title
    slides[0].placeholders[1].text = "Open at six\nShut at ten"
    slides[1].element.set("show", "0")
    data = CategoryChartData(number_format="0%")
    data.categories = ["May", "June"]
    data.add_series("Full", [0.5, 0.75])
    slides[2].shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, 0, 0, 4_000_000, 3_000_000, data)
    return saved(made.save)


def test_slides_give_their_charts_data_and_keep_their_numbers():
    made = read(".pptx", deck())
    assert made.blocks[:2] == ["# Hours", "- Open at six\n- Shut at ten"]
    assert (made.rows, made.notice) == (
        ["May; Full: 50%", "June; Full: 75%"],
        "The hidden slide 2 was left out.",
    )
    place = made.passage("June").locations[0]
    assert (place.page, place.heading) == (3, "Ferry")


def test_an_open_text_loses_its_comments_and_what_is_struck_out():
    styles = """<style:style style:name="S" style:family="text">
        <style:text-properties style:text-line-through-style="solid"/></style:style>"""
    body = """<text:h text:outline-level="1">Fees</text:h>
        <text:p>It is <text:span text:style-name="S">80 </text:span>95<office:annotation>
        <text:p>or 70?</text:p></office:annotation> euros.</text:p>"""
    assert read(".odt", open_document("text", body, styles)).blocks == ["# Fees", "It is 95 euros."]


def test_open_slides_have_their_numbers():
    slide = """<draw:page><draw:frame presentation:class="title"><text:p>{}</text:p></draw:frame>
        <draw:frame><text:p>{}</text:p></draw:frame></draw:page>"""
    body = slide.format("Hours", "From six.") + slide.format("Pay", "On Fridays.")
    place = read(".odp", open_document("presentation", body)).passage("Fridays").locations[0]
    assert (place.page, place.heading) == (2, "Pay")


@pytest.mark.parametrize("suffix", [".rtf", ".doc"])
def test_rich_text_is_read_under_either_name(suffix):
    text = r"{\rtf1\ansi {\i Caf\'e9} fee {\strike 80 }{\v or less }95 for 10{\super 6} cups.\par}"
    assert read(suffix, text).blocks == ["Café fee 95 for 10^6 cups."]


@pytest.fixture
def saved_as(tmp_path):
    if not shutil.which("soffice"):
        pytest.skip("needs LibreOffice to write these formats")

    def saved_as(content, suffix, wanted):
        (source := tmp_path / f"a{suffix}").write_bytes(content)
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", wanted[1:], source]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        return read(wanted, source.with_suffix(wanted).read_bytes())

    return saved_as


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".doc", ".odt", ".rtf"])
def test_another_program_s_copy_of_a_document_reads_alike(saved_as, suffix):
    check_agreement(saved_as(saved(agreement().save), ".docx", suffix))


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".ppt", ".odp"])
def test_another_program_s_copy_of_slides_reads_alike(saved_as, suffix):
    made = saved_as(deck(), ".pptx", suffix)
    assert made.blocks[:2] == ["# Hours", "- Open at six\n- Shut at ten"]
    assert "Draft" not in made.text
    assert made.document.blocks[-1].page == 3


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".xls", ".ods"])
def test_another_program_s_copy_of_a_workbook_reads_alike(saved_as, suffix):
    def fill(book, sheet):
        sheet.write_row("B3", ["Region", "Share"])
        sheet.merge_range("B4:B5", "Coast")
        sheet.write_column("C4", [0.125, 0.07], book.add_format({"num_format": "0.0%"}))
        (old := book.add_worksheet("Old")).write("A1", "Hills")
        old.hide()

    ours, theirs = read(".xlsx", content := workbook(fill)), saved_as(content, ".xlsx", suffix)
    assert (theirs.passages, theirs.notice) == (ours.passages, ours.notice)
    assert ours.rows[1] == "Region: Coast; Share: 7.0%"
