"""Finds what there is to index at a path: files to send whole, and files of many records."""

import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from wikkg import File, file
from wikkg.errors import InvalidArgument, NotFound
from wikkg.v1.collection_pb2 import Document
from wikkg_formats.limits import check_file_size
from wikkg_formats.records import LINES_SUFFIXES, count_records, holds_records, read_records
from wikkg_formats.registry import READERS, UNKNOWN_KIND
from wikkg_formats.streams import content_suffix
from wikkg_runtime.settings import Settings

# Office keeps a file that begins with the second beside each one that is open.
_HIDDEN = (".", "~$")
_DIGESTS_KEPT = 500_000

Stamp = tuple[int, int, int, int]


@dataclass(frozen=True)
class Entry:
    """Something to send, or why there is nothing. `id` is empty if not even that could be read."""

    place: str
    id: str = ""
    content: Document | File | None = None
    problem: str = ""


class Source(Protocol):
    @property
    def origin(self) -> str: ...

    def count(self) -> int: ...

    def entries(self) -> Iterator[Entry]: ...


@dataclass(frozen=True)
class Records:
    """JSON Lines, or a table of documents. It is read here, so that it can be of any size."""

    path: Path
    settings: Settings

    @property
    def origin(self) -> str:
        return printable(self.path.resolve())

    def count(self) -> int:
        return count_records(self.path, self.settings)

    def entries(self) -> Iterator[Entry]:
        for record in read_records(self.path, self.settings, self.origin):
            place = f"{self.path}, line {record.line}" if record.line else str(self.path)
            yield Entry(
                place,
                record.document.id if record.document else "",
                record.document,
                record.problem,
            )


@dataclass(frozen=True)
class Files:
    """The files under a folder that are one document each."""

    folder: Path
    # The folder that ids are relative to, its name in them, and the way from there to `folder`.
    origin: str
    name: str
    paths: list[Path]
    settings: Settings
    below: Path = Path()
    whole: bool = True
    unlisted: list[OSError] = field(default_factory=list)

    @property
    def is_part(self) -> bool:
        return not self.whole or self.below != Path()

    def location(self, path: Path) -> Path:
        return Path(self.origin, self._relative(path))

    def count(self) -> int:
        return len(self.unlisted) + len(self.paths)

    def entries(self) -> Iterator[Entry]:
        for failure in self.unlisted:
            yield Entry(str(failure.filename), problem=f"Cannot list it: {failure.strerror}.")
        for path in self.paths:
            relative = self._relative(path)
            id = f"{self.name}/{relative}"
            try:
                yield Entry(str(path), id, self._describe(path, id, relative))
            except OSError as error:
                yield Entry(str(path), id, problem=f"Cannot read it: {error.strerror}.")
            except InvalidArgument as error:
                yield Entry(str(path), id, problem=str(error))

    def _relative(self, path: Path) -> str:
        return printable(self.below / path.relative_to(self.folder))

    def _mount(self, relative: Path) -> str:
        """Name the share that a subfolder is on. Once unmounted, that looks like deleted files."""
        mounts = (p for p in (relative, *relative.parents) if os.path.ismount(self.origin / p))
        return str(next(mounts, ""))

    def _describe(self, path: Path, id: str, relative: str) -> File:
        status = path.stat()
        if not path.is_file():
            raise InvalidArgument("It is not a regular file.")
        check_file_size(self.settings, status.st_size)
        metadata = {
            "path": relative,
            "type": path.suffix[1:].lower(),
            "modified": datetime.fromtimestamp(status.st_mtime, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "sha256": _digest(path, stamp_of(status)),
        }
        if mount := self._mount(Path(relative).parent):
            metadata["mount"] = mount
        return file(path, id=id, metadata=metadata, origin=self.origin)


def find_sources(
    path: Path, name: str | None, settings: Settings, left_out: list[Path]
) -> list[Source]:
    """Return the inputs at a path, and add to `left_out` the files that are of no known kind."""
    if not path.exists():
        raise NotFound(f"There is no file or folder {path}. Check the path.")
    folder = path if path.is_dir() else path.parent
    name = (name or printable(Path(os.path.abspath(folder)).name)).rstrip("/")  # noqa: PTH100
    origin = printable(folder.resolve())
    if not path.is_dir():
        # Whatever has no suffix, or is packed, can only be records.
        is_nameless = path.suffix.lower() not in READERS and content_suffix(path) in (".json", "")
        if path.is_file() and (is_nameless or holds_records(path)):
            return [Records(path, settings)]
        if path.suffix.lower() in READERS:
            return [Files(folder, origin, name, [path], settings, whole=False)]
        raise InvalidArgument(f"{path}: {UNKNOWN_KIND}")

    files, records = Files(folder, origin, name, [], settings), []
    for found in walk(folder, files.unlisted.append):
        if found.is_file() and holds_records(found):
            records.append(Records(found, settings))
        elif found.suffix.lower() in READERS:
            files.paths.append(found)
        else:
            left_out.append(found)
    return [files, *records]


def walk(folder: Path, on_error: Callable[[OSError], object]) -> Iterator[Path]:
    for root, folders, names in os.walk(folder, onerror=on_error):
        paths = [Path(root, name) for name in sorted(names) if not name.startswith(_HIDDEN)]
        folders[:] = sorted(subfolder for subfolder in folders if not subfolder.startswith("."))
        # A BEIR folder's other files are its queries and judgements.
        corpus = [found for found in paths if found.name in ("corpus.jsonl", "corpus.jsonl.gz")]
        if corpus and ("qrels" in folders or any(it.startswith("queries.jsonl") for it in names)):
            paths, folders[:] = corpus[:1], []
        yield from paths


def is_readable(path: Path) -> bool:
    return path.suffix.lower() in READERS or content_suffix(path) in LINES_SUFFIXES


def stamp_of(status: os.stat_result) -> Stamp:
    """A program can set a file's modification time back, but not the time of its last change."""
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(_DIGESTS_KEPT)
def _digest(path: Path, stamp: Stamp) -> str:
    """Kept, so that a watched folder is not read through again for each file that changes."""
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def printable(path: Path | str) -> str:
    """Escape the bytes of a file name that is not UTF-8, which protobuf would refuse."""
    return os.fsencode(path).decode(errors="backslashreplace")
