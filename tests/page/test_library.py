"""Collections and their documents, on the page."""

import pytest
from playwright.sync_api import expect

from tests.office import write_pdf
from wikkg import document

pytestmark = pytest.mark.slow


def choose(page, **texts):
    files = [
        {"name": f"{name}.txt", "mimeType": "text/plain", "buffer": text.encode()}
        for name, text in texts.items()
    ]
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Add files").click()
    chooser.value.set_files(files)


def drag(page, *paths):
    """Hold files over the page as a desktop does, and return the way to let go."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}

    def send(kind):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 200, "y": 300, "data": data})

    send("dragEnter")
    send("dragOver")
    return lambda: send("drop")


def texts(client, collection):
    listed = client.list_documents(collection=collection)
    return {d.id: client.get_document(d.id, collection=collection).document.text for d in listed}


def test_a_collection_is_created_filled_and_dropped(page, visit, look, client, name, tmp_path):
    (folder := tmp_path / "hr/leave").mkdir(parents=True)
    (folder / "rules.txt").write_text("Leave is 25 days.")
    (folder / ".draft.txt").write_text("Leave is 90 days.")
    scan = write_pdf(tmp_path / "q3 #1.pdf", None)
    visit("default", view="library")
    page.get_by_role("button", name="Collection").click()
    look("collections")
    page.get_by_label("New collection").fill(name)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=f"There is nothing in {name} yet")).to_be_visible()
    look("empty")

    let_go = drag(page, folder.parent, scan)
    expect(page.locator(".drop-zone")).to_contain_text(name)
    look("dropping")
    let_go()
    expect(page.locator(".uploads")).to_contain_text("1 of 2 files added, 1 failed")
    expect(page.locator(".uploads")).to_contain_text("OCR found no text")
    expect(page.get_by_role("link", name="rules.txt")).to_be_visible()
    look("added")
    (stored,) = client.list_documents(collection=name)
    assert (stored.id, "date" in stored.metadata) == ("hr/leave/rules.txt", True)

    page.get_by_role("button", name="Collection").click()
    page.get_by_role("button", name=f"Drop {name}").click()
    look("drop-collection")
    page.get_by_role("button", name="Drop", exact=True).click()
    expect(page.get_by_label(f"Include {name}")).to_have_count(0)
    assert name not in [collection.name for collection in client.list_collections()]


def test_files_on_their_way_are_shown_cancelled_and_retried(page, visit, look, client, lexical):
    page.route("**/files/*", lambda route: None)
    visit(lexical, view="library")
    choose(page, a="fox", b="hen")
    expect(page.get_by_label("Not searchable yet")).to_contain_text("b.txt")
    look("adding")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".uploads")).to_contain_text("0 of 2 files added, 2 cancelled")
    page.unroute_all()
    page.locator(".uploads summary").click()
    page.get_by_role("button", name="Retry all").click()
    expect(page.locator(".uploads")).to_contain_text("2 of 2 files added")
    assert texts(client, lexical) == {"a.txt": "fox", "b.txt": "hen"}


def test_another_file_of_one_name_replaces_it_only_if_told(page, visit, look, client, lexical):
    client.ingest([document("b.txt", "cat", origin="/a/folder")], collection=lexical)
    visit(lexical, view="library")
    choose(page, a="fox")
    choose(page, a="fox")
    expect(page.locator(".uploads")).to_contain_text("2 of 2 files added")
    choose(page, a="hen")
    page.get_by_role("button", name="Keep both").click()
    choose(page, a="owl", b="bat")
    expect(page.locator(".uploads")).to_contain_text("3 of 5 files added, 2 to decide")
    look("clash")
    assert texts(client, lexical) == {"a.txt": "fox", "a (2).txt": "hen", "b.txt": "cat"}
    page.get_by_role("button", name="Replace all").click()
    expect(page.locator(".uploads")).to_contain_text("5 of 5 files added")
    assert texts(client, lexical) == {"a.txt": "owl", "a (2).txt": "hen", "b.txt": "bat"}


def test_documents_are_paged_searched_filtered_and_removed(page, visit, look, client, lexical):
    paths = [f"{'sales' if number % 20 else 'hr'}/note-{number:02}" for number in range(60)]
    client.ingest(
        [
            document(path, f"About item{n}.", metadata={"path": path})
            for n, path in enumerate(paths)
        ],
        collection=lexical,
    )
    listed = page.get_by_label("Documents").get_by_role("link")
    visit(lexical, view="library")
    expect(listed).to_have_count(50)
    page.get_by_role("button", name="Next").click()
    expect(listed).to_have_count(10)

    page.get_by_label("Search names and text").fill("NOTE-07")
    expect(listed).to_have_text(["sales/note-07"])
    page.get_by_label("Search names and text").fill("item33")
    expect(page.get_by_label("Nearest in the text")).to_contain_text("note-33")
    look("library-search")
    page.get_by_label("Search names and text").clear()

    page.get_by_role("button", name="Filters").click()
    page.get_by_label("Folder").fill("hr")
    expect(listed).to_have_count(3)
    page.get_by_label("Select all").check()
    look("library")
    page.get_by_role("button", name="Remove 3 documents").click()
    look("remove")
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(page.get_by_role("heading", name="Library")).to_contain_text("57 documents")
    assert not any(id.startswith("hr") for id in texts(client, lexical))
    client.ingest([document("late", "fox", metadata={"path": "hr/late"})], collection=lexical)
    expect(listed).to_have_text(["late"])
