"""The sentences around a question, for DELFT."""
