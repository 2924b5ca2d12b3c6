"""Looks up a collection's names, then the items above those, and stores them in the graph."""

import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import timedelta

import typer

from wikkg import Client
from wikkg.v1.kg_pb2 import RELATION_PART_OF, RELATION_SUBCLASS_OF, Item
from wikkg_cli.graph.wikidata import AT_ONCE, Wikidata
from wikkg_cli.terminal import counted, meter, notice, out, plain
from wikkg_runtime.settings import Settings
from wikkg_runtime.storage.cache import Cache
from wikkg_runtime.text.words import bare_title

# As far as the linker walks up from a name.
_STEPS = 3
_ONWARD = (RELATION_SUBCLASS_OF, RELATION_PART_OF)
# Guesses, for the estimate alone.
_ITEMS_A_NAME, _SECONDS_A_REQUEST = 3, 2
_DELETED = b"deleted"
# An invoice's number or a serial: no item has it, and nobody wants it sent.
_CODE = re.compile(r"\S*\d\S*\d\S*\d\S*")


def names_in(client: Client, collection: str) -> Counter[str]:
    """Count the documents that have each name."""
    names, total = Counter[str](), client.get_collection(collection).documents
    with meter("Reading names", "documents") as progress:
        for done, listed in enumerate(client.list_documents(collection=collection), 1):
            passages = client.get_document(listed.id, collection=collection).passages
            found = {" ".join(name.text.split()) for passage in passages for name in passage.names}
            # A file's title may be only its name, and is no more an entity than its path is.
            if "path" not in listed.metadata and 0 < len(listed.title.split()) <= 6:
                found.add(" ".join(bare_title(listed.title).split()))
            names.update(name for name in found if name and not _CODE.fullmatch(name))
            progress.show(done, done / max(done, total))
    return names


def fetch(
    client: Client, settings: Settings, collection: str, limit: int | None, dry_run: bool, yes: bool
) -> None:
    counts = names_in(client, collection)
    names = sorted(counts, key=lambda name: (-counts[name], name))[:limit]
    with closing(Cache(settings.home / "wikidata.sqlite", settings.lock_timeout_seconds)) as kept:
        ledger = _Ledger(kept, settings.wikidata_api_url)
        new = ledger.unknown("name", names)
        requests = math.ceil(len(new) / AT_ONCE) * (1 + _ITEMS_A_NAME) + _STEPS * bool(new)
        plan = (
            f"{counted(len(new), 'name')} from the documents of {collection!r} to "
            f"{settings.wikidata_sparql_url}, which should take about "
            f"{timedelta(seconds=requests * _SECONDS_A_REQUEST)}."
        )
        if dry_run:
            for name in new:
                print(f"{counts[name]}\t{plain(name)}")
            notice(f"Nothing was sent. Without --dry-run, this sends {plan}")
            return
        with closing(Wikidata(settings)) as wikidata:
            notice(f"This sends {plan} --dry-run lists them.")
            if new and not yes and sys.stdin.isatty():
                typer.confirm("Go on?", abort=True, err=True)
            found, stored = _gather(client, wikidata, ledger, names)
    client.rank_items()
    asked = counted(len(names), "name")
    out.print(f"Wikidata has {found:,} of {asked}. Stored {counted(stored, 'item')}.")


def _gather(
    client: Client, wikidata: Wikidata, ledger: "_Ledger", names: Sequence[str]
) -> tuple[int, int]:
    def bearers(batch: Sequence[str]) -> dict[str, bytes]:
        return {name: " ".join(ids).encode() for name, ids in wikidata.bearers(batch).items()}

    def items(batch: Sequence[str]) -> dict[str, bytes]:
        found = wikidata.items(batch).items()
        return {id: item.SerializeToString() if item else _DELETED for id, item in found}

    known = [
        ids for batch in ledger.answers("name", names, bearers, "Names") for ids in batch if ids
    ]
    wanted, seen, stored = (
        {id for ids in known for id in ids.decode().split()},
        set[str](),
        set[str](),
    )
    for step in range(_STEPS + 1):
        ids, wanted = sorted(wanted - seen), set()
        seen.update(ids)
        for batch in ledger.answers("item", ids, items, "Neighbours" if step else "Items"):
            read = [Item.FromString(record) for record in batch if record != _DELETED]
            client.put_items(read)
            stored.update(item.id for item in read)
            edges = (edge for item in read for edge in item.edges)
            wanted.update(edge.target for edge in edges if not step or edge.relation in _ONWARD)
    return len(known), len(stored)


class _Ledger:
    """Every answer that Wikidata has given, "nothing" included, so that none is asked for twice."""

    def __init__(self, kept: Cache, site: str) -> None:
        self._kept, self._site = kept, site

    def unknown(self, kind: str, keys: Sequence[str]) -> list[str]:
        # An empty record of an item may stand for a reply that was cut short.
        unsettled = (None, b"") if kind == "item" else (None,)
        return [key for key in keys if self._kept.get((self._site, kind, key)) in unsettled]

    def answers(
        self,
        kind: str,
        keys: Sequence[str],
        ask: Callable[[Sequence[str]], Mapping[str, bytes]],
        doing: str,
    ) -> Iterator[list[bytes]]:
        """Yield the answers in batches, those that are known first."""
        new = self.unknown(kind, keys)
        for batch in _batches(sorted(set(keys).difference(new))):
            yield [self._kept.get((self._site, kind, key)) or b"" for key in batch]
        with meter(doing, f"{kind}s") as progress:
            for number, batch in enumerate(_batches(new), 1):
                answered = ask(batch)
                self._kept.put({(self._site, kind, key): value for key, value in answered.items()})
                self._kept.save()
                yield list(answered.values())
                done = min(number * AT_ONCE, len(new))
                progress.show(done, done / len(new))


def _batches(keys: Sequence[str]) -> Iterator[Sequence[str]]:
    return (keys[first : first + AT_ONCE] for first in range(0, len(keys), AT_ONCE))
