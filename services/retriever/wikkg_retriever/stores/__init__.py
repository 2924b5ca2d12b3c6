"""Where collections are kept: in SQLite, in OpenSearch, or in PLAID and Lucene indexes."""
