"""The retriever: collections, passages and hybrid search."""
