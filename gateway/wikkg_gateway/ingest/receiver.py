"""Puts a call's files together from their parts, and reads their documents."""

import asyncio
import hashlib
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from wikkg.errors import InvalidArgument, ResourceExhausted
from wikkg.v1.collection_pb2 import Document
from wikkg.v1.gateway_pb2 import FilePart, ReadingProgress
from wikkg_formats.dates import day_of
from wikkg_formats.limits import Blank, check_file_size, check_unpacked_size
from wikkg_formats.records import LINES_SUFFIXES, holds_records, read_records, unpacked_size
from wikkg_formats.registry import READERS, UNKNOWN_KIND
from wikkg_formats.sandbox import Converted
from wikkg_formats.streams import Unreadable, content_suffix
from wikkg_gateway.ingest.converters import Converters
from wikkg_runtime.observability.telemetry import stage
from wikkg_runtime.settings import Settings


@dataclass(frozen=True)
class Arrival:
    """A document to store, or with `error` one that is refused."""

    document: Document
    file: str = ""
    # Where in its file it stands, as an error's opening.
    place: str = ""
    error: str = ""
    notice: str = ""
    # It is refused for having no text, so the text that it had is out of date.
    blank: bool = False
    original: bytes = b""


class Receiver:
    def __init__(
        self,
        settings: Settings,
        converters: Converters,
        tell: Callable[[ReadingProgress], None],
    ) -> None:
        self._settings, self._converters, self._tell = settings, converters, tell
        self._folder = tempfile.TemporaryDirectory(prefix="wikkg-upload-")
        self._document, self._name = Document(), PurePosixPath()
        self._size, self._refused = 0, False
        self.is_within_file = False

    async def aclose(self) -> None:
        self._folder.cleanup()

    async def take(self, collection: str, part: FilePart) -> AsyncIterator[Arrival]:
        if not self.is_within_file:
            self._document, self._name = part.document, PurePosixPath(part.name or part.document.id)
            self._size, self._refused = 0, False
        elif part.HasField("document"):
            raise self.cut_short()
        self.is_within_file = part.continued
        if self._refused:
            return
        try:
            self._size += len(part.content)
            check_file_size(self._settings, self._size)
            path = self._path()
            await asyncio.to_thread(_append, path, part.content)
            if not part.continued:
                async for arrival in self._read(collection, path):
                    yield arrival
        except (InvalidArgument, Unreadable) as error:
            self._refused = True
            cause, blank = self._cause(str(error)), isinstance(error, Blank)
            yield Arrival(self._document, self._document.id, error=cause, blank=blank)
        if self._refused or not part.continued:
            for leftover in Path(self._folder.name).iterdir():
                leftover.unlink()

    def cut_short(self) -> InvalidArgument:
        return InvalidArgument(
            f"The file {self._document.id!r} lacks its last part. Send it again."
        )

    def _path(self) -> Path:
        """The caller's name gives only the suffix, so it cannot lead anywhere."""
        suffix = self._name.suffix.lower()
        if (held := content_suffix(Path(self._name))) in LINES_SUFFIXES:
            suffix = held
        elif suffix not in READERS:
            raise InvalidArgument(UNKNOWN_KIND)
        return Path(self._folder.name, f"file{suffix}")

    async def _read(self, collection: str, path: Path) -> AsyncIterator[Arrival]:
        settings, sent = self._settings, self._document

        def tell(done: int, total: int) -> None:
            self._tell(ReadingProgress(file=sent.id, done=done, total=total))

        def has_records() -> bool:
            check_unpacked_size(settings, unpacked_size(path, settings.max_unpacked_mb * 1_000_000))
            return holds_records(path)

        async with self._converters.lent(collection) as converter:
            with stage("converting"):
                many = await asyncio.to_thread(has_records)
                converted = None if many else await converter.convert(path, tell)
        if converted:
            yield await asyncio.to_thread(self._whole_file, path, converted)
            return
        arrivals, count = self._records(path), 0
        while some := await asyncio.to_thread(lambda: list(islice(arrivals, 256))):
            for arrival in some:
                count += 1
                yield arrival
        if not count:
            raise InvalidArgument("It holds no records. Export it again.")

    def _whole_file(self, path: Path, converted: Converted) -> Arrival:
        sent, made, content = self._document, converted.document, path.read_bytes()
        made.id, made.origin = sent.id, sent.origin
        made.title = sent.title or made.title or self._name.stem.replace("_", " ")
        made.metadata.CopyFrom(sent.metadata)
        original, modified = made.original, sent.metadata.fields.get("modified")
        original.name, original.size = self._name.name, len(content)
        original.sha256 = hashlib.sha256(content).hexdigest()
        original.date = original.date or day_of(modified.string_value if modified else "")
        if original.date and "date" not in made.metadata:
            made.metadata["date"] = original.date
        return Arrival(made, sent.id, notice=converted.notice, original=content)

    def _records(self, path: Path) -> Iterator[Arrival]:
        sent, contents = self._document, dict[str, int]()
        for record in read_records(path, self._settings, sent.origin):
            made, error = record.document or Document(), self._cause(record.problem)
            made.metadata.MergeFrom(sent.metadata)
            content = hash((made.title, made.text))
            if not error and contents.setdefault(made.id, content) != content:
                error = f"An earlier, different record has the id {made.id!r}. Give it another."
            yield Arrival(made, sent.id, f"Line {record.line}: " * bool(record.line), error)

    def _cause(self, message: str) -> str:
        """Call the file by its sender's name for it."""
        return message.replace(f"{self._folder.name}/file", self._name.stem)


def _append(path: Path, content: bytes) -> None:
    try:
        with path.open("ab") as file:
            file.write(content)
    except OSError as error:
        raise ResourceExhausted(
            f"The gateway cannot hold the file: {error.strerror}. Free some temporary space."
        ) from None
