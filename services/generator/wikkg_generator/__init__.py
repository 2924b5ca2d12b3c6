"""The generator: an answer from passages, with its citations."""
