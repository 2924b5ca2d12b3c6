"""The web page, in headless Chromium."""

import shutil

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.office import write_pdf
from wikkg import document
from wikkg_cli.launch.mesh import SERVICES, in_background
from wikkg_gateway.access.keys import Key, Role, editing

expect.set_options(timeout=60_000)


def test_the_page_may_load_nothing_from_elsewhere(mesh):
    base = f"http://{mesh.addresses['http']}"
    page = httpx.get(base, trust_env=False)
    assert "default-src 'self'" in page.headers["content-security-policy"]
    assert "javascript" in httpx.get(f"{base}/web/main.js", trust_env=False).headers["content-type"]
    assert httpx.get(f"{base}/web/%2e%2e/keys.py", trust_env=False).status_code == 404


@pytest.fixture
def page(mesh):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        page, errors = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(f"http://{mesh.addresses['http']}")
        expect(page.locator("#collection")).to_contain_text("default")
        yield page
    assert errors == []


def ask(page, question):
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")
    expect(page.locator("#times")).to_contain_text("retriever")


@pytest.mark.slow
def test_a_dropped_file_is_answered_from_with_its_page(page, name, tmp_path):
    page.get_by_label("Name of a new collection").fill(name)
    page.keyboard.press("Enter")
    expect(page.locator("#collection")).to_have_value(name)
    pdf = write_pdf(
        tmp_path / "a.pdf", ["The mill grinds rye."], ["The keeper of the gate is Zelda Quill."]
    )
    dropped = page.evaluate_handle(
        """bytes => { const data = new DataTransfer();
                      data.items.add(new File([new Uint8Array(bytes)], "q3 #1.pdf"));
                      return data; }""",
        list(pdf.read_bytes()),
    )
    page.dispatch_event("main", "drop", {"dataTransfer": dropped})
    page.get_by_label("Files to add").set_input_files(write_pdf(tmp_path / "scan.pdf", None))
    expect(page.locator("#uploads")).to_contain_text("q3 #1.pdfadded")
    expect(page.locator("#uploads")).to_contain_text("OCR found no text")

    ask(page, "Who is the keeper of the gate?")
    expect(page.locator("#answer mark")).to_contain_text("Zelda Quill")
    expect(page.locator("#answer .source")).to_have_text("q3 #1.pdf, page 2")
    ask(page, "What is the capital of Australia?")
    expect(page.locator("#answer")).to_contain_text("No answer was found")


@pytest.mark.slow
def test_hits_come_before_the_answer_and_each_stage_is_shown(page):
    page.evaluate(
        """() => new MutationObserver((_, watcher) => {
             window.beside = document.querySelector("#answer").textContent; watcher.disconnect();
           }).observe(document.querySelector("#hits"), {childList: true})"""
    )
    ask(page, "Where was Eric Blair born?")
    assert page.evaluate("window.beside") == "AnswerWorking…"
    expect(page.locator("#answer mark")).to_contain_text("Motihari")
    expect(page.locator("#entities")).to_contain_text("Q3335")
    expect(page.locator("#expansions")).to_contain_text("Eric Blair → George Orwell")
    expect(page.locator("#expansions summary")).to_contain_text("dropped")
    expect(page.locator("#hits li").first).to_contain_text("colbert")


@pytest.mark.slow
def test_another_sense_is_chosen_by_keyboard(page):
    page.keyboard.type("Jaguar\n")
    expect(page.locator("#times")).to_contain_text("retriever")
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.id") == "sense-0":
            break
    sense, documents = (
        page.get_by_label("Sense of Jaguar"),
        {"Q35694": "jaguar-cat", "Q30055": "jaguar-cars"},
    )
    for _ in range(2):  # the chosen sense is listed first
        page.keyboard.press("ArrowDown")
        expect(page.locator("#hits .source").first).to_have_text(documents.pop(sense.input_value()))
        expect(sense).to_be_focused()


@pytest.mark.slow
def test_delfts_graph_is_drawn_and_fits_a_phone(page):
    page.set_viewport_size({"width": 340, "height": 700})
    page.get_by_label("Answerer").select_option(label="DELFT")
    ask(page, "This man served in Burma and fought in Spain. Name this author of Animal Farm.")
    expect(page.locator("#graph text.best")).to_contain_text("George Orwell")
    assert "Burma → George Orwell" in " ".join(
        page.locator("#graph path title").all_text_contents()
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 340


@pytest.mark.slow
def test_users_text_stays_text_and_a_span_is_counted_in_code_points(page, client, lexical):
    markup = "<img src=x onerror=alert(1)>"
    text = f"😀😀 {markup} The keeper of the gate is Zelda Quill."
    client.ingest([document(markup, text, title=f"<b>{markup}")], collection=lexical)
    page.reload()
    page.locator("#collection").select_option(lexical)
    page.get_by_label("Answerer").select_option(label="Reader")
    ask(page, "Who is the keeper of the gate?")
    expect(page.locator("#answer mark")).to_have_text("Zelda Quill")
    expect(page.locator("#answer blockquote")).to_have_text(text)
    assert page.locator("img, b").count() == 0


@pytest.mark.slow
def test_a_gateway_with_keys_asks_for_one(page, mesh, settings, tmp_path):
    key, secret = Key.new("reader", Role.READ, ["default"])
    with editing(tmp_path / "keys.json") as keys:
        keys.append(key)
    update = {f"{name}_address": mesh.addresses[name] for name in SERVICES[:-1]} | {
        "home": tmp_path
    }
    with in_background(settings.model_copy(update=update), ["gateway"], public=True) as locked:
        page.goto(f"http://{locked.addresses['http']}")
        page.get_by_label("API key").fill(secret)
        page.keyboard.press("Enter")
        expect(page.locator("#collection option")).to_have_count(1)
        ask(page, "Who designed the Mini?")
        expect(page.locator("#answer")).to_contain_text("Alec Issigonis")


@pytest.mark.slow
def test_a_second_file_of_one_name_replaces_the_first_only_if_told(page, client, lexical):
    def add(text):
        chosen = {"name": "a.txt", "mimeType": "text/plain", "buffer": text.encode()}
        page.get_by_label("Files to add").set_input_files(chosen)

    def texts():
        listed = client.list_documents(collection=lexical)
        return {d.id: client.get_document(d.id, collection=lexical).document.text for d in listed}

    page.reload()
    page.locator("#collection").select_option(lexical)
    add("fox")
    add("hen")
    page.get_by_role("button", name="Keep both").click()
    expect(page.locator("#uploads")).to_contain_text("a (2).txtadded")
    assert texts() == {"a.txt": "fox", "a (2).txt": "hen"}
    add("owl")
    page.get_by_role("button", name="Replace all").click()
    expect(page.locator("#uploads")).to_contain_text("a.txtupdated")
    assert texts() == {"a.txt": "owl", "a (2).txt": "hen"}
