"""Reads a corpus whose records are to line up with an index's, so all of it or nothing."""

from collections.abc import Iterator
from pathlib import Path

from wikkg import document
from wikkg.errors import FailedPrecondition, InvalidArgument
from wikkg.v1.collection_pb2 import Document
from wikkg_cli.index.sources import Records, find_sources
from wikkg_formats.limits import check_document
from wikkg_formats.streams import content_suffix, text_lines
from wikkg_runtime.settings import Settings


def read_corpus(settings: Settings, path: Path) -> Iterator[Document]:
    if content_suffix(path) == ".tsv" and path.is_file():
        first = next(text_lines(path, settings.max_request_bytes), (0, ""))[1] or ""
        header = first.lower().split("\t")
        if header[:2] == ["id", "text"] or not {"text", "contents"} & {*header}:
            return _numbered_lines(settings, path)
    sources = [source for source in find_sources(path, None, settings, []) if source.count()]
    if not all(isinstance(source, Records) for source in sources):
        raise InvalidArgument(
            f"{path} is not a corpus: JSON Lines, a table with ids and texts, or a BEIR folder. "
            "Other files are for the default engine."
        )

    def records() -> Iterator[Document]:
        for entry in (entry for source in sources for entry in source.entries()):
            if not isinstance(entry.content, Document):
                raise FailedPrecondition(f"{entry.place}: {entry.problem}")
            yield _checked(settings, entry.content, entry.place)

    return records()


def _numbered_lines(settings: Settings, path: Path) -> Iterator[Document]:
    """Read colbert-ai's layout: an id, a text and perhaps a title, with tabs and no quoting."""
    for number, line in text_lines(path, settings.max_request_bytes):
        place = f"{path}, line {number}"
        if line is None or line != line.encode(errors="replace").decode():
            raise FailedPrecondition(f"{place} is too long, or not UTF-8. Save the file as UTF-8.")
        id, text, title = [*line.split("\t"), "", ""][:3]
        if number == 1 and (id.lower(), text.lower()) == ("id", "text"):
            text = title = ""  # colbert-ai counts the header as passage 0
        elif " " in id.strip() or id.startswith(('"', "`")):
            raise FailedPrecondition(
                f"{place} does not begin with an id. Write an id, a tab and the text, unquoted."
            )
        yield _checked(settings, document(id.strip(), text, title=title), place)


def _checked(settings: Settings, record: Document, place: str) -> Document:
    try:
        if record.text.strip() or record.title.strip():  # a blank one still has its row
            check_document(settings, record)
    except InvalidArgument as error:
        raise FailedPrecondition(f"{place}: {error}") from None
    return record
