"""`wikkg kg fetch`, against a local server that answers as Wikidata does, from the real slice."""

import gzip
import json
import re
import threading
import time
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

DOCUMENTS = {
    "a": "We met George Orwell near the Rhine, with Zzyzxo Quill and order INV-20417.",
    "b": "They say that George Orwell knew O'Neil & Sons.",
}


@pytest.fixture(scope="module")
def graph(shared):
    """Each entity's line by its QID, and the QIDs by name."""
    lines, bearers = {}, defaultdict(list)
    with gzip.open(shared / "data/wikidata/slice.json.gz", "rt") as dump:
        for line in (entity.rstrip(",\n") for entity in dump if entity.startswith("{")):
            id = re.search(r'"id": ?"(Q\d+)"', line)[1]
            lines[id] = line
            for name in re.findall(r'"value": ?"([^"]*)"', line):
                bearers[name].append(id)
    return lines, bearers


class Wikidata(BaseHTTPRequestHandler):
    def do_POST(self):
        query = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["query"][0]
        names = [json.loads(literal) for literal in re.findall(r'("(?:[^"\\]|\\.)*")@en ', query)]
        rows = [
            {
                "name": {"xml:lang": "en", "type": "literal", "value": name},
                "item": {"type": "uri", "value": f"http://www.wikidata.org/entity/{id}"},
                "sitelinks": {
                    "type": "literal",
                    "value": str(self.server.lines[id].count('"site"')),
                },
            }
            for name in names
            for id in self.server.bearers.get(name, ())
        ]
        self.reply(
            names, {"head": {"vars": ["name", "item", "sitelinks"]}, "results": {"bindings": rows}}
        )

    def do_GET(self):
        fields = parse_qs(urlsplit(self.path).query)
        ids = fields["ids"][0].split("|")
        assert (fields["maxlag"], len(ids) <= 50) == (["5"], True)
        lines = self.server.lines
        found = {
            id: json.loads(lines[id]) if id in lines else {"id": id, "missing": ""} for id in ids
        }
        self.reply(ids, {"entities": found, "success": 1})

    def reply(self, asked, whole):
        server, body = self.server, json.dumps(whole)
        server.calls.append((time.monotonic(), self.headers["User-Agent"]))
        fault = server.faults.pop(0) if server.faults else None
        status, wait, body = fault(body) if fault else (200, None, body)
        server.answered.update([] if fault else asked)
        self.send_response(status)
        if wait is not None:
            self.send_header("Retry-After", str(wait))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def wikidata(graph, wikkg, tmp_path):
    records = [json.dumps({"id": id, "text": text}) for id, text in DOCUMENTS.items()]
    (tmp_path / "a.jsonl").write_text("\n".join(records))
    wikkg("index", "a.jsonl")
    with ThreadingHTTPServer(("127.0.0.1", 0), Wikidata) as server:
        server.lines, server.bearers = graph
        server.calls, server.faults, server.answered = [], [], Counter()
        base = f"http://127.0.0.1:{server.server_port}"
        settings = {
            "wikidata_api_url": f"{base}/w/api.php",
            "wikidata_sparql_url": f"{base}/sparql",
        }
        server.fetch = lambda *flags, status=0: wikkg(
            "kg", "fetch", *flags, status=status, **settings
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


CONTACT = "--contact", "ops@example.com"


def test_nothing_is_sent_in_a_dry_run_or_without_a_contact(wikidata):
    shown = wikidata.fetch("--dry-run")
    assert shown.stdout == "2\tGeorge Orwell\n1\tO'Neil & Sons\n1\tRhine\n1\tZzyzxo Quill\n"
    assert "4 names" in shown.stderr
    assert "about 0:00:" in shown.stderr
    assert "--contact" in wikidata.fetch(status=2).stderr
    assert wikidata.calls == []


def test_names_and_their_neighbours_are_fetched_once(wikidata, wikkg):
    first = wikidata.fetch(*CONTACT, "--limit", "1")
    assert first.stderr.startswith("This sends 1 name from the documents")
    assert [name for name in wikidata.answered if name[0] != "Q"] == ["George Orwell"]
    assert "2 of 4 names" in wikidata.fetch(*CONTACT).stdout
    calls = len(wikidata.calls)
    wikidata.fetch(*CONTACT)
    assert (len(wikidata.calls), max(wikidata.answered.values())) == (calls, 1)
    assert all(re.match(r"WikKG/\S+ \(ops@example.com\)", agent) for _, agent in wikidata.calls)
    assert {"Q3335", "Q5"} <= wikidata.answered.keys()
    reply = json.loads(wikkg("search", "Who met Eric Blair?", "--no-nli", "--json").stdout)
    assert "George Orwell" in [
        expansion["text"] for expansion in reply["expansions"] if expansion["kept"]
    ]


def test_it_waits_when_told_stores_nothing_partial_and_resumes(wikidata, wikkg, shared):
    lagged = (shared / "data/wikidata/samples/api/error-maxlag-full.json").read_text()
    wikidata.faults += [
        lambda body: (429, 2, ""),
        lambda body: (200, 0, body[: len(body) // 2]),
        None,
        lambda body: (200, 1, lagged),
        lambda body: (429, 86_400, ""),
    ]
    assert "Wait 86,400 s" in wikidata.fetch(*CONTACT, status=1).stderr
    times = [when for when, _ in wikidata.calls]
    assert (len(times), times[1] - times[0] >= 2, times[4] - times[3] >= 1) == (5, True, True)
    assert wikkg("kg", "show").stdout.startswith("0 items")

    wikidata.faults.append(lambda body: (403, None, ""))
    assert "HTTP 403" in wikidata.fetch(*CONTACT, status=1).stderr
    assert len(wikidata.calls) == 6
    assert "2 of 4 names" in wikidata.fetch(*CONTACT).stdout
    assert max(wikidata.answered.values()) == 1


def test_a_merged_item_is_stored_as_the_one_that_it_leads_to(wikidata, wikkg, shared):
    merged = (shared / "data/wikidata/samples/api/wbgetentities-Q32063953.json").read_text()
    wikidata.lines, wikidata.bearers = {"Q32063953": ""}, {"Rhine": ["Q32063953"]}
    wikidata.lines["Q32063953"] = json.dumps(json.loads(merged)["entities"]["Q32063953"])
    wikidata.fetch(*CONTACT)
    assert "Q1040 Karlsruhe" in wikkg("link", "Where is Karlsruhe?").stdout
