"""Lists documents. Their metadata can be filtered only on their passages, not on their records."""

import re
from collections.abc import Iterator
from itertools import islice

from wikkg_retriever.records import Selection
from wikkg_retriever.stores.opensearch.cluster import Json
from wikkg_retriever.stores.opensearch.filters import passing
from wikkg_retriever.stores.opensearch.point_in_time import LIVE_RECORDS, PAGE, PointInTime

FIRST_PASSAGES = {"term": {"ordinal": 0}}


def selected(
    point_in_time: PointInTime, selection: Selection, after: str, expected: int
) -> Iterator[Json]:
    """Yield records in the order of their ids, fetching about as many as are expected at a time."""
    options = {"search_after": [after], "size": min(expected, PAGE)}
    if not selection.filters:
        origin = [{"term": {"origin": selection.origin}}] if selection.origin else []
        query = {"bool": {"filter": [LIVE_RECORDS, *origin, *_by_id("id", selection)]}}
        yield from (hit["_source"] for hit in point_in_time.scan(query, ["id"], **options))
        return
    clauses = [FIRST_PASSAGES, *point_in_time.live, *map(passing, selection.filters)]
    query = {"bool": {"filter": [*clauses, *_by_id("document", selection)]}}
    hits = point_in_time.scan(query, ["document"], _source=False, **options)
    while ids := [hit["sort"][0] for hit in islice(hits, min(expected, PAGE))]:
        records = point_in_time.records(ids).values()
        yield from (it for it in records if selection.origin in ("", it["origin"]))


def _by_id(field: str, selection: Selection) -> Iterator[Json]:
    if selection.ids:
        yield {"terms": {field: list(selection.ids)}}
    if selection.id_contains:
        literal = re.sub(r"[*?\\]", r"\\\g<0>", selection.id_contains)
        yield {"wildcard": {field: {"value": f"*{literal}*", "case_insensitive": True}}}
