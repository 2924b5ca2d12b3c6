"""From documents to encoded passages, and into a store."""
