"""The store on OpenSearch. It keeps nothing between calls, so replicas are all alike."""

from wikkg_retriever.stores.opensearch.store import OpenSearchStore

__all__ = ["OpenSearchStore"]
