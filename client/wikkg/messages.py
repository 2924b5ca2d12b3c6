"""Builds requests from Python values, for the sync and the async client alike."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar

from google.protobuf import json_format
from google.protobuf.message import Message

from wikkg.errors import InvalidArgument
from wikkg.v1.collection_pb2 import Document, EncodedPart, Encoders, Filter, ImportDocumentsRequest
from wikkg.v1.gateway_pb2 import Answerer, AskRequest, FilePart, IngestRequest, SearchRequest
from wikkg.v1.linker_pb2 import Pipeline
from wikkg.v1.retriever_pb2 import Channel

DEFAULT_COLLECTION = "default"

_BATCH_DOCUMENTS = 256
_BATCH_BYTES = 1_000_000
_BOUNDS = {">": "gt", ">=": "gte", "<": "lt", "<=": "lte"}

Answerers = Literal["auto", "reader", "delft"]
Scalar = str | int | float | bool
Request = TypeVar("Request", SearchRequest, AskRequest)


@dataclass(frozen=True)
class Range:
    """Bounds on a metadata value: numbers, or text such as ISO dates."""

    gt: str | float | None = None
    gte: str | float | None = None
    lt: str | float | None = None
    lte: str | float | None = None


Condition = Scalar | Sequence[Scalar] | Range
Filters = Mapping[str, Condition] | Sequence[Filter]


class SearchOptions(TypedDict, total=False):
    """What `search` and `ask` both take. The proto's SearchRequest describes each."""

    # One name, or several.
    collection: str | Sequence[str]
    top_k: int
    filters: Filters
    channels: Sequence[Literal["colbert", "dense", "splade", "bm25"]]
    pipeline: Literal["default", "paper", "rag", "hyde", "replug"]
    expand: bool
    nli: bool
    hop: bool
    collapse: bool
    senses: Sequence[str]
    document_ids: Sequence[str]
    # Earlier turns, oldest first, each a role ("user" or "assistant") and a text.
    history: Sequence[tuple[str, str]]
    # These four are the proto's Tuning.
    depth: int
    weights: Mapping[Literal["colbert", "dense", "splade", "bm25"], float]
    stages: Sequence[Literal["rerank", "hops"]]
    rerank_depth: int


def document(
    id: str,
    text: str,
    *,
    title: str = "",
    metadata: Mapping[str, Any] | None = None,
    origin: str = "",
) -> Document:
    """Make a document to ingest. Metadata is anything that JSON can hold."""
    made = Document(id=id, title=title, text=text, origin=origin)
    made.metadata.update(metadata or {})
    return made


@dataclass(frozen=True)
class File:
    """A file to ingest, and the id, metadata and origin that its document is to have."""

    path: Path
    document: Document


def file(
    path: str | os.PathLike[str],
    *,
    id: str = "",
    title: str = "",
    metadata: Mapping[str, Any] | None = None,
    origin: str = "",
) -> File:
    """Name a file to ingest, which the gateway converts. Its id is by default the path as given."""
    described = document(id or os.fspath(path), "", title=title, metadata=metadata, origin=origin)
    return File(Path(path), described)


def to_dict(message: Message) -> dict[str, Any]:
    """Return a message as protobuf JSON, with the proto's own names and default values."""
    return json_format.MessageToDict(
        message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )


def make_filter(key: str, condition: Condition) -> Filter:
    """Make a filter from one value, a list of values of which any will do, or a Range."""
    if isinstance(condition, Range):
        fields = {name: bound for name, bound in asdict(condition).items() if bound is not None}
    else:
        fields = {"any_of": [condition] if isinstance(condition, Scalar) else list(condition)}
    return json_format.ParseDict(fields, Filter(key=key))


def parse_filters(expressions: Sequence[str]) -> list[Filter]:
    """Read KEY=VALUE and KEY>=VALUE and the like. Several values for one key mean any of them."""
    filters: list[Filter] = []
    equal: dict[str, list[str]] = {}
    for expression in expressions:
        match = re.fullmatch(r"\s*([^=<>!]+?)\s*(>=|<=|=|>|<)\s*(.*)", expression, re.DOTALL)
        if not match:
            raise InvalidArgument(
                f"Cannot read the filter {expression!r}. Write KEY=VALUE, or use <, <=, > or >=."
            )
        key, operator, value = match.groups()
        if operator == "=":
            equal.setdefault(key, []).append(value)
        else:
            filters.append(make_filter(key, Range(**{_BOUNDS[operator]: value})))
    return filters + [make_filter(key, values) for key, values in equal.items()]


def make_filters(filters: Filters) -> list[Filter]:
    if isinstance(filters, Mapping):
        return [make_filter(key, condition) for key, condition in filters.items()]
    return list(filters)


def with_options(request: Request, options: SearchOptions) -> Request:
    if unknown := options.keys() - SearchOptions.__optional_keys__:
        raise TypeError(f"Unknown option {min(unknown)!r}")
    named = options.get("collection", DEFAULT_COLLECTION)
    request.collection, *others = [named] if isinstance(named, str) else named or [""]
    request.other_collections.extend(others)
    if "top_k" in options:
        request.top_k = _count("top_k", options["top_k"])
    if "depth" in options:
        request.tuning.depth = _count("depth", options["depth"])
    if "rerank_depth" in options:
        request.tuning.rerank_depth = _count("rerank_depth", options["rerank_depth"])
    for name, weight in options.get("weights", {}).items():
        request.tuning.weights.add(channel=member(Channel, name), weight=weight)
    for stage in options.get("stages", ()):
        request.tuning.stages.append(stage)
    request.filters.extend(make_filters(options.get("filters", ())))
    request.channels.extend(member(Channel, name) for name in options.get("channels", ()))
    request.pipeline = member(Pipeline, options.get("pipeline", "default"))
    request.no_expand = not options.get("expand", True)
    request.no_nli = not options.get("nli", True)
    request.no_hop = not options.get("hop", True)
    request.no_collapse = not options.get("collapse", True)
    request.senses.extend(options.get("senses", ()))
    request.document_ids.extend(options.get("document_ids", ()))
    for role, text in options.get("history", ()):
        request.history.add(role=role, text=text)
    return request


def _count(name: str, value: int) -> int:
    """Protobuf's own refusal of a number that does not fit would not say whose it is."""
    if not 0 < value < 2**32:
        raise InvalidArgument(f"{name} must be at least 1, and within the server's limit.")
    return value


def ask_request(
    question: str, always_answer: bool, answerer: Answerers, options: SearchOptions
) -> AskRequest:
    request = AskRequest(question=question, always_answer=always_answer)
    request.answerer = member(Answerer, answerer)
    return with_options(request, options)


def member(enum: type[Answerer] | type[Channel] | type[Pipeline], name: str) -> Any:
    members = {key.partition("_")[2].lower(): number for key, number in enum.items() if number}
    if name not in members:
        kind = enum.DESCRIPTOR.name.lower()
        raise InvalidArgument(f"There is no {kind} {name!r}. Choose from {', '.join(members)}.")
    return members[name]


def import_request(
    name: str, encoders: Encoders, replace: bool, part: EncodedPart | None = None
) -> ImportDocumentsRequest:
    return ImportDocumentsRequest(collection=name, encoders=encoders, replace=replace, part=part)


class Batcher:
    """Gathers documents and files into ingest requests of a modest size, in their order."""

    def __init__(self, collection: str, replace: bool, wait: bool) -> None:
        self._collection, self._replace, self._wait = collection, replace, wait
        self._request, self._bytes = self._empty(), 0

    def add(self, item: Document | File) -> Iterator[IngestRequest]:
        if isinstance(item, File):
            for part in _parts(item):
                self._request.files.append(part)
                yield from self._if_full(part.ByteSize())
        else:
            if self._request.files:  # within a request, they would come after it
                yield self.flush()
            self._request.documents.append(item)
            yield from self._if_full(item.ByteSize())

    def flush(self) -> IngestRequest:
        full, self._request, self._bytes = self._request, self._empty(), 0
        return full

    def _empty(self) -> IngestRequest:
        return IngestRequest(
            collection=self._collection, replace=self._replace, no_wait=not self._wait
        )

    def _if_full(self, added: int) -> Iterator[IngestRequest]:
        self._bytes += added
        held = len(self._request.documents) + len(self._request.files)
        if held >= _BATCH_DOCUMENTS or self._bytes >= _BATCH_BYTES:
            yield self.flush()


def _parts(item: File) -> Iterator[FilePart]:
    name = os.fsencode(item.path.name).decode(errors="backslashreplace")
    with item.path.open("rb") as content:
        part = FilePart(document=item.document, name=name, content=content.read(_BATCH_BYTES))
        while more := content.read(_BATCH_BYTES):
            part.continued = True
            yield part
            part = FilePart(content=more)
        yield part
