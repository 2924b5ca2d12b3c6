"""Asks pdfium what is on a page: its words, its rules and its form's values."""
