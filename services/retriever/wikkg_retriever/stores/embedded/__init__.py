"""The embedded store: SQLite as the record, and an index on disk that follows it."""

from wikkg_retriever.stores.embedded.store import EmbeddedStore

__all__ = ["EmbeddedStore"]
