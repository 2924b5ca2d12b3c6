"""Asks Wikidata's SPARQL endpoint and API: one request at a time, waiting whenever told to."""

import json
import re
import time
from collections.abc import Callable, Sequence
from importlib import metadata
from typing import Any, TypeVar

import httpx

from wikkg.errors import FailedPrecondition, InvalidArgument, Unavailable
from wikkg.v1.kg_pb2 import Item
from wikkg_cli.terminal import notice
from wikkg_kg.entities import read_item
from wikkg_runtime.rpc.retry_after import retry_after
from wikkg_runtime.settings import Settings

Parsed = TypeVar("Parsed")

# The API's limit on ids. That many names also stay far below a query's 60 s, as a rule.
AT_ONCE = 50
_SENSES_PER_NAME = 5
_ATTEMPTS = 6
# Lag and rate limits pass, but can take a long time to. This bounds the waiting for one request.
_PATIENCE_SECONDS, _LONGEST_BACKOFF_SECONDS = 7200, 120
# Wikimedia's robot policy: under five requests a second, and a rest after a slow one.
_PAUSE_SECONDS, _SLOW_SECONDS, _PAUSE_AFTER_SLOW_SECONDS = 0.2, 1, 5
# Blazegraph knows these prefixes unasked, but QLever does not.
_QUERY = """PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
PREFIX skos: <http://www.w3.org/2004/02/skos/core#>
PREFIX wikibase: <http://wikiba.se/ontology#>
SELECT ?name ?item ?sitelinks WHERE {{
  VALUES ?name {{ {names} }}
  ?item rdfs:label|skos:altLabel ?name; wikibase:sitelinks ?sitelinks.
}}"""
# Blazegraph appends the first to whatever it has sent. QLever sends the second, with HTTP 429.
_TIMED_OUT = re.compile(r"\.TimeoutException\b|Operation timed out")
_RESUME = "Run the command again later: it goes on from here."


class _Busy(Exception):
    """The service is well, and asks us to wait."""


class _TooMuch(Exception):
    """The service could not answer all of a batch."""


class Wikidata:
    def __init__(self, settings: Settings) -> None:
        contact = " ".join(settings.wikidata_contact.split())
        if not (contact.isascii() and re.search(r"\S@\S|https?://\S", contact)):
            raise InvalidArgument(
                "Wikidata asks that a tool say whom to contact. Give your email address or a URL, "
                "with --contact or the setting wikidata_contact."
            )
        agent = f"WikKG/{metadata.version('wikkg')} ({contact}) httpx/{httpx.__version__}"
        self._settings, self._rested_at = settings, 0.0
        self._http = httpx.Client(headers={"User-Agent": agent}, timeout=90)

    def close(self) -> None:
        self._http.close()

    def bearers(self, names: Sequence[str]) -> dict[str, list[str]]:
        """Return the QIDs of each name's best known items, by their label or an alias."""
        return _halving(self._bearers, names)

    def items(self, ids: Sequence[str]) -> dict[str, Item | None]:
        """A deleted item is None, and a merged one is the item that it now leads to."""
        return _halving(self._items, ids)

    def _bearers(self, names: Sequence[str]) -> dict[str, list[str]]:
        # JSON's escapes are SPARQL's too, so a name stays a string whatever it holds.
        quoted = [json.dumps(name, ensure_ascii=False) for name in names]
        query = _QUERY.format(names=" ".join(f"{literal}@en {literal}@mul" for literal in quoted))

        def parse(reply: Any) -> dict[str, list[str]]:
            found: dict[str, dict[str, int]] = {name: {} for name in names}
            for row in reply["results"]["bindings"]:
                if qid := re.search(r"/entity/(Q[1-9]\d*)$", row["item"]["value"]):
                    found[row["name"]["value"]][qid[1]] = int(row["sitelinks"]["value"])
            return {
                name: sorted(links, key=lambda id: (-links[id], int(id[1:])))[:_SENSES_PER_NAME]
                for name, links in found.items()
            }

        url, accept = self._settings.wikidata_sparql_url, "application/sparql-results+json"
        request = self._http.build_request(
            "POST", url, data={"query": query}, headers={"Accept": accept}
        )
        return self._ask(request, parse)

    def _items(self, ids: Sequence[str]) -> dict[str, Item | None]:
        parameters = {
            "action": "wbgetentities",
            "ids": "|".join(ids),
            "props": "info|labels|aliases|descriptions|claims|sitelinks",
            "languages": "en|mul",
            "format": "json",
            "maxlag": "5",
        }

        def parse(reply: Any) -> dict[str, Item | None]:
            error = reply.get("error", {})
            if error.get("code") == "no-such-entity" and error.get("id") in ids:
                rest = [id for id in ids if id != error["id"]]
                return {error["id"]: None} | (self.items(rest) if rest else {})
            if error.get("code") in ("maxlag", "ratelimited"):
                raise _Busy("is busy")
            if error:
                raise FailedPrecondition(f"Wikidata refused a request: {error.get('info')}")
            # In a reply that was cut short, even an entity that is there may lack its statements.
            if "truncated" in str(reply.get("warnings")):
                raise _TooMuch
            found = {
                entity.get("redirects", {}).get("from", key): read_item(entity)
                for key, entity in reply["entities"].items()
            }
            if not found.keys() >= set(ids):  # a deleted item would be listed, as missing
                raise _TooMuch
            return {id: found[id] for id in ids}

        url = self._settings.wikidata_api_url
        return self._ask(self._http.build_request("GET", url, params=parameters), parse)

    def _ask(self, request: httpx.Request, parse: Callable[[Any], Parsed]) -> Parsed:
        host, tries, failures, waited = request.url.host, 0, 0, 0.0
        while True:
            wait = min(5.0 * 2**tries, _LONGEST_BACKOFF_SECONDS)
            try:
                response = self._send(request)
                wait = retry_after(response.headers, wait)
                return parse(_content(response))
            except _Busy as reason:
                trouble = str(reason)
            except httpx.ReadTimeout:
                raise _TooMuch from None
            except httpx.HTTPStatusError as error:
                trouble, failures = f"answered with HTTP {error.response.status_code}", failures + 1
            except httpx.HTTPError:
                trouble, failures = "cannot be reached", failures + _ATTEMPTS // 2
            except (ValueError, KeyError, TypeError, AttributeError):
                trouble, failures = "sent a broken reply", failures + 1
            tries, waited = tries + 1, waited + max(wait, 1)
            if failures >= _ATTEMPTS or waited > _PATIENCE_SECONDS:
                raise Unavailable(f"{host} {trouble}. Wait {wait:,.0f} s at least. {_RESUME}")
            notice(f"{host} {trouble}. Waiting {wait:,.0f} s.")
            time.sleep(wait)

    def _send(self, request: httpx.Request) -> httpx.Response:
        time.sleep(max(0, self._rested_at - time.monotonic()))
        began = time.monotonic()
        try:
            return self._http.send(request)
        finally:
            ended = time.monotonic()
            slow = ended - began > _SLOW_SECONDS
            self._rested_at = ended + (_PAUSE_AFTER_SLOW_SECONDS if slow else _PAUSE_SECONDS)


def _content(response: httpx.Response) -> Any:
    whole = response.is_success and response.text.rstrip().endswith("}")
    if response.status_code == 504 or (not whole and _TIMED_OUT.search(response.text)):
        raise _TooMuch
    if response.status_code == 429:
        raise _Busy("answered with HTTP 429")
    if not (response.is_success or response.is_server_error):
        raise FailedPrecondition(
            f"{response.url.host} refused with HTTP {response.status_code}. Check "
            "wikidata_contact and the wikidata_*_url settings before you try again."
        )
    return response.raise_for_status().json()


def _halving(
    ask: Callable[[Sequence[str]], dict[str, Parsed]], keys: Sequence[str]
) -> dict[str, Parsed]:
    try:
        return ask(keys)
    except _TooMuch:
        if not (half := len(keys) // 2):
            raise Unavailable(f"Wikidata gave no whole answer for {keys[0]!r}. {_RESUME}") from None
        return _halving(ask, keys[:half]) | _halving(ask, keys[half:])
