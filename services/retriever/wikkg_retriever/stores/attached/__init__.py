"""Read-only collections on indexes that colbert-ai and Pyserini built.

Those indexes rank. Beside them stands an embedded store of the same passages in the same order,
for what they lack: texts, metadata, names, and the phrase counts that expansion and hops need.
"""

from wikkg_retriever.stores.attached.store import WithAttached

__all__ = ["WithAttached"]
