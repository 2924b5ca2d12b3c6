"""The knowledge graph: Wikidata items, their names, typed edges and PageRank."""
