"""The command, run as a user runs it."""

import bz2
import json
import os
import signal
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.office import write_pdf
from tests.support import WIKKG, converters, environment, eventually, server
from wikkg_cli.demo import EXAMPLE
from wikkg_cli.launch.discovery import running_server
from wikkg_runtime.settings import SPLADE_PLUS_PLUS


@pytest.fixture
def write(tmp_path):
    def write(path, text):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)

    return write


def found(wikkg, *arguments):
    reply = json.loads(wikkg("search", *arguments, "--json", "--no-collapse").stdout)
    return [hit["document_id"] for hit in reply["hits"]]


def records(*pairs):
    return "".join(json.dumps({"_id": id, "text": text}) + "\n" for id, text in pairs)


def test_help_imports_nothing_heavy():
    probe = "import sys, wikkg_cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    assert not {"torch", "grpc", "numpy", "pydantic"} & set(loaded)


def test_bad_files_are_named_and_the_rest_is_indexed(wikkg, write):
    for path, text in {
        "a.txt": "fox",
        "blank.txt": " \n",
        "binary.txt": "\0\1\2",
        "z.md": "fox",
        "x.dwg": "",
    }.items():
        write(f"docs/{path}", text)
    result = wikkg("index", "docs", status=1)
    assert all(
        part in result.stderr
        for part in ("blank.txt: It is blank", "binary.txt", "x.dwg: Left out")
    )
    assert "2 added" in result.stdout
    assert found(wikkg, "fox") == ["docs/a.txt", "docs/z.md"]


def test_two_folders_of_one_name_neither_overwrite_nor_prune_each_other(wikkg, write, tmp_path):
    for path, text in {"1/docs/a.txt": "fox", "1/docs/b.txt": "fox", "2/docs/a.txt": "hen"}.items():
        write(path, text)
    wikkg("index", "1/docs")
    assert "--source" in wikkg("index", "2/docs", "--prune", status=1).stderr
    assert found(wikkg, "fox") == ["docs/a.txt", "docs/b.txt"]
    wikkg("index", "2/docs", "--source", "other", "--meta", "team=x")
    (tmp_path / "1/docs/b.txt").unlink()
    assert "1 unchanged, 0 failed, 1 pruned" in wikkg("index", "1/docs", "--prune").stdout
    assert found(wikkg, "fox hen") == ["docs/a.txt", "other/a.txt"]
    assert found(
        wikkg,
        "fox hen",
        "--filter",
        "team=x",
        "--filter",
        "team=y",
        "--filter",
        "modified>=2000-01-01",
    ) == ["other/a.txt"]


def test_a_folder_is_indexed_again_by_what_changed_and_what_went(wikkg, write, tmp_path):
    write_pdf(pdf := tmp_path / "a.pdf", ["a fox"], ["a hen"])
    for path, text in {"docs/b.md": "# Owls\nowl", "docs/c.csv": "id,text\nrow,elk"}.items():
        write(path, text)
    write("docs2/d.csv", "id,text\nother,elk")
    pdf = pdf.rename(tmp_path / "docs/a.pdf")
    wikkg("index", "docs", "docs2")
    assert "docs/b.md, “Owls”" in wikkg("search", "owl").stdout
    # No converter can start in so little memory, so a file that was sent again would fail.
    assert "3 unchanged" in wikkg("index", "docs", max_converter_mb=1).stdout

    before = pdf.stat()
    write_pdf(pdf, ["a fox"], ["a yak"])
    os.utime(pdf, ns=(before.st_atime_ns, before.st_mtime_ns))
    for gone in ("docs/c.csv", "docs2/d.csv"):
        (tmp_path / gone).unlink()
    write("docs/b.md", "\0")
    assert (
        "1 updated, 0 unchanged, 1 failed, 1 pruned"
        in wikkg("index", "docs", "--prune", status=1).stdout
    )
    assert sorted(found(wikkg, "yak owl elk")) == ["docs/a.pdf", "docs/b.md", "other"]


def test_an_import_can_keep_only_articles_and_their_classes(wikkg, write):
    def entity(number, article=False, **claims):
        def claim(target):
            return [{"rank": "normal", "mainsnak": {"datavalue": {"value": {"id": f"Q{target}"}}}}]

        links = {"enwiki": {"title": "Fox"}} if article else {}
        made = {name: claim(target) for name, target in claims.items()}
        return json.dumps({"type": "item", "id": f"Q{number}", "sitelinks": links, "claims": made})

    classes = [entity(1), entity(2, P279=1), entity(3, P279=2), entity(4, P279=1)]
    write("d.json", "\n".join([*classes, entity(5, True, P31=3, P361=6), entity(6, P31=4)]))
    assert (
        "The graph has 4 items and 4 edges"
        in wikkg("kg", "import", "d.json", "--wikipedia-only").stdout
    )


def test_records_that_share_an_id_never_overwrite_silently(wikkg, write):
    write("a.jsonl", records(("1", "fox"), ("1", "owl")))
    write("b.jsonl", records(("1", "hen")))
    assert "a.jsonl, line 2" in wikkg("index", "a.jsonl", status=1).stderr
    assert "--replace" in wikkg("index", "b.jsonl", status=1).stderr
    assert found(wikkg, "fox") == ["1"]
    wikkg("index", "b.jsonl", "--replace")
    assert found(wikkg, "hen") == ["1"]


def test_a_broken_or_empty_export_prunes_nothing(wikkg, write):
    write("a.jsonl", records(("1", "fox"), ("2", "fox")))
    wikkg("index", "a.jsonl")
    write("a.jsonl", records(("1", "fox")) + '{"_id": "2", "te')
    assert "Nothing is pruned" in wikkg("index", "a.jsonl", "--prune", status=1).stderr
    write("a.jsonl", "")
    assert "it is empty" in wikkg("index", "a.jsonl", "--prune").stderr
    assert found(wikkg, "fox") == ["1", "2"]


def test_a_terminal_without_a_letter_still_shows_the_hit(wikkg, write):
    write("a.jsonl", records(("1", "Zoë has a fox")))
    wikkg("index", "a.jsonl")
    assert "has a fox" in wikkg("search", "fox", env={"PYTHONIOENCODING": "ascii"}).stdout


def test_indexing_that_is_killed_goes_on_from_there(wikkg, write, tmp_path):
    write("a.jsonl", records(*((str(n), f"Note {n} is here. " * 150) for n in range(600))))
    write("none.jsonl", "")
    wikkg("index", "none.jsonl")
    db = sqlite3.connect(tmp_path / "home/retriever.sqlite")
    process = subprocess.Popen(
        [*WIKKG, "index", tmp_path / "a.jsonl"], env=environment(home=tmp_path / "home")
    )
    eventually(lambda: db.execute("SELECT count(*) FROM documents").fetchone()[0] > 20)
    process.kill()
    process.wait()
    (stored,) = db.execute("SELECT count(*) FROM documents").fetchone()
    assert stored < 600
    assert (
        f"{600 - stored} added, 0 updated, {stored} unchanged" in wikkg("index", "a.jsonl").stdout
    )
    wikkg("index", "a.jsonl", "-c", "whole")
    resumed, whole = json.loads(wikkg("collection", "list", "--json").stdout)["collections"]
    assert resumed["passages"] == whole["passages"] > 600


def test_a_batch_prints_a_line_for_each_line_in_order(wikkg, write):
    write("a.jsonl", records(("f", "fox"), ("h", "hen")))
    write("q.jsonl", '{"text": "hen"}\nbroken\n{"text": ""}\n{"text": "fox"}\n')
    wikkg("index", "a.jsonl")
    result = wikkg("search", "--batch", "q.jsonl", status=1)
    first, broken, empty, last = map(json.loads, result.stdout.splitlines())
    assert [first["hits"][0]["document_id"], last["hits"][0]["document_id"]] == ["h", "f"]
    assert broken["error"]["code"] == empty["error"]["code"] == "INVALID_ARGUMENT"
    assert (first["hits"][0]["metadata"], first["expansions"], first["degraded"]) == ({}, [], [])
    assert result.stderr.count("No knowledge graph") == 1
    assert wikkg("search", "fox").stderr == ""


def test_delete_and_drop(wikkg, write):
    write("a.jsonl", records(("f", "fox"), ("g", "fox")))
    wikkg("index", "a.jsonl")
    assert "no document 'x'" in wikkg("delete", "f", "x", status=1).stderr
    assert found(wikkg, "fox") == ["g"]
    wikkg("collection", "drop", status=2)
    wikkg("collection", "drop", "default")
    wikkg("collection", "show", status=1)


def test_a_documents_text_is_neither_markup_nor_escape_codes(wikkg, write):
    write("a.jsonl", records(("[/x]", "fox [bold]x[/red] \x1b[2J :smile:")))
    wikkg("index", "a.jsonl")
    shown = wikkg("search", "fox", "--explain").stdout
    assert "[bold]x[/red]  [2J :smile:".replace("  ", " ") in shown
    assert "\x1b" not in shown


def test_import_reports_broken_lines_and_never_duplicates(wikkg, tmp_path):
    lines = (EXAMPLE / "wikidata.json").read_bytes().splitlines(keepends=True)
    mul = b'{"type":"item","id":"Q42","labels":{"mul":{"value":"Douglas Adams"}}},\n'
    (tmp_path / "d.json.bz2").write_bytes(
        bz2.compress(b"".join([*lines[:3], b"{oops\n", mul, *lines[3:]]))
    )
    first, second = (wikkg("kg", "import", "d.json.bz2", status=1) for _ in range(2))
    assert "line 4: it is not valid JSON" in first.stderr
    assert f"{len(lines) - 1} items, and skipped 1 broken line" in first.stdout
    assert second.stdout == first.stdout
    assert "Q42 Douglas Adams" in wikkg("link", "who was douglas adams").stdout


def test_explain_shows_each_stage(wikkg, mesh):
    shown = wikkg(
        "ask",
        "Where was Eric Blair born?",
        "--explain",
        address=mesh.addresses["gateway"],
        env={"COLUMNS": "200"},
    ).stdout
    for part in (
        "Q3335",
        "also called→ George Orwell",
        "Where was George Orwell born?",
        "colbert",
        "«Motihari",
    ):
        assert part in shown


@pytest.mark.parametrize(
    ("arguments", "settings", "status", "message"),
    [
        (["search", ""], {}, 2, "query is empty"),
        (["search"], {}, 2, "--batch"),
        (["search", "x", "-k", "1001"], {}, 2, "max_top_k"),
        (["search", "x", "--filter", "year"], {}, 2, "KEY=VALUE"),
        (["ask", "x", "-c", "absent"], {}, 1, "no collection 'absent'"),
        (["search", "--batch", "absent.jsonl"], {}, 1, "Cannot read absent.jsonl"),
        (["index", "absent"], {}, 1, "no file or folder absent"),
        (["index", ".", "--dense", "./absent"], {}, 1, "neither a folder nor a hub name"),
        (["kg", "import", "absent"], {}, 1, "no file absent"),
        (["collection", "show", "a", "-c", "b"], {}, 2, "Both 'a' and 'b'"),
        (["index", ".", "--splade", "--sparse", "none"], {}, 2, "not both"),
        (["serve", "llm"], {}, 2, "no service 'llm'"),
        (["search", "x"], {"colour": "red"}, 2, "Unknown setting WIKKG_COLOUR"),
        (["collection", "list"], {"home": "/dev/null/x"}, 1, "WIKKG_HOME"),
    ],
)
def test_bad_input_gets_one_line_and_its_exit_status(wikkg, arguments, settings, status, message):
    result = wikkg(*arguments, status=status, **settings)
    (line,) = result.stderr.splitlines()
    assert message in line
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("damage", "message"),
    [("PRAGMA user_version = 99", "Upgrade WikKG"), ("BEGIN IMMEDIATE", "is locked")],
)
def test_a_newer_or_locked_store_gets_one_line(wikkg, write, tmp_path, damage, message):
    write("a.jsonl", records(("f", "fox")))
    wikkg("index", "a.jsonl")
    other = sqlite3.connect(tmp_path / "home/retriever.sqlite", isolation_level=None)
    other.execute(damage)
    (line,) = wikkg("delete", "f", status=1, lock_timeout_seconds=0.1).stderr.splitlines()
    assert message in line
    assert other.execute("SELECT id FROM documents").fetchall() == [("f",)]


@pytest.fixture
def hub(tmp_path):
    """A hub that answers every request with one status."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(self.server.status)

        do_HEAD = do_GET  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()

        def answering(status):
            server.status = status
            return {
                "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
                "HF_HOME": str(tmp_path / "hf"),
                "HF_HUB_CACHE": str(tmp_path / "hf/hub"),
            }

        yield answering
        server.shutdown()


def test_a_new_collection_has_no_splade_and_asks_no_hub_for_one(wikkg, write, hub):
    write("a.jsonl", records(("f", "fox")))
    assert wikkg("index", "a.jsonl", env=hub(503)).stderr == ""
    assert json.loads(wikkg("collection", "show", "--json").stdout)["encoders"]["sparse"] == "none"


@pytest.mark.parametrize("status", [403, 404, 503])
def test_a_splade_that_cannot_be_had_is_an_error_and_leaves_nothing(wikkg, write, hub, status):
    write("a.jsonl", records(("f", "fox")))
    (line,) = wikkg("index", "a.jsonl", "--splade", status=1, env=hub(status)).stderr.splitlines()
    assert (f"HTTP {status}" in line, SPLADE_PLUS_PLUS in line) == (True, True)
    assert "No collections" in wikkg("collection", "list").stdout


def test_one_flag_adds_splade_and_the_collection_then_keeps_it(wikkg, write, splade):
    write("a.jsonl", records(("f", "fox")))
    wikkg("index", "a.jsonl")
    assert "--splade" in wikkg("search", "fox", "--channels", "splade", status=1).stderr
    wikkg("collection", "reindex", "--splade", sparse_model=splade)
    write("a.jsonl", records(("h", "hen")))
    wikkg("index", "a.jsonl", "--splade")
    assert found(wikkg, "hen", "--channels", "splade")[0] == "h"


@pytest.mark.parametrize(
    "arguments",
    [
        ["index", ".", "-c", "a", "-c", "b"],
        ["index", ".", "--source", "a", "--source=b"],
        ["collection", "drop", "--collection", "a", "-c", "b"],
    ],
)
def test_an_option_that_takes_one_value_is_refused_twice(wikkg, arguments):
    assert "is given 2 times" in wikkg(*arguments, status=2).stderr


@pytest.mark.parametrize("served", [False, True])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_during_a_conversion_leaves_no_copy_of_the_file(tmp_path, write, served, number):
    write("slow.html", "<p>fox</p>" * 500_000)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        env = environment(home=tmp_path / "home", dense_model="none", grace_seconds=0)
        env["TMPDIR"] = scratch
        # Under nohup, the tests would hand down an order to ignore it.
        stack.callback(signal.signal, number, signal.signal(number, signal.SIG_DFL))
        if served:
            ports = "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0"
            serving = stack.enter_context(server(*ports, env=env))
            eventually(lambda: running_server(tmp_path / "home"))
        indexing = subprocess.Popen([*WIKKG, "index", tmp_path / "slow.html"], env=env)
        stopped = serving if served else indexing
        (converter,) = eventually(lambda: converters(stopped.pid))
        assert list(Path(scratch).glob("*/file.html"))
        stopped.send_signal(number)
        stopped.wait()
        assert indexing.wait() != 0
        assert (list(Path(scratch).glob("wikkg*")), converter.is_running()) == ([], False)
