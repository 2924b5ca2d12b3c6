"""Copies collections, and makes them from PLAID and Lucene indexes."""
