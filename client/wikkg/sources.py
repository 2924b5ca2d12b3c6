"""Says where a hit or a citation is from, for people and for other programs."""

from typing import Any

from wikkg.v1.collection_pb2 import Location
from wikkg.v1.generator_pb2 import Citation
from wikkg.v1.retriever_pb2 import Hit

_PLACE = ("part", "page", "sheet", "heading", "row")


def name_of(passage: Hit | Citation) -> str:
    """Return its document's id, after its collection's name if several were searched."""
    return f"{passage.collection}: " * bool(passage.collection) + passage.document_id


def place_of(where: Citation | Location) -> str:
    """Return where in its document something stands, to follow the document's id."""
    is_said = where.heading in (where.sheet, where.part.rpartition(" › ")[2])
    parts = [
        where.part,
        f"page {where.page}" * bool(where.page),
        f"sheet “{where.sheet}”" * bool(where.sheet),
        f"“{where.heading}”" * (not is_said and bool(where.heading)),
        f"row {where.row}" * bool(where.row),
    ]
    return "".join(f", {part}" for part in parts if part)


def source_of(passage: Hit | Citation) -> dict[str, Any]:
    """Return those of its ids, title and place that it has."""
    where = passage.place if isinstance(passage, Hit) else passage
    source = {
        name: getattr(passage, name)
        for name in ("collection", "document_id", "passage_id", "title")
    }
    source |= {name: getattr(where, name) for name in _PLACE}
    return {name: value for name, value in source.items() if value}
