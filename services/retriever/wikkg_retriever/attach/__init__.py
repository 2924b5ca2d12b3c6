"""Makes read-only collections on PLAID and Lucene indexes: existing ones, or built here."""
