"""Asking on the page."""

import asyncio
import threading

import pytest
from playwright.sync_api import expect

from wikkg import document
from wikkg.v1.gateway_pb2 import StreamAskResponse
from wikkg_gateway.answers import Answerers

pytestmark = pytest.mark.slow


@pytest.fixture
def held(monkeypatch):
    """Keeps answers back until `released` is set, and notes one that is given up."""
    released, cancelled, answer = threading.Event(), threading.Event(), Answerers.answer

    async def late(*arguments):
        try:
            await asyncio.to_thread(released.wait, 120)
        except asyncio.CancelledError:
            cancelled.set()
            raise
        return await answer(*arguments)

    monkeypatch.setattr(Answerers, "answer", late)
    yield released, cancelled
    released.set()


def test_a_follow_up_survives_reload_back_and_a_shared_link(page, visit, ask, look, yard):
    visit(yard)
    expect(page.get_by_label("Question")).to_be_focused()
    look("welcome")
    ask("How often is the filter of the PX-20 replaced?")
    expect(ask("And the PX-30?").locator(".answer")).to_contain_text("22 weeks")
    look("follow-up")

    asked, link = [], page.url
    page.on("request", lambda request: "streamAsk" in request.url and asked.append(request))
    page.reload()
    expect(page.locator(".answer")).to_contain_text(["14 weeks", "22 weeks"])
    page.go_back()
    expect(page.locator(".turn")).to_have_count(1)
    assert asked == []

    theirs = page.context.new_page()
    theirs.goto(link)
    expect(theirs.locator(".answer")).to_contain_text(["14 weeks", "22 weeks"])


def test_working_conflicts_and_reasons_are_plain_and_copied(page, visit, ask, look, yard):
    visit(yard)
    total = ask("What did we bill Fenn Bakery in total?")
    expect(total.locator(".working")).to_contain_text("1,200 + 860 + 3,300 = £5,360")
    total.get_by_role("button", name="Copy").click()
    copied = page.evaluate("navigator.clipboard.readText()").splitlines()
    assert (copied[0], copied[2]) == ("£5,360", "[1] orders, Orders · row 2")
    look("working")

    expect(ask("What is the meal allowance?").locator(".conflict")).to_contain_text("£18")
    look("conflict")
    refused = ask("How often is the filter of the PX-40 replaced?")
    expect(refused.locator(".refusal")).to_contain_text("PX-40")
    expect(refused.get_by_role("link").first).to_contain_text("pumps")
    look("refusal")
    assert not any(word in page.inner_text("main").lower() for word in ("score", "retriever"))


def test_a_doubtful_answer_is_shown_only_on_request_and_as_a_guess(visit, ask, look, yard):
    visit(yard)
    turn = ask("What is the hotel allowance?")
    turn.get_by_role("button", name="Show the best guess").click()
    expect(turn).to_contain_text("This is only a guess")
    look("guess")


def test_what_is_found_comes_first_and_stopping_ends_the_work(page, visit, look, yard, held):
    released, cancelled = held
    visit(yard, q="Why is the gate locked at night?")
    expect(page.get_by_role("status")).to_contain_text("Reading handbook")
    look("reading")
    page.get_by_role("button", name="Stop").click()
    assert cancelled.wait(30)
    look("stopped")
    released.set()
    page.get_by_role("button", name="Ask again").click()
    expect(page.locator(".answer")).to_contain_text("fuel was stolen")


def test_an_llms_draft_gives_way_to_its_checked_answer(page, visit, look, yard, monkeypatch):
    released, answer = threading.Event(), Answerers.answer

    async def drafting(self, question, *rest):
        for draft in ("It is locked ", "for fun."):
            question.tell(StreamAskResponse(draft=draft))
        await asyncio.to_thread(released.wait, 120)
        return await answer(self, question, *rest)

    monkeypatch.setattr(Answerers, "answer", drafting)
    visit(yard, q="Why is the gate locked at night?")
    expect(page.locator(".draft")).to_have_text("It is locked for fun.")
    look("draft")
    released.set()
    expect(page.locator(".answer")).to_contain_text("fuel was stolen")


def test_filters_narrow_a_question(page, visit, ask, look, client, lexical):
    wardens = {
        "north/a.pdf": ("Tess Whitby", "2024-03-01"),
        "south/b.pdf": ("Omar Reyes", "2026-03-01"),
        "south/c.eml": ("Jun Sato", "2025-03-01"),
    }
    client.ingest(
        [
            document(
                path,
                f"{name} is the fire warden.",
                metadata={"path": path, "type": path[-3:], "date": date},
            )
            for path, (name, date) in wardens.items()
        ],
        collection=lexical,
    )
    visit(lexical)
    page.get_by_role("button", name="Filters").click()
    for label, value, warden in (
        ("Folder", "north", "Tess Whitby"),
        ("Dated from", "2026-01-01", "Omar Reyes"),
        ("Type", "Mail", "Jun Sato"),
    ):
        field = page.get_by_label(label)
        field.select_option(value) if label == "Type" else field.fill(value)
        expect(ask("Who is the fire warden?").locator(".answer")).to_have_text(warden)
        look("filters")
        page.get_by_role("button", name="Clear").click()


def test_several_collections_are_asked_together(page, visit, ask, look, yard):
    visit(yard)
    page.get_by_role("button", name="Collection").click()
    page.get_by_label("Include default").check()
    page.keyboard.press("Escape")
    turn = ask("Who designed the Mini?")
    expect(turn.locator(".answer")).to_have_text("Alec Issigonis")
    look("several")
    turn.get_by_role("link", name="mini default").click()
    expect(page.locator(".viewer mark")).to_have_text("Alec Issigonis")
