"""Opening a source on the page."""

import pytest
from playwright.sync_api import expect

from tests.office import write_pdf, write_xlsx
from wikkg import document, file

pytestmark = pytest.mark.slow


def test_a_pdf_opens_at_its_page_with_the_words_marked(
    page, visit, ask, look, client, lexical, tmp_path
):
    pages = [[f"Mill {number} grinds rye."] for number in range(30)]
    lines = ["Zelda Quill has a key.", *["The yard is swept."] * 30]
    pages[19] = [*lines, "The keeper of the gate is Zelda", "Quill, who lives in the lodge."]
    pdf = write_pdf(tmp_path / "a.pdf", *pages)
    client.ingest([file(pdf, id="100% q3/../#1.pdf")], collection=lexical)
    visit(lexical)
    citation = ask("Who is the keeper of the gate?").get_by_role("link", name="page 20")
    citation.press("Enter")
    marks = page.get_by_label("Page 20").locator("mark")
    for _ in range(2):
        expect(marks).to_have_text(["Zelda", "Quill"])
        expect(marks.first).to_be_in_viewport()
        assert page.locator("canvas").count() < 8
        page.reload()
    expect(marks.first).to_be_in_viewport()
    look("pdf")
    page.get_by_role("button", name="Zoom").click()
    assert page.get_by_label("Page 20").bounding_box()["width"] >= 750
    expect(marks.first).to_be_in_viewport()

    page.get_by_role("button", name="Text").click()
    expect(page.locator(".text mark")).to_have_text("Zelda Quill")
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download").click()
    assert saved.value.path().read_bytes() == pdf.read_bytes()
    page.go_back()
    expect(page.get_by_label("Source", exact=True)).to_have_count(0)


def test_a_sheet_opens_at_its_row(page, visit, ask, look, client, lexical, tmp_path):
    rows = [["Order", "Billed", "Margin"], *([f"W-{n}", n, n] for n in range(100, 900))]
    book = write_xlsx(tmp_path / "orders.xlsx", Notes=[["Net of tax."]], Orders=rows)
    client.ingest([file(book, id=book.name)], collection=lexical)
    visit(lexical)
    ask("What was the margin on W-700?").get_by_role("link", name="row 602").click()
    expect(page.locator(".cited td")).to_have_text(["W-700", "700", "700"])
    expect(page.locator(".cited td:last-child mark")).to_be_in_viewport()
    expect(page.locator(".viewer mark")).to_have_count(1)
    look("sheet")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("tbody tr").last).to_contain_text("W-899")


def test_steps_open_under_their_heading_and_the_focus_returns(page, visit, ask, look, yard):
    visit(yard)
    citation = ask("How do I start the generator?").get_by_role("link").first
    citation.press("Enter")
    expect(page.locator(".viewer h2")).to_be_focused()
    expect(page.locator(".viewer mark")).to_contain_text("Check the oil.\n2. Open the fuel tap.")
    look("text")
    page.keyboard.press("Escape")
    expect(citation).to_be_focused()


def test_users_text_stays_text_and_is_counted_in_code_points(page, visit, ask, client, lexical):
    markup = "<img src=x onerror=alert(1)>"
    text = f"😀😀 {markup} The keeper of the gate is Zelda Quill.\n\n😀 And so on."
    client.ingest([document(markup, text, title=f"<b>{markup}")], collection=lexical)
    visit(lexical)
    turn = ask("Who is the keeper of the gate?")
    expect(turn.locator("mark")).to_have_text("Zelda Quill")
    turn.get_by_role("link").click()
    expect(page.locator(".viewer mark")).to_have_text("Zelda Quill")
    expect(page.locator(".text p")).to_have_text(text.split("\n\n"))
    assert page.locator("main :is(img, b)").count() == 0


@pytest.mark.parametrize("kind", ["html", "xml"])
def test_an_uploaded_script_never_runs(page, visit, mesh, client, lexical, tmp_path, kind):
    script = "<script>localStorage.ran = 1</script>"
    content = f'<svg xmlns="http://www.w3.org/2000/svg">{script}<text>Hello</text></svg><!---->'
    (path := tmp_path / f"a.{kind}").write_text(content + "<p>Hello</p>" * (kind == "html"))
    client.ingest([file(path, id=path.name)], collection=lexical)
    visit(lexical, view="library")
    page.get_by_role("link", name=path.name).click()
    expect(page.locator(".text")).to_contain_text("Hello")
    url = f"http://{mesh.addresses['http']}/v1/collections/{lexical}/files/{path.name}"
    with page.expect_download():
        page.evaluate("url => { location.href = url }", url)
    assert page.evaluate("localStorage.ran") is None


def test_a_link_to_what_has_gone_or_changed_says_so(page, visit, look, yard):
    visit(yard, **{"open.id": "gone"})
    expect(page.locator(".viewer")).to_contain_text("It may have been removed")
    look("gone")
    visit(yard, **{"open.id": "roles", "open.quote": "Karl Dunne"})
    expect(page.locator(".viewer")).to_contain_text("The cited words were not found")
    look("changed")
