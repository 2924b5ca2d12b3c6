"""Senses, explanations and the glossary, on the page."""

import pytest
from playwright.sync_api import expect

from wikkg import document

pytestmark = pytest.mark.slow


def test_explain_says_why_each_hit_was_found(visit, ask, look):
    visit("default")
    turn = ask("Where was Eric Blair born?")
    turn.get_by_role("button", name="Explain").click()
    for words in ("Q3335", "Eric Blair → George Orwell", "colbert", "retriever"):
        expect(turn.locator(".explanation")).to_contain_text(words)
    look("explain")


def test_a_sense_is_chosen_by_keyboard(page, visit, look):
    visit("default")
    expect(page.get_by_label("Question")).to_be_focused()
    page.keyboard.type("Jaguar\n")
    expect(page.locator(".turn")).to_have_attribute("aria-busy", "false")
    senses = page.get_by_label("Meaning of Jaguar").get_by_role("button")
    cited = set()
    for sense in (senses.last, senses.first):
        for _ in range(12):
            if not sense.evaluate("button => button === document.activeElement"):
                page.keyboard.press("Shift+Tab")
        page.keyboard.press("Enter")
        expect(sense).to_have_attribute("aria-pressed", "true")
        expect(page.locator(".turn")).to_have_attribute("aria-busy", "false")
        expect(sense).to_be_focused()
        cited.add(page.locator(".source").first.get_attribute("title"))
    assert cited == {"jaguar-cat", "jaguar-cars"}
    look("senses")


def test_delfts_graph_is_drawn(page, visit, ask, look):
    visit("default")
    ask("This man served in Burma and fought in Spain. Name this author of Animal Farm.")
    page.get_by_role("button", name="Explain").click()
    page.get_by_label("Answer by").select_option(label="DELFT")
    page.get_by_role("button", name="Explain").click()
    expect(page.locator(".graph text.best")).to_contain_text("George Orwell")
    assert "Burma → George Orwell" in page.locator(".graph").text_content()
    page.get_by_text("Sentences for George Orwell").click()
    look("graph")


def test_a_term_that_is_added_finds_its_documents(page, visit, ask, look, client, lexical):
    client.ingest([document("a", "Ledgerline is run by Tess Whitby.")], collection=lexical)
    visit(lexical, view="glossary")
    page.get_by_role("button", name="Add a term").click()
    page.get_by_label("Name", exact=True).fill("Ledgerline")
    page.get_by_label("Other names").fill("Big Blue\nLL")
    page.get_by_role("button", name="Relate to a term").click()
    page.get_by_label("Related term 1").fill("internal tool")
    look("term")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Edit Ledgerline").click()
    page.get_by_label("What it is").fill("our billing service")
    page.keyboard.press("Enter")
    expect(page.locator(".listing")).to_contain_text("billing service · instance of internal tool")
    look("glossary")

    page.get_by_role("link", name="Ask").click()
    expect(ask("Who runs Big Blue?").locator(".answer")).to_have_text("Tess Whitby")
    page.go_back()
    page.go_back()
    page.get_by_role("button", name="Remove Ledgerline").click()
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(page.get_by_text("There are no terms yet")).to_be_visible()
