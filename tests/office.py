"""Writes small PDF and Office files."""

import zipfile

import pptx
import xlsxwriter

_WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def write_pdf(path, *pages):
    """A page is its lines, or None for a picture alone."""

    def stream(lines):
        drawn = "99 0 0 99 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID x EI"
        if lines is not None:
            drawn = (
                f"BT /F 11 Tf 14 TL 72 720 Td {' '.join(f'({line}) Tj T*' for line in lines)} ET"
            )
        return f"<< /Length {len(drawn)} >>\nstream\n{drawn}\nendstream"

    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
    ]
    for lines in pages:
        box = f"/MediaBox [0 0 612 792] /Resources {font} /Contents {len(objects) + 2} 0 R"
        objects += [f"<< /Type /Page /Parent 2 0 R {box} >>", stream(lines)]
    text, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    size = len(objects) + 1
    end = f"trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{len(text)}\n%%EOF\n"
    path.write_text(f"{text}xref\n0 {size}\n{table}{end}")
    return path


def write_docx(path, *paragraphs):
    """A paragraph that begins with "# " is a heading."""
    style = '<w:pPr><w:pStyle w:val="Heading1"/></w:pPr>'
    body = "".join(
        f"<w:p>{style * text.startswith('# ')}<w:r><w:t>{text.removeprefix('# ')}</w:t></w:r></w:p>"
        for text in paragraphs
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            "word/document.xml", f"<w:document {_WORD}><w:body>{body}</w:body></w:document>"
        )
    return path


def write_pptx(path, *slides):
    deck = pptx.Presentation()
    for title, notes in slides:
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = title, notes
    deck.save(path)
    return path


def write_xlsx(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(number, 0, row)
    return path
