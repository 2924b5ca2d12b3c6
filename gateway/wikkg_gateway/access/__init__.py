"""API keys, and who may make which call."""
