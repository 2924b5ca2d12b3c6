"""Streams Wikidata dumps into the knowledge graph."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from wikkg import Client
from wikkg.errors import NotFound
from wikkg.v1.kg_pb2 import Item
from wikkg_cli.files import Unreadable, opened
from wikkg_cli.terminal import counted, meter, notice, out
from wikkg_kg.dump import Broken, read_dump

_ITEMS_AT_ONCE = 5000
_BROKEN_LINES_SHOWN = 10
# A file that starts like this is something else, and may be 100 GB of it.
_HOPELESS_AFTER_LINES = 1000


def import_dumps(client: Client, paths: Sequence[Path]) -> bool:
    """Import everything that can be read, and return whether that was all of it."""
    for path in paths:
        if not path.exists():
            raise NotFound(f"There is no file {path}. Check the path.")
    run = _Run(paths)
    # One batch is written while the next is parsed.
    with meter("Importing", "items") as progress, ThreadPoolExecutor(1) as writer:
        writing: Future[None] | None = None
        for batch in run.batches(progress.show):
            if writing:
                writing.result()
            writing = writer.submit(client.put_items, batch)
        if writing:
            writing.result()
    client.rank_items()
    graph = client.get_graph()
    skipped = f", and skipped {counted(run.broken, 'broken line')}" if run.broken else ""
    out.print(
        f"Imported {counted(run.items, 'item')}{skipped}. "
        f"The graph has {counted(graph.items, 'item')} and {counted(graph.edges, 'edge')}.",
        soft_wrap=True,
    )
    return not (run.broken or run.unreadable)


class _Run:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self.items = self.broken = self.unreadable = 0

    def batches(self, show: Callable[[int, float], None]) -> Iterator[list[Item]]:
        total, before = max(1, sum(path.stat().st_size for path in self._paths)), 0
        batch: list[Item] = []
        for path in self._paths:
            try:
                with opened(path) as file:
                    if not file.content.peek(1):
                        raise Unreadable(f"{path} is empty. Download it again.")
                    for item in self._items(path, read_dump(file.content)):
                        batch.append(item)
                        if len(batch) == _ITEMS_AT_ONCE:
                            yield batch
                            batch = []
                            position = file.raw.tell() if file.raw.seekable() else 0
                            show(self.items, (before + position) / total)
            except Unreadable as error:
                notice(str(error))
                self.unreadable += 1
            before += path.stat().st_size
        yield batch

    def _items(self, path: Path, read: Iterator[Item | Broken]) -> Iterator[Item]:
        items, broken = self.items, self.broken
        for each in read:
            if isinstance(each, Item):
                self.items += 1
                yield each
                continue
            self.broken += 1
            if self.broken - broken <= _BROKEN_LINES_SHOWN:
                notice(f"{path}, line {each.line}: {each.cause}.")
            if self.broken - broken == _HOPELESS_AFTER_LINES and self.items == items:
                raise Unreadable(f"{path} is not a Wikidata JSON dump, with one entity a line.")
