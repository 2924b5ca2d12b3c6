"""The arithmetic that stores and channels share: terms, BM25, and MaxSim over packed vectors."""
