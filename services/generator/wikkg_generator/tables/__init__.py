"""Answers from a table: lists the plans that a question could mean, ranks them, and computes."""
