"""Shows what a collection holds."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from wikkg.errors import InvalidArgument
from wikkg.sources import place_of
from wikkg.v1.collection_pb2 import Document, GetDocumentResponse, Location
from wikkg_cli.queries.views import print_json
from wikkg_cli.terminal import counted, notice, out, plain, show_facts, table_of


def show_list(documents: Iterable[Document], as_json: bool) -> None:
    table = table_of("id", "title", "date")
    for document in documents:
        if as_json:
            print_json(document)
        else:
            table.add_row(*map(plain, (document.id, document.title, _date(document))))
    if not as_json:
        out.print(table if table.rows else "No documents. `wikkg index PATH` adds some.")


def show(reply: GetDocumentResponse, passages: bool, as_json: bool) -> None:
    if as_json:
        return print_json(reply)
    document, original = reply.document, reply.document.original
    facts = {
        "id": document.id,
        "title": document.title,
        "date": _date(document),
        "from": document.origin,
        "file": original.name and f"{original.name}, {counted(original.size, 'byte')}",
        "passages": f"{len(reply.passages):,}",
    }
    show_facts(facts, width=10)
    if not passages:
        return _print(f"\n{document.text}")
    for passage in reply.passages:
        place = place_of(next(iter(passage.locations), Location()))
        out.print("\n" + plain(f"{passage.id}{place}"), style="cyan", soft_wrap=True)
        if passage.context:
            out.print(plain(passage.context), style="dim", soft_wrap=True)
        _print(passage.text)
    return None


def save_original(pieces: Iterator[bytes], path: Path) -> None:
    first = next(pieces)  # so that a refusal leaves no file behind
    try:
        file = path.open("xb")
    except FileExistsError:
        raise InvalidArgument(f"{path} is there already. Name another file.") from None
    try:
        with file:
            file.writelines(chain([first], pieces))
    except BaseException:
        path.unlink()
        raise
    notice(f"Saved {path}.")


def _date(document: Document) -> str:
    date = document.metadata.fields.get("date")
    return date.string_value if date else ""


def _print(text: str) -> None:
    print("\n".join(map(plain, text.replace("\f", "").split("\n"))), flush=True)
