"""Opens the store that the settings name."""

from wikkg_retriever.stores.attached import WithAttached
from wikkg_retriever.stores.embedded import EmbeddedStore
from wikkg_runtime.settings import Settings


def open_store(settings: Settings) -> WithAttached:
    if settings.opensearch_url:
        from wikkg_retriever.stores.opensearch import OpenSearchStore

        return WithAttached(OpenSearchStore(settings.opensearch_url, settings), settings)
    own = EmbeddedStore(settings.home / "retriever.sqlite", settings.lock_timeout_seconds)
    return WithAttached(own, settings)
