"""Asks Wikidata's SPARQL endpoint and API: one request at a time, waiting whenever told to."""

import json
import re
import time
from collections.abc import Callable, Sequence
from email.utils import parsedate_to_datetime
from importlib import metadata
from typing import Any, TypeVar

import httpx

from wikkg.errors import FailedPrecondition, InvalidArgument, Unavailable
from wikkg.v1.kg_pb2 import Item
from wikkg_cli.terminal import notice
from wikkg_kg.entities import read_item
from wikkg_runtime.settings import Settings

Parsed = TypeVar("Parsed")

# The API's limit on ids. That many names also stay far below a query's 60 s.
AT_ONCE = 50
_SENSES_PER_NAME = 5
_ATTEMPTS, _LONGEST_WAIT_SECONDS = 6, 900
_QUERY = """SELECT ?name ?item ?sitelinks WHERE {{
  VALUES ?name {{ {names} }}
  ?item rdfs:label|skos:altLabel ?name; wikibase:sitelinks ?sitelinks.
}}"""
_RESUME = "Run the command again later: it goes on from here."


class _TryAgain(Exception):
    pass


class Wikidata:
    def __init__(self, settings: Settings) -> None:
        contact = " ".join(settings.wikidata_contact.split())
        if not (contact.isascii() and re.search(r"\S@\S|https?://\S", contact)):
            raise InvalidArgument(
                "Wikidata asks that a tool say whom to contact. Give your email address or a URL, "
                "with --contact or the setting wikidata_contact."
            )
        agent = f"WikKG/{metadata.version('wikkg')} ({contact}) httpx/{httpx.__version__}"
        self._settings = settings
        self._http = httpx.Client(headers={"User-Agent": agent}, timeout=90)

    def close(self) -> None:
        self._http.close()

    def bearers(self, names: Sequence[str]) -> dict[str, list[str]]:
        """Return the QIDs of each name's best known items, by their label or an alias."""
        # JSON's escapes are SPARQL's too, so a name stays a string whatever it holds.
        quoted = [json.dumps(name, ensure_ascii=False) for name in names]
        query = _QUERY.format(names=" ".join(f"{each}@en {each}@mul" for each in quoted))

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

    def items(self, ids: Sequence[str]) -> dict[str, Item | None]:
        """A deleted item is None, and a merged one is the item that it now leads to."""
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
                raise _TryAgain("is busy")
            if error:
                raise FailedPrecondition(f"Wikidata refused a request: {error.get('info')}")
            found = {
                entity.get("redirects", {}).get("from", key): read_item(entity)
                for key, entity in reply["entities"].items()
            }
            return {id: found.get(id) for id in ids}

        url = self._settings.wikidata_api_url
        return self._ask(self._http.build_request("GET", url, params=parameters), parse)

    def _ask(self, request: httpx.Request, parse: Callable[[Any], Parsed]) -> Parsed:
        host, attempt = request.url.host, 0
        while True:
            wait = 5.0 * 2**attempt
            try:
                response = self._http.send(request)
                wait = _retry_after(response, wait)
                if response.status_code == 429 or response.is_server_error:
                    raise _TryAgain(f"answered with HTTP {response.status_code}")
                if not response.is_success:
                    raise FailedPrecondition(
                        f"{host} refused with HTTP {response.status_code}. Check wikidata_contact "
                        "and the wikidata_*_url settings before you try again."
                    )
                return parse(response.json())
            except _TryAgain as reason:
                trouble = str(reason)
            except httpx.HTTPError:
                trouble, attempt = "cannot be reached", attempt + _ATTEMPTS // 2 - 1
            except (ValueError, KeyError, TypeError, AttributeError):
                trouble = "sent a broken reply"
            if (attempt := attempt + 1) >= _ATTEMPTS or wait > _LONGEST_WAIT_SECONDS:
                raise Unavailable(f"{host} {trouble}. Wait {wait:,.0f} s at least. {_RESUME}")
            notice(f"{host} {trouble}. Waiting {wait:,.0f} s.")
            time.sleep(wait)


def _retry_after(response: httpx.Response, default: float) -> float:
    """The header has either seconds or a date."""
    if not (told := response.headers.get("retry-after")):
        return default
    seconds = int(told) if told.isdigit() else parsedate_to_datetime(told).timestamp() - time.time()
    return max(0, seconds)
