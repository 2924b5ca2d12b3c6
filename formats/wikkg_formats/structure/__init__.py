"""The document model: blocks, and the cells of tables. The retriever uses it too."""
