"""Streams Wikidata dumps into the knowledge graph."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from wikkg import Client
from wikkg.errors import InvalidArgument, NotFound
from wikkg.messages import DEFAULT_COLLECTION
from wikkg.v1.kg_pb2 import Item
from wikkg_cli.graph.glossaries import import_glossary
from wikkg_cli.terminal import counted, meter, notice, out
from wikkg_formats.records import TABLE_SUFFIXES
from wikkg_formats.streams import Unreadable, content_suffix, opened
from wikkg_kg.dump import Broken, read_dump
from wikkg_kg.notable import Notable

_ITEMS_AT_ONCE = 5000
_LARGE_BYTES = 4_000_000
_BROKEN_LINES_SHOWN = 10
# A file that starts like this is something else, and may be 100 GB of it.
_HOPELESS_AFTER_LINES = 1000


def import_files(
    client: Client, paths: Sequence[Path], collection: str | None, wikipedia_only: bool
) -> bool:
    for path in paths:
        if not path.exists():
            raise NotFound(f"There is no file {path}. Check the path.")
        if wikipedia_only and not path.is_file():
            raise InvalidArgument(f"--wikipedia-only reads {path} twice. Save it to a file first.")
    tables = [path for path in paths if content_suffix(path) in TABLE_SUFFIXES]
    dumps = [path for path in paths if path not in tables]
    if collection and not tables:
        raise InvalidArgument("Wikidata's items are shared by all collections. Leave out -c.")
    if tables:
        import_glossary(client, tables, collection or DEFAULT_COLLECTION)
    return not dumps or import_dumps(client, dumps, wikipedia_only)


def import_dumps(client: Client, paths: Sequence[Path], wikipedia_only: bool = False) -> bool:
    """Import everything that can be read, and return whether that was all of it."""
    notable = Notable()
    run = _store(client, _Run(paths, notable.has_article if wikipedia_only else bool), "Importing")
    if wikipedia_only:
        notable.end_first_pass()
        again = _Run(paths, notable.is_other_class, tell=lambda _: None)
        run.items += _store(client, again, "Importing classes").items
    client.rank_items()
    graph = client.get_graph()
    skipped = f", and skipped {counted(run.broken, 'broken line')}" if run.broken else ""
    out.print(
        f"Imported {counted(run.items, 'item')}{skipped}. "
        f"The graph has {counted(graph.items, 'item')} and {counted(graph.edges, 'edge')}.",
        soft_wrap=True,
    )
    return not (run.broken or run.unreadable)


def _store(client: Client, run: "_Run", doing: str) -> "_Run":
    # One batch is written while the next is parsed.
    with meter(doing, "items") as progress, ThreadPoolExecutor(1) as writer:
        writing: Future[None] | None = None
        for batch in run.batches(progress.show):
            if writing:
                writing.result()
            writing = writer.submit(client.put_items, batch)
        if writing:
            writing.result()
    return run


class _Run:
    def __init__(
        self,
        paths: Sequence[Path],
        keep: Callable[[Item], bool],
        tell: Callable[[str], None] = notice,
    ) -> None:
        self._paths, self._keep, self._tell = paths, keep, tell
        self.items = self._read = self.broken = self.unreadable = 0

    def batches(self, show: Callable[[int, float], None]) -> Iterator[list[Item]]:
        total, before = max(1, sum(path.stat().st_size for path in self._paths)), 0
        batch: list[Item] = []
        for path in self._paths:
            try:
                with opened(path, ahead=path.stat().st_size > _LARGE_BYTES) as file:
                    if not file.content.peek(1):
                        raise Unreadable(f"{path} is empty. Download it again.")
                    for item in self._items(path, read_dump(file.content)):
                        if self._keep(item):
                            self.items += 1
                            batch.append(item)
                        if self._read % _ITEMS_AT_ONCE == 0:
                            yield batch
                            batch = []
                            position = file.raw.tell() if file.raw.seekable() else 0
                            show(self.items, (before + position) / total)
            except Unreadable as error:
                self._tell(str(error))
                self.unreadable += 1
            before += path.stat().st_size
        yield batch

    def _items(self, path: Path, read: Iterator[Item | Broken]) -> Iterator[Item]:
        items, broken = self._read, self.broken
        for entry in read:
            if isinstance(entry, Item):
                self._read += 1
                yield entry
                continue
            self.broken += 1
            if self.broken - broken <= _BROKEN_LINES_SHOWN:
                self._tell(f"{path}, line {entry.line}: {entry.cause}.")
            if self.broken - broken == _HOPELESS_AFTER_LINES and self._read == items:
                raise Unreadable(f"{path} is not a Wikidata JSON dump, with one entity a line.")
