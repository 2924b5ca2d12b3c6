"""How Wikidata's services fail, as their documentation has it, on a clock that only counts."""

import json
import re
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import parse_qs

import httpx
import pytest

from wikkg.errors import Unavailable
from wikkg_cli.graph.fetch import _Ledger
from wikkg_cli.graph.wikidata import Wikidata
from wikkg_runtime.settings import Settings
from wikkg_runtime.storage.cache import Cache

IDS = ["Q1", "Q2", "Q3"]


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    clock.monotonic = lambda: clock.now
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr("wikkg_cli.graph.wikidata.time", clock)
    return clock


def wikidata(answer):
    made = Wikidata(Settings(wikidata_contact="ops@example.com"))
    made._http = httpx.Client(transport=httpx.MockTransport(answer))
    return made


def entities(request, most=None, **more):
    ids = request.url.params["ids"].split("|")[:most]
    found = {id: {"type": "item", "id": id, "labels": {"en": {"value": id}}} for id in ids}
    return httpx.Response(200, json={"entities": found, **more})


def labels(items):
    return [item.label for item in items.values()]


@pytest.mark.parametrize("warned", [True, False])
def test_items_that_a_reply_has_no_room_for_are_asked_for_again(clock, warned):
    def answer(request):
        if "|" not in request.url.params["ids"] or not warned:
            return entities(request, most=1)
        hollow = {id: {"type": "item", "id": id} for id in IDS}
        warnings = {"result": {"*": "This result was truncated."}}
        return httpx.Response(200, json={"entities": hollow, "warnings": warnings})

    assert labels(wikidata(answer).items(IDS)) == IDS


def test_an_item_that_is_never_sent_is_not_taken_for_deleted(clock):
    with pytest.raises(Unavailable, match="no whole answer for 'Q1'"):
        wikidata(lambda request: entities(request, most=0)).items(IDS)


def test_an_item_that_was_recorded_as_empty_is_asked_for_again(tmp_path):
    with closing(Cache(tmp_path / "wikidata.sqlite", 1)) as kept:
        kept.put({("site", kind, "Q1"): b"" for kind in ("item", "name")})
        ledger = _Ledger(kept, "site")
        assert [ledger.unknown(kind, ["Q1"]) for kind in ("item", "name")] == [["Q1"], []]


@pytest.mark.parametrize(
    ("status", "wait", "body"), [(200, 5, {"error": {"code": "maxlag"}}), (429, 1000, {})]
)
def test_half_an_hour_of_being_busy_is_waited_out(clock, status, wait, body):
    def answer(request):
        busy = httpx.Response(status, headers={"Retry-After": str(wait)}, json=body)
        return busy if clock.now < 1800 else entities(request)

    assert labels(wikidata(answer).items(IDS)) == IDS
    assert 1800 <= clock.now < 1801 + wait


def test_a_service_that_stays_busy_is_left_in_the_end(clock):
    with pytest.raises(Unavailable, match="is busy"):
        wikidata(lambda _: httpx.Response(200, json={"error": {"code": "maxlag"}})).items(IDS)


def test_requests_are_spaced_and_more_so_after_a_slow_reply(clock):
    began, durations = [], [0, 1.5, 0]

    def answer(request):
        began.append(clock.now)
        clock.sleep(durations.pop(0))
        return entities(request)

    asking = wikidata(answer)
    for id in IDS:
        asking.items([id])
    assert began == pytest.approx([0, 0.2, 0.2 + 1.5 + 5])


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (500, "java.util.concurrent.TimeoutException"),
        (200, '{"results": {"bindings": [SPARQL-QUERY java.util.concurrent.TimeoutException'),
        (429, json.dumps({"exception": "Operation timed out."})),
        (504, ""),
    ],
)
def test_a_query_that_times_out_is_split_and_declares_its_prefixes(clock, status, body):
    def answer(request):
        (query,) = parse_qs(request.content.decode())["query"]
        assert set(re.findall(r"(\w+):[a-z]", query)) == set(re.findall(r"PREFIX (\w+):", query))
        name, *others = re.findall(r'"(\w+)"@en', query)
        cells = {"name": name, "item": f"http://www.wikidata.org/entity/{name}", "sitelinks": "1"}
        row = {key: {"value": value} for key, value in cells.items()}
        whole = httpx.Response(200, json={"results": {"bindings": [row]}})
        return httpx.Response(status, text=body) if others else whole

    assert wikidata(answer).bearers(IDS) == {id: [id] for id in IDS}
