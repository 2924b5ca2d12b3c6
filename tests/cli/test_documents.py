"""`wikkg document`, and what `wikkg index` says of a shared drive."""

import json

from tests.formats.samples import workbook


def test_a_drive_is_indexed_listed_shown_and_given_back(wikkg, tmp_path):
    def fill(book, sheet):
        sheet.write_row("A1", ["Job", "Fee"])
        sheet.write_row("A2", ["Welding", 64])
        book.add_worksheet("Old").hide()

    (drive := tmp_path / "drive/hr").mkdir(parents=True)
    (drive / "fees.xlsx").write_bytes(content := workbook(fill))
    (drive.parent / "plan.dwg").write_bytes(b"AC1027")
    (drive.parent / "notes.json").write_text('{"topic": "welding", "dated": "2026-03-04"}')
    said = wikkg("index", "drive").stderr
    assert "drive/plan.dwg: Left out." in said
    assert "drive/hr/fees.xlsx: The hidden sheet 'Old' was left out." in said
    again = wikkg("index", "drive")
    assert ("2 unchanged" in again.stdout, "hidden sheet" in again.stderr) == (True, False)

    found = wikkg("search", "weldnig", "--filter", "path=hr", env={"COLUMNS": "200"})
    assert "drive/hr/fees.xlsx, sheet “Data”, row 2" in found.stdout
    assert ("notes.json" in found.stdout, "“Welding” was searched" in found.stderr) == (False, True)

    listed = map(json.loads, wikkg("document", "list", "--json").stdout.splitlines())
    assert [entry["original"]["name"] for entry in listed] == ["fees.xlsx", "notes.json"]
    assert "2026-03-04" in wikkg("document", "list").stdout
    show = "document", "show", "drive/hr/fees.xlsx"
    assert "| Welding | 64 |" in wikkg(*show).stdout
    assert "Job: Welding; Fee: 64" in wikkg(*show, "--passages").stdout
    wikkg(*show, "--save", "copy.xlsx")
    assert (tmp_path / "copy.xlsx").read_bytes() == content
    assert "there already" in wikkg(*show, "--save", "copy.xlsx", status=2).stderr
