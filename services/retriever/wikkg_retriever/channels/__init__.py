"""How BM25, ColBERT and SPLADE represent and score a passage."""
