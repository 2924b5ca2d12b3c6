"""Words, sentences, names and citations, defined once so that the services agree on them."""
