"""Reindexes a collection, showing progress."""

from wikkg import Client
from wikkg.v1.collection_pb2 import Collection
from wikkg_cli.terminal import meter


def reindex_with_progress(
    client: Client, name: str, *, dense: str = "", sparse: str = "", language: str = ""
) -> Collection:
    with meter("Reindexing", "documents") as progress:
        return client.reindex(
            name,
            dense=dense,
            sparse=sparse,
            language=language,
            on_progress=lambda done, total: progress.show(done, done / max(1, total)),
        )
