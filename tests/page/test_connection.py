"""Keys and a lost server, on the page."""

import pytest
from playwright.sync_api import expect

from tests.page.test_library import choose, texts
from tests.support import free_address, gateway, read_key
from wikkg import document

pytestmark = pytest.mark.slow


def use_key(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def test_a_key_is_asked_for_until_one_is_right(page, visit, look, mesh, settings, tmp_path):
    everything = read_key(tmp_path, "all", ["default"])
    narrow = read_key(tmp_path, "narrow", ["default"], ["topic=none"])
    with gateway(mesh, settings, tmp_path) as addresses:
        visit("default", at=addresses["http"], q="Who designed the Mini?")
        expect(page.get_by_role("dialog")).to_contain_text("needs a key")
        look("key")
        use_key(page, "wikkg_wrong")
        expect(page.get_by_role("alert")).to_contain_text("not accepted")
        look("wrong-key")
        use_key(page, f" {everything} ")
        expect(page.locator(".answer")).to_have_text("Alec Issigonis")

        page.get_by_role("link", name="Library").click()
        page.get_by_role("button", name="Remove mini").click()
        page.get_by_role("button", name="Remove", exact=True).click()
        expect(page.get_by_role("alert")).to_have_text("Your key lets you read, and not change.")
        page.keyboard.press("Escape")
        page.go_back()

        page.get_by_role("button", name="Change key").click()
        use_key(page, narrow)
        expect(page.locator(".refusal")).to_be_visible()
        assert "Issigonis" not in page.evaluate(
            "document.body.textContent + JSON.stringify(sessionStorage)"
        )


def test_work_waits_for_a_lost_server(page, visit, look, mesh, settings, client, lexical, tmp_path):
    client.ingest([document("a", "Tess Whitby is the fire warden.")], collection=lexical)
    address = free_address()
    with gateway(mesh, settings, tmp_path, http=address):
        visit(lexical, at=address, view="library")
        expect(page.get_by_label("Documents")).to_be_visible()
    choose(page, b="hen")
    page.get_by_role("link", name="Ask").click()
    page.get_by_label("Question").fill("Who is the fire warden?")
    page.keyboard.press("Enter")
    expect(page.locator(".banner")).to_contain_text("cannot be reached")
    look("lost")
    with gateway(mesh, settings, tmp_path, http=address):
        expect(page.locator(".answer")).to_have_text("Tess Whitby")
        expect(page.locator(".uploads")).to_contain_text("1 of 1 file added")
        expect(page.get_by_role("alert")).to_have_count(0)
    assert texts(client, lexical)["b.txt"] == "hen"
