"""Turns the passages that were found into the evidence that may be answered from."""
