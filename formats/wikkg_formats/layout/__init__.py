"""Finds the blocks of printed pages, from where their words stand. PDF and OCR both come here."""
