"""`wikkg index`."""
