"""The web page, in headless Chromium, at the widths of a desktop and a phone."""

import os
import shutil
from pathlib import Path
from urllib.parse import urlencode

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

SCREENS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 360, "height": 720}}
SIDEWAYS = """() => [document.documentElement, ...document.querySelectorAll(".scroller, dialog")]
    .filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.className)"""

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(params=SCREENS)
def screen(request):
    return request.param


@pytest.fixture
def page(browser, screen):
    errors = []
    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(viewport=SCREENS[screen], permissions=permissions) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on(
            "console", lambda line: "Content Security" in line.text and errors.append(line.text)
        )
        yield page
    assert errors == []


@pytest.fixture
def visit(page, mesh):
    def go(collection, at=mesh.addresses["http"], **fields):
        page.goto(f"http://{at}/#{urlencode({'c': collection, **fields}, doseq=True)}")

    return go


@pytest.fixture
def ask(page):
    """Types a question, and returns its turn once that has its reply."""

    def run(question):
        expect(page.get_by_label("Question")).to_be_visible()
        turn = page.locator(".turn").nth(page.locator(".turn").count())
        page.get_by_label("Question").fill(question)
        page.keyboard.press("Enter")
        expect(turn).to_have_attribute("aria-busy", "false")
        return turn

    return run


@pytest.fixture
def look(page, screen):
    """Checks a state, dark and light. WIKKG_TEST_SCREENSHOTS names a folder for its pictures."""

    def check(state):
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            if folder := os.getenv("WIKKG_TEST_SCREENSHOTS"):
                page.screenshot(path=Path(folder, f"{state}.{screen}.{scheme}.png"))
            found = Axe().run(page)
            assert not found.violations_count, found.generate_report()
        assert page.evaluate(SIDEWAYS) == []

    return check
