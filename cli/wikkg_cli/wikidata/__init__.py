"""`wikkg kg fetch`: the part of Wikidata that a collection needs, from its public services."""
