"""Proposes words to add to a query, scores them, and keeps those that the collection needs."""

from wikkg_linker.expansion.expander import Expander

__all__ = ["Expander"]
