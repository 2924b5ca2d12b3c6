"""Requests to OpenSearch. It reports many failures inside a 200, and each one is raised here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import opensearchpy
import orjson

from wikkg.errors import (
    DeadlineExceeded,
    FailedPrecondition,
    ResourceExhausted,
    Unavailable,
    WikKGError,
)
from wikkg_retriever.stores.protocols import Stale
from wikkg_runtime.observability.telemetry import stage, trace_headers, trace_id
from wikkg_runtime.rpc import deadlines
from wikkg_runtime.settings import Settings, revealed

Json = dict[str, Any]
# A bulk request's line, and the document that follows it, if any.
Action = tuple[Json, Json | None]

CONFLICT = 409
_TIMEOUT_SECONDS = 120
_BULK_BYTES = 8_000_000
_SEARCHES_AT_ONCE = 200
_CONNECTIONS = 32


class IndexMissing(Stale):
    """A reindex or a drop has just removed an index. If it lasts, something else did."""


class Cluster:
    def __init__(self, url: str, settings: Settings) -> None:
        hosts, password = url.replace(" ", "").split(","), revealed(settings.opensearch_password)
        self._where = f"OpenSearch at {url}"
        try:
            self._transport = opensearchpy.OpenSearch(
                hosts,
                http_auth=(settings.opensearch_user, password) if password else None,
                ca_certs=settings.opensearch_ca and str(settings.opensearch_ca),
                pool_maxsize=_CONNECTIONS,
                max_retries=len(hosts),
                dead_timeout=5,
                timeout_cutoff=1,
            ).transport
        except opensearchpy.ImproperlyConfigured as error:
            raise FailedPrecondition(f"Cannot use {self._where}: {error}") from None

    def close(self) -> None:
        self._transport.close()

    def request(
        self,
        operation: str,
        target: str,
        body: Json | bytes | None = None,
        *,
        allow: Sequence[int] = (),
        **parameters: object,
    ) -> Json:
        """Send a request such as "GET /index". A status in `allow` is no failure."""
        (verb, path), left = target.split(" "), deadlines.remaining()
        if left == 0:
            raise DeadlineExceeded(f"No time was left to ask {self._where}.")
        with stage(f"opensearch {operation}", {"db.system.name": "opensearch"}):
            # The opaque id shows in its slow log and its task list.
            headers = trace_headers() | {"x-opaque-id": trace_id() or "wikkg"}
            if isinstance(body, bytes):
                headers["content-type"] = "application/x-ndjson"
            try:
                reply: Json = self._transport.perform_request(
                    verb,
                    path,
                    params={name: str(value).lower() for name, value in parameters.items()},
                    body=orjson.dumps(body) if isinstance(body, dict) else body,
                    headers=headers,
                    timeout=left or _TIMEOUT_SECONDS,
                    ignore=allow,
                )
            except opensearchpy.ConnectionTimeout:
                raise DeadlineExceeded(f"{self._where} did not reply in time.") from None
            except opensearchpy.SSLError:
                raise Unavailable(f"{self._where} failed TLS. Check opensearch_ca.") from None
            except opensearchpy.ConnectionError:
                raise Unavailable(f"{self._where} cannot be reached. Check that it runs.") from None
            except opensearchpy.TransportError as error:
                cause = error.info.get("error") if isinstance(error.info, dict) else None
                raise self.failure(cause, int(error.status_code)) from None
        return reply

    def search(self, searches: Sequence[Json], index: str | None = None) -> list[Json]:
        """Run searches side by side, on an index or else on the point in time that each names."""
        header = orjson.dumps({"index": index} if index else {})
        replies: list[Json] = []
        for first in range(0, len(searches), _SEARCHES_AT_ONCE):
            batch = map(orjson.dumps, searches[first : first + _SEARCHES_AT_ONCE])
            body = b"".join(b"%s\n%s\n" % (header, search) for search in batch)
            replies += self.request("search", "POST /_msearch", body)["responses"]
        for reply in replies:
            if "error" in reply:
                raise self.failure(reply["error"], reply["status"])
            self.check_shards(reply)
        return replies

    def check_shards(self, reply: Json) -> None:
        shards = reply["_shards"]
        if reply.get("timed_out") or shards["successful"] < shards["total"]:
            kinds = _kinds(shards.get("failures")) or "unavailable"
            raise Stale(
                f"{self._where} answered from only {shards['successful']} of {shards['total']} "
                f"shards ({kinds}). Check the cluster's health."
            )

    def bulk(self, alias: str, actions: Iterable[Action], *, refresh: bool = False) -> list[Json]:
        """Write durably, and return each action's result. Only a conflict is left to the caller."""
        results: list[Json] = []
        for body in _bodies(actions):
            # Without require_alias, a write to an index that has just gone would create it anew.
            target = f"POST /{alias}/_bulk"
            reply = self.request("bulk", target, body, require_alias=True, refresh=refresh)
            results += [result for item in reply["items"] for result in item.values()]
        if failed := [
            result for result in results if "error" in result and result["status"] != CONFLICT
        ]:
            share = f"{len(failed)} of {len(results)} writes"
            raise self.failure(failed[0]["error"], failed[0]["status"], share)
        return results

    def failure(self, error: object, status: int, what: str = "a request") -> WikKGError:
        kinds = _kinds(error) or f"HTTP {status}"
        refused = f"{self._where} refused {what} ({kinds})."
        if "index_not_found" in kinds:
            return IndexMissing(f"{refused} If the index was deleted, drop the collection.")
        if status in (401, 403) and "cluster_block" not in kinds:
            return FailedPrecondition(f"{refused} Check opensearch_user and opensearch_password.")
        if status in (403, 413, 429):
            return ResourceExhausted(f"{refused} Check its disk, its load and its index blocks.")
        if status >= 500 or "search_context_missing" in kinds:
            return Stale(f"{refused} Check the cluster's health.")
        return WikKGError(f"{refused} See its log.")


def _kinds(error: object) -> str:
    """List the types in an error. Its reasons can quote a query or a document, so they stay out."""

    def walk(part: object) -> Iterator[str]:
        if isinstance(part, Mapping):
            if isinstance(part.get("type"), str):
                yield part["type"]
            part = list(part.values())
        for inner in part if isinstance(part, list) else ():
            yield from walk(inner)

    return ", ".join(dict.fromkeys(walk(error)))


def _bodies(actions: Iterable[Action]) -> Iterator[bytes]:
    body = bytearray()
    for action in actions:
        for line in filter(None, action):
            body += orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)
        if len(body) >= _BULK_BYTES:
            yield bytes(body)
            body.clear()
    if body:
        yield bytes(body)
