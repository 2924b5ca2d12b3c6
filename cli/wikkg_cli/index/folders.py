"""Brings a collection up to date with files and folders: what is sent, and what is deleted."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from wikkg import Client
from wikkg.v1.collection_pb2 import OUTCOME_FAILED, OUTCOME_REMOVED, Outcome
from wikkg_cli.index.inventory import Held, Inventory, is_within
from wikkg_cli.index.language import review_language
from wikkg_cli.index.run import IndexOptions, Run
from wikkg_cli.index.sources import Files, Source, find_sources, printable
from wikkg_cli.terminal import counted, notice, out
from wikkg_formats.registry import UNKNOWN_KIND
from wikkg_runtime.settings import Settings

_DELETES_AT_ONCE = 1000


def index(client: Client, settings: Settings, paths: Sequence[Path], options: IndexOptions) -> bool:
    """Index everything that can be, and return whether that was all of it."""
    collection, inputs = options.collection, _inputs(paths, options.source, settings)
    sources = [source for found in inputs.values() for source in found]
    before = client.create_collection(
        collection, dense=options.dense, sparse=options.sparse, language=options.language
    ).collection
    inventory = Inventory(client, collection, sources, options.prune)
    sources = list(_each_file_once(sources, inventory, keep_names=options.source is not None))
    # A lone file that is one document has nothing to prune.
    places = {place for place, found in inputs.items() if not _is_one_document(found[0])}
    empty = {place for place in places if not any(source.count() for source in inputs[place])}
    places |= {Path(source.origin) for source in sources if not isinstance(source, Files)}
    empty = set() if options.allow_empty else empty | inventory.unmounted(places)

    prunable = frozenset(places - empty if options.prune else ())
    run = Run(settings, options, inventory.documents, prunable)
    run.send(client, sources)
    if not (before.documents or before.encoders.language):
        review_language(client, collection, list(filter(None, run.contents)))

    outdated = {document.id for document in _outdated(inventory, run)}
    gone = [old for old in _gone(inventory, run, sources, places) if old.id not in outdated]
    spared = empty | run.partly_read
    stale = {old.id for old in gone if not is_within(old.location, spared)}
    pruned = _left_by_moves(client, inventory, run, sources, options) - outdated
    if options.prune:
        pruned |= stale
        _explain_sparing(empty, run.partly_read)
    elif stale:
        notice(
            f"The text of {counted(len(stale), 'document')} is gone. --prune deletes it here too."
        )
    delete_all(client, collection, sorted(outdated | pruned))

    summary = summarise(run, collection, removed=len(outdated))
    out.print(summary + f", {len(pruned):,} pruned" * options.prune + ".", soft_wrap=True)
    unmounted = options.prune and any(old.sha256 for old in gone if is_within(old.location, empty))
    return not (run.outcomes[OUTCOME_FAILED] or unmounted)


def summarise(run: Run, collection: str, removed: int = 0) -> str:
    outcomes = run.outcomes
    handled = counted(outcomes.total(), "document")
    outcomes[OUTCOME_REMOVED] += removed
    counts = [
        f"{outcomes[outcome]:,} {name.removeprefix('OUTCOME_').lower()}"
        for name, outcome in Outcome.items()
        if outcome and (outcome != OUTCOME_REMOVED or outcomes[outcome])
    ]
    return f"{handled} for {collection!r}: {', '.join(counts)}"


def delete_all(client: Client, collection: str, ids: Sequence[str]) -> None:
    for first in range(0, len(ids), _DELETES_AT_ONCE):
        client.delete(*ids[first : first + _DELETES_AT_ONCE], collection=collection)


def _inputs(
    paths: Sequence[Path], name: str | None, settings: Settings
) -> dict[Path, list[Source]]:
    left_out: list[Path] = []
    inputs = {
        Path(printable(path.resolve())): find_sources(path, name, settings, left_out)
        for path in paths
    }
    for path in left_out:
        notice(f"{printable(path)}: Left out. {UNKNOWN_KIND}")
    return inputs


def _is_one_document(source: Source) -> bool:
    return isinstance(source, Files) and not source.whole


def _each_file_once(
    sources: Sequence[Source], inventory: Inventory, keep_names: bool
) -> Iterator[Source]:
    """Where inputs overlap, a file belongs to the outermost."""
    folders = [source for source in sources if isinstance(source, Files)]
    owners: dict[Path, Files] = {}
    for folder in sorted(folders, key=lambda files: len(Path(files.origin).parts)):
        for path in folder.paths:
            owners.setdefault(folder.location(path), folder)
    for source in sources:
        if isinstance(source, Files):
            own = [path for path in source.paths if owners[source.location(path)] is source]
            source = replace(source if keep_names else inventory.rooted(source), paths=own)
        yield source


def _outdated(inventory: Inventory, run: Run) -> Iterator[Held]:
    """Yield the documents of files that are stored under another id now, as after a rename."""
    written = {
        (file.origin, file.sha256)
        for file in run.files.values()
        if file.id not in run.refused and file.id not in run.unchanged
    }
    for old in inventory.documents.values():
        if not old.sha256 or old.id in run.contents:
            continue
        if new := run.files.get(old.location):
            if new.id not in run.refused or new.sha256 != old.sha256:
                yield old
        elif (old.origin, old.sha256) in written and not os.path.lexists(old.location):
            yield old


def _gone(
    inventory: Inventory, run: Run, sources: Sequence[Source], places: Iterable[Path]
) -> Iterator[Held]:
    """A file that is there, but that a folder's walk passes over, was indexed by its own name."""
    read = {Path(source.origin) for source in sources}
    for old in inventory.within(places):
        was_read = old.origin in read or old.location in run.files
        if old.id not in run.contents and (was_read or not old.location.is_file()):
            yield old


def _left_by_moves(
    client: Client, inventory: Inventory, run: Run, sources: Sequence[Source], options: IndexOptions
) -> set[str]:
    """Return the ids to prune from where these folders were before they were moved."""
    hashes, pruned = {file.sha256 for file in run.files.values()}, set[str]()
    for folder in sources:
        if not (isinstance(folder, Files) and folder.whole and run.contents) or run.partly_read:
            continue
        places = inventory.former_places(folder, run.contents, hashes)
        left = [old for old in inventory.within(places) if old.id not in run.contents]
        if options.replace and options.prune:
            pruned |= {old.id for old in left}
        elif options.replace:  # they follow their folder, so that a later --prune finds them
            namesakes = (old.id for old in left if old.source_name == folder.name)
            _move(client, options.collection, namesakes, folder.origin)
        elif left:
            notice(
                f"{min(places)} is gone, and its documents can still answer. If it has become "
                f"{folder.folder}, index that with --replace --prune."
            )
    return pruned


def _move(client: Client, collection: str, ids: Iterable[str], origin: str) -> None:
    for id in ids:
        document = client.get_document(id, collection=collection).document
        document.origin = origin
        client.ingest([document], collection=collection, replace=True)


def _explain_sparing(empty: Iterable[Path], partly_read: Iterable[Path]) -> None:
    for place in sorted(empty):
        notice(
            f"Nothing is pruned from {place}, since it is empty or not mounted. "
            "To delete its documents all the same, add --allow-empty."
        )
    for place in sorted(partly_read):
        notice(f"Nothing is pruned from {place}, since part of it could not be read.")
