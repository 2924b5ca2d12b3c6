"""What a collection held before a run of `wikkg index`, and where on the disk it came from.

One file can have several ids over time, as when it is indexed alone and then with its folder, so
documents are matched to files by their location.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wikkg import Client
from wikkg.v1.collection_pb2 import Document
from wikkg_cli.index.sources import Files, Source

_path = cache(Path)  # a million records may share one


class Held(NamedTuple):
    """A stored document. One that is a whole file has its hash, its metadata and its source."""

    id: str
    origin: Path
    location: Path
    sha256: str = ""
    listed: Document | None = None
    source_name: str = ""


def held(document: Document) -> Held:
    origin, fields = _path(document.origin), document.metadata.fields
    if not all(key in fields for key in ("path", "type", "modified", "sha256")):
        return Held(document.id, origin, origin)
    relative, sha256 = fields["path"].string_value, fields["sha256"].string_value
    if (name := document.id.removesuffix(f"/{relative}")) == document.id:  # --meta gave the path
        name, _, relative = document.id.partition("/")
    return Held(document.id, origin, origin / relative, sha256, document, name)


class Inventory:
    def __init__(
        self, client: Client, collection: str, sources: Sequence[Source], prune: bool
    ) -> None:
        folders = [source for source in sources if isinstance(source, Files)]
        # Only a folder can hold documents of origins that are not known beforehand.
        origins = {str(above) for source in folders for above in _and_above(Path(source.origin))}
        origins |= {source.origin for source in sources if prune}
        self.documents = {
            document.id: held(document)
            for origin in ([""] if any(source.whole for source in folders) else origins)
            for document in client.list_documents(collection=collection, origin=origin)
        }
        self._by_origin = defaultdict[Path, list[Held]](list)
        for document in self.documents.values():
            if document.origin.is_absolute():
                self._by_origin[document.origin].append(document)

    def rooted(self, files: Files) -> Files:
        """Give files the ids that they have as a part of a folder that was indexed before."""
        folder = Path(files.origin)
        for root in reversed(_and_above(folder)):
            for document in self._by_origin.get(root, ()):
                if document.sha256 and document.location.is_relative_to(folder):
                    below = folder.relative_to(root)
                    return replace(files, origin=str(root), name=document.source_name, below=below)
        return files

    def within(self, places: Iterable[Path]) -> Iterator[Held]:
        inside = frozenset(places)
        for origin, documents in self._by_origin.items():
            if is_within(origin, inside):
                yield from documents
            elif any(place.is_relative_to(origin) for place in inside):
                yield from (
                    document for document in documents if is_within(document.location, inside)
                )

    def unmounted(self, places: Iterable[Path]) -> set[Path]:
        """Return where, within these places, a share was mounted and is no longer."""
        recorded = {(file.origin, _mount(file)) for file in self.within(places)}
        return {origin / at for origin, at in recorded if at and not os.path.ismount(origin / at)}

    def former_places(self, files: Files, ids: Container[str], hashes: Container[str]) -> set[Path]:
        """Return where a folder seems to have been moved from, given what it has now.

        That a place is empty is not enough, since a share that is not mounted is empty too.
        """
        folder, places = Path(files.origin), set()
        for origin, documents in self._by_origin.items():
            if origin.is_relative_to(folder):
                continue
            same_files = sum(document.sha256 in hashes for document in documents)
            alike = (
                any(document.id in ids for document in documents)
                or 2 * same_files >= len(documents)
                or (documents[0].source_name == files.name and folder not in self._by_origin)
            )
            if alike and not any(
                map(os.path.lexists, {document.location for document in documents})
            ):
                # A file of records is its own origin, and its folder is not recorded.
                named = (above for above in origin.parents if above.name == folder.name)
                whole = origin if documents[0].sha256 else next(named, origin)
                places.add(origin if whole != origin and whole.exists() else whole)
        return places


def _mount(file: Held) -> str:
    mount = file.listed and file.listed.metadata.fields.get("mount")
    return mount.string_value if mount else ""


def is_within(location: Path, places: Collection[Path]) -> bool:
    return bool(places) and any(above in places for above in _and_above(location))


def _and_above(path: Path) -> list[Path]:
    return [path, *path.parents]
