"""Reads the documents of JSON Lines files, BEIR folders, and folders of text and Markdown."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol

from wikkg import document
from wikkg.errors import InvalidArgument, NotFound
from wikkg.v1.collection_pb2 import Document
from wikkg_cli.files import Unreadable, content_suffix, decode, parse_record, text_lines
from wikkg_gateway.limits import check_text_size
from wikkg_runtime.settings import Settings

_TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown")
_RECORD_SUFFIXES = (".jsonl", ".ndjson")
_HEADING = re.compile(r"\A\s*(?:---\n.*?\n---\s*)?# +([^\n]{1,300}?)[ #]*(?:\n|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Entry:
    """A document, or why there is none. `id` is empty if not even that could be read."""

    place: str
    id: str = ""
    document: Document | None = None
    problem: str = ""


class Source(Protocol):
    """One input. Its documents are those with its origin whose ids begin with its prefix."""

    @property
    def origin(self) -> str: ...

    @property
    def prefix(self) -> str | None:
        """None if the input is only a part of its origin, and so cannot be pruned."""

    def count(self) -> int: ...

    def entries(self) -> Iterator[Entry]: ...


@dataclass(frozen=True)
class Records:
    """A JSON Lines file."""

    path: Path
    settings: Settings
    prefix: str = ""

    @property
    def origin(self) -> str:
        return _printable(self.path.resolve())

    def count(self) -> int:
        return sum(1 for _ in self._lines())

    def entries(self) -> Iterator[Entry]:
        for line in self._lines():
            if isinstance(line, Entry):
                yield line
                continue
            place = f"{self.path}, line {line[0]}"
            try:
                made = _from_record(parse_record(line[1]), self.origin)
                yield Entry(place, made.id, made)
            except InvalidArgument as error:
                yield Entry(place, problem=str(error))
            except RecursionError:
                yield Entry(place, problem="It is nested too deeply. Flatten it.")

    def _lines(self) -> Iterator[tuple[int, str | None] | Entry]:
        try:
            yield from text_lines(self.path, self.settings.max_request_bytes)
        except Unreadable as error:
            yield Entry(str(self.path), problem=str(error))


@dataclass(frozen=True)
class TextFiles:
    """Text and Markdown files under a folder."""

    folder: Path
    name: str
    paths: list[Path]
    settings: Settings
    whole: bool = True
    unlisted: list[OSError] = field(default_factory=list)

    @property
    def origin(self) -> str:
        return _printable(self.folder.resolve())

    @property
    def prefix(self) -> str | None:
        return f"{self.name}/" if self.whole else None

    def count(self) -> int:
        return len(self.unlisted) + len(self.paths)

    def entries(self) -> Iterator[Entry]:
        for failure in self.unlisted:
            yield Entry(str(failure.filename), problem=f"Cannot list it: {failure.strerror}.")
        for path in self.paths:
            relative = _printable(path.relative_to(self.folder))
            id = f"{self.name}/{relative}"
            try:
                yield Entry(str(path), id, self._read(path, id, relative))
            except OSError as error:
                yield Entry(str(path), id, problem=f"Cannot read it: {error.strerror}.")
            except InvalidArgument as error:
                yield Entry(str(path), id, problem=str(error))

    def _read(self, path: Path, id: str, relative: str) -> Document:
        status = path.stat()
        if not path.is_file():
            raise InvalidArgument("It is not a regular file.")
        check_text_size(self.settings, status.st_size)
        text = decode(path.read_bytes())
        if not text.strip():
            raise InvalidArgument("It is blank. Give it some text, or remove it.")
        heading = _HEADING.match(text)
        modified = datetime.fromtimestamp(status.st_mtime, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        return document(
            id,
            text,
            title=heading[1] if heading else _printable(path.stem).replace("_", " "),
            metadata={"path": relative, "type": path.suffix[1:].lower(), "modified": modified},
            origin=self.origin,
        )


def find_sources(
    path: Path, name: str | None, settings: Settings, left_out: Counter[str]
) -> list[Source]:
    """Return the inputs at a path, and count by suffix the files that are of no known kind."""
    if not path.exists():
        raise NotFound(f"There is no file or folder {path}. Check the path.")
    folder = path if path.is_dir() else path.parent
    name = (name or _printable(Path(os.path.abspath(folder)).name)).rstrip("/")  # noqa: PTH100
    if not path.is_dir():
        if path.suffix.lower() in _TEXT_SUFFIXES:
            return [TextFiles(folder, name, [path], settings, whole=False)]
        if path.is_file() and content_suffix(path) in (*_RECORD_SUFFIXES, ".json", ""):
            return [Records(path, settings)]
        raise InvalidArgument(
            f"{path} is not a JSON Lines, text or Markdown file. Convert it to one."
        )

    texts, records = TextFiles(folder, name, [], settings), []
    for root, folders, names in os.walk(folder, onerror=texts.unlisted.append):
        paths = [Path(root, each) for each in sorted(names) if not each.startswith(".")]
        folders[:] = sorted(each for each in folders if not each.startswith("."))
        # A BEIR folder's other files are its queries and judgements.
        corpus = [each for each in paths if each.name in ("corpus.jsonl", "corpus.jsonl.gz")]
        if corpus and (
            "qrels" in folders or any(each.startswith("queries.jsonl") for each in names)
        ):
            paths, folders[:] = corpus[:1], []
        for each in paths:
            if each.suffix.lower() in _TEXT_SUFFIXES:
                texts.paths.append(each)
            elif content_suffix(each) in _RECORD_SUFFIXES and each.is_file():
                records.append(Records(each, settings))
            else:
                left_out[each.suffix.lower() or "no suffix"] += 1
    return [texts, *records]


def _from_record(record: dict[str, Any], origin: str) -> Document:
    id = record.pop("_id" if "_id" in record else "id", None)
    if isinstance(id, float) and id.is_integer():  # as pandas writes a column that has gaps
        id = int(id)
    if isinstance(id, bool) or not isinstance(id, str | int) or not str(id).strip():
        raise InvalidArgument('The record has no id. Give it "_id" or "id", as text or an integer.')
    if "text" not in record and "contents" not in record:
        raise InvalidArgument(f'The record has no "text". Its keys are: {", ".join(record)[:200]}.')
    text = record.pop("text" if "text" in record else "contents")
    title, metadata = record.pop("title", None), record.pop("metadata", None) or {}
    if (
        isinstance(text, list | dict)
        or isinstance(title, list | dict)
        or not isinstance(metadata, dict)
    ):
        raise InvalidArgument('"title" and "text" must be text, and "metadata" an object.')
    text, title = ("" if value is None else str(value) for value in (text, title))
    return document(str(id), text, title=title, metadata=record | metadata, origin=origin)


def _printable(path: Path | str) -> str:
    """Escape the bytes of a file name that is not UTF-8, which protobuf would refuse."""
    return os.fsencode(path).decode(errors="backslashreplace")
