"""`wikkg index` run again, after files have changed."""

import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.office import write_docx
from wikkg import to_dict
from wikkg_cli.index.folders import index
from wikkg_cli.index.run import IndexOptions


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def records(**texts):
    return "".join(json.dumps({"id": id, "text": text}) + "\n" for id, text in texts.items())


@pytest.fixture
def run(client, settings, lexical):
    def run(*paths, collection=lexical, **options):
        chosen = IndexOptions(collection, dense="none", **options)
        return index(client, settings, list(map(Path, paths)), chosen)

    return run


@pytest.fixture
def stored(client, lexical):
    def stored(collection=lexical):
        listed = client.list_documents(collection=collection)
        return {d.id: client.get_document(d.id, collection=collection).document for d in listed}

    return stored


@pytest.fixture
def texts(stored):
    return lambda: {id: document.text for id, document in stored().items()}


@pytest.fixture
def docs(run):
    write("old/docs/a.txt", "fox")
    write("old/docs/sub/b.txt", "hen")
    write("old/docs/c.jsonl", records(row="elk"))
    assert run("old/docs", metadata={"team": "x"})
    return Path("old/docs")


BEFORE = {"docs/a.txt": "fox", "docs/sub/b.txt": "hen", "row": "elk"}


def test_an_empty_folder_is_pruned_only_if_one_insists(docs, run, texts, capsys):
    shutil.rmtree(docs)
    write(docs / ".DS_Store", "x")
    assert not run(docs, prune=True)
    assert (texts(), "--allow-empty" in capsys.readouterr().err) == (BEFORE, True)
    assert run(docs, prune=True, allow_empty=True)
    assert texts() == {}


def test_an_empty_folder_that_is_named_is_spared_within_another(docs, run, texts):
    (docs / "sub/b.txt").unlink()
    assert not run(docs, docs / "sub", prune=True)
    assert texts() == BEFORE


def test_a_share_within_the_folder_is_spared_while_it_is_not_mounted(docs, run, texts):
    (share := docs / "share").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "tmpfs", share], capture_output=True).returncode:
        pytest.skip("needs the right to mount a file system")
    try:
        write(share / "hr/d.txt", "owl")
        run(docs)
    finally:
        subprocess.run(["umount", share], check=True)
    (docs / "a.txt").unlink()
    assert not run(docs, prune=True)
    assert texts().keys() == {"docs/sub/b.txt", "row", "docs/share/hr/d.txt"}
    assert run(docs, prune=True, allow_empty=True)
    assert texts().keys() == {"docs/sub/b.txt", "row"}


def test_records_behind_a_link_are_pruned_with_their_folder(docs, run, texts):
    write("export.jsonl", records(one="owl", two="yak"))
    (docs / "link.jsonl").symlink_to(Path("export.jsonl").resolve())
    run(docs)
    write("export.jsonl", records(one="owl"))
    run(docs, prune=True)
    assert texts() == BEFORE | {"one": "owl"}


@pytest.mark.parametrize("blank", ["", " \n"])
def test_a_file_or_record_that_is_emptied_loses_its_text(docs, run, texts, blank):
    write_docx(docs / "d.docx", "owl")
    run(docs)
    write(docs / "a.txt", blank)
    write(docs / "c.jsonl", records(row=blank))
    write_docx(docs / "d.docx", blank.strip())
    assert run(docs)
    assert texts() == {"docs/sub/b.txt": "hen"}


def test_a_blank_file_of_another_folder_removes_nothing(docs, run, texts):
    write("other/docs/a.txt", "")
    assert not run("other/docs")
    assert texts() == BEFORE


@pytest.mark.parametrize("moved", ["new/docs", "old/archive"])
@pytest.mark.parametrize("first", [None, {}, {"prune": True}])
def test_a_moved_folder_takes_over_and_loses_what_was_deleted(docs, run, texts, moved, first):
    Path("new").mkdir()
    (docs.rename(moved) / "a.txt").unlink()
    if first is not None:
        run(moved, **first)
        assert "docs/a.txt" in texts()
    assert run(moved, replace=True, prune=True)
    assert texts() == {f"{Path(moved).name}/sub/b.txt": "hen", "row": "elk"}


def test_a_moved_folder_can_be_taken_over_first_and_pruned_later(docs, run, texts):
    (docs.rename("docs") / "a.txt").unlink()
    run("docs", replace=True)
    run("docs", prune=True)
    assert texts() == {"docs/sub/b.txt": "hen", "row": "elk"}


def test_a_share_that_is_not_mounted_is_not_taken_for_a_moved_folder(docs, run, texts):
    write("mine/docs/d.txt", "owl")
    run("mine/docs")
    shutil.rmtree(docs)
    run("mine/docs", replace=True, prune=True)
    assert texts() == BEFORE | {"docs/d.txt": "owl"}


@pytest.mark.parametrize("part", ["sub/b.txt", "sub"])
def test_a_part_of_a_folder_updates_the_one_document(docs, run, texts, stored, part):
    write(docs / "sub/b.txt", "owl")
    assert run(docs / part, prune=True)
    assert texts() == BEFORE | {"docs/sub/b.txt": "owl"}
    metadata = to_dict(stored()["docs/sub/b.txt"].metadata)
    assert (metadata["path"], metadata["team"]) == ("sub/b.txt", "x")


def test_a_file_that_was_indexed_alone_becomes_a_part_of_its_folder(run, texts):
    write("docs/sub/b.txt", "hen")
    run("docs/sub/b.txt")
    write("docs/sub/b.txt", "owl")
    assert run("docs/sub", "docs")
    assert texts() == {"docs/sub/b.txt": "owl"}


def test_a_lone_file_gives_no_name_to_the_folders_beside_it(run, texts):
    write("top/a.txt", "fox")
    write("top/docs/b.txt", "hen")
    run("top/a.txt")
    run("top/docs", prune=True)
    assert texts() == {"top/a.txt": "fox", "docs/b.txt": "hen"}


@pytest.mark.parametrize("given", ["", "sub/z.txt"])
def test_a_renamed_file_stays_one_document_and_a_deleted_one_waits(docs, run, texts, given):
    (docs / "a.txt").rename(docs / "sub/z.txt")
    (docs / "sub/b.txt").unlink()
    assert run(docs / given)
    assert texts() == {"docs/sub/z.txt": "fox", "docs/sub/b.txt": "hen", "row": "elk"}


def test_pruning_spares_a_hidden_folder_that_was_indexed_by_name(docs, run, texts):
    write(docs / ".notes/d.txt", "owl")
    run(docs / ".notes")
    run(docs, prune=True)
    assert texts() == BEFORE | {".notes/d.txt": "owl"}


def change_something(chance, folder):
    def some_path(suffix):
        return folder / chance.choice(["", "hr", "hr/old"]) / (chance.choice("abc") + suffix)

    def fill(path):
        word = chance.choice(["fox", "hen", "owl"])
        ids = chance.sample(["r1", "r2", "r3", "r4"], 2)
        rows = {".jsonl": records(**dict.fromkeys(ids, word)), ".csv": f"id,text\n{ids[0]},{word}"}
        write(path, rows.get(path.suffix, word))

    files = sorted(path for path in folder.rglob("*.*") if path.name != "anchor.txt")
    change = chance.choice(["add", "add", "edit", "empty", "move", "move", "move folder", "delete"])
    if change == "add" or not files:
        fill(some_path(chance.choice([".txt", ".txt", ".md", ".jsonl", ".csv"])))
    elif change == "edit":
        fill(chance.choice(files))
    elif change == "empty":
        write(chance.choice(files), "")
    elif change == "move":
        target = some_path((file := chance.choice(files)).suffix)
        target.parent.mkdir(parents=True, exist_ok=True)
        file.replace(target)
    elif change == "move folder" and (folder / "hr").exists():
        (folder / "hr").rename(folder / f"hr{chance.getrandbits(32)}")
    else:
        chance.choice(files).unlink()


@pytest.mark.parametrize("seed", range(4))
def test_after_any_changes_pruning_gives_what_a_fresh_index_would(seed, run, stored, client, name):
    chance, folder = random.Random(seed), Path("docs")
    write(folder / "anchor.txt", "The folder is never left empty.")
    for step in range(8):
        for _ in range(chance.randint(1, 6)):
            change_something(chance, folder)
        run(folder, prune=True)
        run(folder, collection=(fresh := f"{name}-fresh"))
        assert stored() == stored(fresh), step
        client.drop_collection(fresh)
