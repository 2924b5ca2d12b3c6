"""Fills the knowledge graph: from dumps, from glossaries, and from Wikidata's services."""
