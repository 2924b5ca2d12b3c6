"""Copies a collection with its vectors: between back ends, to a backup, and back."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from wikkg import Client
from wikkg.errors import FailedPrecondition, InvalidArgument, NotFound
from wikkg.v1.collection_pb2 import OUTCOME_ADDED, OUTCOME_UNCHANGED, OUTCOME_UPDATED
from wikkg_cli.index.folders import delete_all
from wikkg_cli.launch.connection import connect
from wikkg_cli.terminal import counted, meter, notice, out
from wikkg_runtime.settings import Settings


@dataclass(frozen=True)
class End:
    """A collection in the home at `folder`, or else where the settings lead."""

    name: str
    folder: Path | None

    def client(self, settings: Settings, stack: ExitStack) -> Client:
        if self.folder is None:
            return stack.enter_context(connect(settings))
        return stack.enter_context(connect(settings.in_folder(self.folder.expanduser().resolve())))


def copy(settings: Settings, source: End, target: End, *, replace: bool, prune: bool) -> bool:
    """Copy every document that can be, and return whether that was all of them."""
    if source == target:
        raise InvalidArgument("Give a new name, or --to FOLDER, or --from FOLDER.")
    if source.folder and not (source.folder.expanduser() / "retriever.sqlite").is_file():
        raise NotFound(f"{source.folder} holds no collections. Name a home or a backup.")
    with ExitStack() as stack:
        reader = source.client(settings, stack)
        writer = reader if source.folder == target.folder else target.client(settings, stack)
        described, parts = reader.get_collection(source.name), reader.export_documents(source.name)
        if described.read_only:  # the export would refuse too, but only once the copy was created
            raise FailedPrecondition(
                f"{source.name!r} is served from PLAID or Lucene indexes, and cannot be copied. "
                "Attach them again where it is wanted."
            )
        statuses = writer.import_documents(target.name, described.encoders, parts, replace=replace)
        outcomes, copied = Counter[int](), set[str]()
        with meter("Copying", "documents") as progress:
            for status in statuses:
                outcomes[status.outcome] += 1
                copied.add(status.id)
                if status.error:
                    notice(f"{status.id}: {status.error}")
                progress.show(len(copied), min(1, len(copied) / max(1, described.documents)))
        complete = _copy_glossary(reader, source.name, writer, target.name, replace, prune)
        listed = writer.list_documents(collection=target.name)
        others = [document.id for document in listed if document.id not in copied]
        if prune:
            delete_all(writer, target.name, others)
    written = outcomes[OUTCOME_ADDED] + outcomes[OUTCOME_UPDATED]
    failed = outcomes.total() - written - outcomes[OUTCOME_UNCHANGED]
    out.print(
        f"Copied {counted(written, 'document')} to {target.name!r}: "
        f"{outcomes[OUTCOME_UNCHANGED]:,} unchanged, {failed:,} failed, "
        f"{len(others) if prune else 0:,} pruned.",
        soft_wrap=True,
    )
    if others and not prune:
        notice(f"The copy also has {counted(len(others), 'other document')}; --prune deletes them.")
    return complete and not failed


def _copy_glossary(
    reader: Client, source: str, writer: Client, target: str, replace: bool, prune: bool
) -> bool:
    """It follows the rules of a document."""
    ours, theirs = reader.get_glossary(collection=source), writer.get_glossary(collection=target)
    if ours and theirs and ours != theirs and not replace:
        notice(f"{target!r} has another glossary, which was kept. --replace overwrites it.")
        return False
    if ours != theirs and (ours or prune):
        writer.put_glossary(ours, collection=target)
    return True
