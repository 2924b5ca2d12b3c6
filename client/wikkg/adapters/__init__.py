"""WikKG as a retriever in other libraries. Each module needs the extra of its name."""
